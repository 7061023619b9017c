// Every page and panel, in both languages and themes and at two sizes. With SONDE_SCREENSHOTS, a
// picture of each goes into that folder.
import assert from "node:assert/strict";
import { findFlaws, VIEWS } from "../flaws.mjs";

const folder = process.env.SONDE_SCREENSHOTS;

async function inspect(page, url, name) {
  const flaws = [];
  for (const [index, [view, sign]] of VIEWS.entries()) {
    await page.goto(`${url}#${view}`);
    await page.waitForSelector(sign);
    await page.waitForSelector(".empty.waiting, [aria-busy=true]", { state: "detached" });
    await page.evaluate(
      () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
    );
    flaws.push(...(await page.evaluate(findFlaws)).map((flaw) => `${name} ${view} ${flaw}`));
    if (folder) await page.screenshot({ path: `${folder}/${name}-${index}.png` });
  }
  return flaws;
}

export default {
  async everything(page, url) {
    const flaws = [];
    for (const [width, height] of [
      [1280, 800],
      [1920, 1080],
    ]) {
      await page.setViewportSize({ width, height });
      for (const language of ["en", "zh"]) {
        await page.locator("header select").last().selectOption(language);
        for (const colorScheme of ["light", "dark"]) {
          await page.emulateMedia({ colorScheme });
          flaws.push(...(await inspect(page, url, `${width}-${language}-${colorScheme}`)));
        }
      }
    }
    assert.deepEqual(flaws, []);
  },
};
