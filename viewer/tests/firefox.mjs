// The pages in Firefox, which Playwright cannot drive unless it is Playwright's own build.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { serve } from "./browser.mjs";
import { findFlaws, VIEWS } from "./flaws.mjs";

const [report, ...words] = process.argv.slice(2);
const browser = await puppeteer.launch({
  browser: "firefox",
  executablePath: "/usr/bin/firefox-esr",
  timeout: 90000,
});
const [server, url] = await serve(words);
try {
  const page = await browser.newPage();
  const problems = [];
  const sees = (selector, text) =>
    page.waitForFunction(
      (own, wanted) => document.querySelector(own)?.textContent.includes(wanted),
      {},
      selector,
      text,
    );
  const width = () => page.$eval(".pane", ({ dataset }) => dataset.to - dataset.from);
  page.on("pageerror", (error) => problems.push(error.message));
  await page.setViewport({ width: 1280, height: 800 });
  await page.goto(url);
  for (const [index, [view, sign]] of VIEWS.entries()) {
    await page.evaluate((hash) => (location.hash = hash), view);
    await page.waitForSelector(sign);
    await page.waitForFunction(() => !document.querySelector(".empty.waiting, [aria-busy=true]"));
    problems.push(...(await page.evaluate(findFlaws)).map((flaw) => `${view} ${flaw}`));
    if (process.env.SONDE_SCREENSHOTS)
      await page.screenshot({ path: `${process.env.SONDE_SCREENSHOTS}/firefox-${index}.png` });
  }

  await page.evaluate(() => (location.hash = "run=2"));
  await page.waitForSelector(".pane[aria-busy=false]");
  const { x, y, width: room } = await (await page.$(".events")).boundingBox();
  const row = await (await page.$(".row[title='thread 7']")).boundingBox();
  await page.mouse.click(x + 0.05 * room, row.y + 10);
  await sees(".details h3", "gemm");
  await page.keyboard.press("w");
  assert.equal(await width(), 8e5);
  await page.mouse.move(x + 99, y + 9);
  await page.mouse.wheel({ deltaY: -200 });
  await page.waitForFunction(() => document.querySelector(".pane").dataset.to < 7e5);
  await page.evaluate(() => history.back());
  await page.waitForSelector(".details", { hidden: true });

  await page.goto(pathToFileURL(report).href);
  await page.locator(".card a").click();
  await sees(".panel.rank", "refine");
  assert.deepEqual(problems, []);
} finally {
  await browser.close();
  server.kill();
}
