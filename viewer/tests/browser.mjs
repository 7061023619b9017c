// Starts `sonde view` and a headless Chromium on it.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

export async function view(words, work, viewport = { width: 1420, height: 900 }) {
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
  const server = spawn(process.env.SONDE, ["view", "--no-open", "--until-eof", ...words], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  try {
    const page = await browser.newPage({ viewport });
    const problems = [];
    page.setDefaultTimeout(20000);
    const [url] = await once(createInterface(server.stdout), "line");
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("request", (request) => request.url().startsWith(url) || problems.push(request.url()));
    await work(page, url);
    assert.deepEqual(problems, []);
  } finally {
    await browser.close();
    server.kill();
  }
}

/** Until the picture and the URL are those of the current view. */
export async function settle(page) {
  await page.waitForTimeout(150);
  await page.waitForSelector(".pane[aria-busy=false]");
  await page.waitForSelector(".pane[aria-busy=true]", { state: "detached" });
}

export async function span(page) {
  await settle(page);
  const place = new URLSearchParams(await page.evaluate(() => location.hash.slice(1)));
  return [Number(place.get("from")), Number(place.get("to"))];
}

/** The point on the screen of a time in a row's first lane. */
export async function point(page, row, ns, pane = 0) {
  const [from, to] = await span(page);
  const host = page.locator(".pane").nth(pane);
  const canvas = await host.locator(".events").boundingBox();
  const label = await host.getByRole("button", { name: row }).first().boundingBox();
  return [canvas.x + ((ns - from) / (to - from)) * canvas.width, label.y + 10];
}

export async function drag(page, from, to) {
  await page.mouse.move(...from);
  await page.mouse.down();
  await page.mouse.move(...to, { steps: 3 });
  await page.mouse.up();
}

export async function sees(page, selector, expected) {
  await page.locator(selector).filter({ hasText: expected }).first().waitFor();
}

export function press(page, name) {
  return page.getByRole("button", { name, exact: true }).first().click();
}

export function tab(page, name) {
  return page.getByRole("tab", { name }).click();
}
