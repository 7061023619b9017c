// Does what a user does in the page. The tests in tests/serve make the files, and name a scene.
import { view } from "./browser.mjs";

const [group, scene, ...words] = process.argv.slice(2);
const { default: scenes } = await import(`./scenes/${group}.mjs`);

await view(words, async (page, url, server) => {
  await page.goto(url);
  await scenes[scene](page, url, server);
});
