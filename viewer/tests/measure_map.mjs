// For bench/viewer.py: the time until the overview is drawn, and the slowest answer of its map to
// the mouse, to a change of colour and to a selection.
import { view } from "./browser.mjs";

async function slowest(page, times, act) {
  let most = 0;
  for (let i = 0; i < times; i++) {
    const start = performance.now();
    await act(i);
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
    most = Math.max(most, performance.now() - start);
  }
  return most;
}

await view(process.argv.slice(2), async (page, url) => {
  const start = performance.now();
  await page.goto(url);
  const { x, y } = await page.locator(".map canvas").boundingBox({ timeout: 300000 });
  const seconds = (performance.now() - start) / 1000;
  await page.waitForTimeout(1000);
  const colours = await Promise.all(
    (await page.locator("[aria-label='Colour by'] button").all()).map((one) => one.boundingBox()),
  );
  const colour = (i) => colours[(i + 1) % colours.length];
  console.log(
    seconds,
    await slowest(page, 40, (i) => page.mouse.move(x + 9 * i, y + 4 * i)),
    await slowest(page, 8, (i) => page.mouse.click(colour(i).x + 5, colour(i).y + 5)),
    await slowest(page, 8, (i) =>
      page.evaluate((rank) => (location.hash = `rank=${rank}`), 1000 * i),
    ),
  );
});
