// Starts `sonde view` and a headless Chromium on it.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export async function serve(words) {
  const server = spawn(process.env.SONDE, ["view", "--no-open", "--until-eof", ...words], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const [url] = await once(createInterface(server.stdout), "line");
  return [server, url];
}

/** `words` are those of `sonde view`, or the name of an HTML file. */
export async function view(words, work, viewport = { width: 1420, height: 900 }) {
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
  const [server, url] = words[0]?.endsWith(".html")
    ? [undefined, pathToFileURL(words[0]).href]
    : await serve(words);
  try {
    const context = await browser.newContext({ viewport });
    const problems = [];
    context.setDefaultTimeout(40000);
    context.on("weberror", (error) => problems.push(error.error().stack));
    context.on("console", (line) => /Error/.test(line.text()) && problems.push(line.text()));
    context.on(
      "request",
      (request) => request.url().startsWith(url) || problems.push(request.url()),
    );
    await work(await context.newPage(), url, server);
    assert.deepEqual(problems, []);
  } finally {
    await browser.close();
    server?.kill();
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
  return page
    .locator(".pane")
    .first()
    .evaluate(({ dataset }) => [Number(dataset.from), Number(dataset.to)]);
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
  const all = page.locator(selector);
  await all
    .filter({ hasText: expected })
    .first()
    .waitFor()
    .catch(async () =>
      assert.fail(`no ${expected} in ${selector}: ${await all.allTextContents()}`),
    );
}

export function gone(page, selector) {
  return page.locator(selector).first().waitFor({ state: "detached" });
}

export function follow(page, selector, name) {
  return page.locator(selector).getByRole("link", { name, exact: true }).first().click();
}

export async function search(page, pattern) {
  await page.getByPlaceholder("Search").fill(pattern);
  await page.keyboard.press("Enter");
}

export const expected = JSON.parse(process.env.EXPECTED ?? "{}");

export function press(page, name) {
  return page.getByRole("button", { name, exact: true }).first().click();
}

export function tab(page, name) {
  return page.getByRole("tab", { name, exact: true }).click();
}
