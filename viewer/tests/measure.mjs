// For bench/viewer.py: the time to the first picture, and the heap after moving about.
import { settle, view } from "./browser.mjs";

await view(process.argv.slice(2), async (page, url) => {
  const start = performance.now();
  await page.goto(url);
  await page.waitForSelector(".pane[aria-busy=false]");
  const seconds = (performance.now() - start) / 1000;
  const session = await page.context().newCDPSession(page);
  let heap = 0;
  for (const key of "w".repeat(40) + "d".repeat(20) + "s".repeat(40)) {
    await page.keyboard.press(key);
    await page.waitForSelector(".pane[aria-busy=false]");
    heap = Math.max(heap, (await session.send("Runtime.getHeapUsage")).usedSize);
  }
  await settle(page);
  console.log(seconds, heap / 1e6);
});
