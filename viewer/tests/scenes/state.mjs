// What the page keeps: the view in its URL, the settings and the open runs.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { gone, point, press, search, sees, settle, span, tab } from "../browser.mjs";

const typed = (page) => page.getByPlaceholder("Search").inputValue();

export default {
  async history(page, url) {
    await settle(page);
    await search(page, "gemm");
    await sees(page, "h3", "gemm");
    await press(page, "Highlight all");
    await page.getByLabel("Compare with").selectOption("1");
    await page.getByLabel("Unit").selectOption("ns");
    await page.keyboard.press("w");
    const zoomed = await span(page);
    const isAsLeft = async () => {
      await sees(page, "h3", "gemm");
      await sees(page, "[aria-pressed=true]", "Highlight all");
      await sees(page, ".title", "new.json");
      assert.deepEqual([await typed(page), await span(page)], ["gemm", zoomed]);
    };
    await page.reload();
    await isAsLeft();
    await page.mouse.click(...(await point(page, "thread 8", 14e4)));
    await sees(page, "h3", "nccl");
    await tab(page, "Summary");
    assert.equal(await page.locator(":focus").textContent(), "Summary");
    await page.goBack();
    await sees(page, "h3", "nccl");
    await page.goBack();
    await isAsLeft();
    await page.goForward();
    await sees(page, "h3", "nccl");
    await page.getByPlaceholder("Search").fill("half typed");
    await page.request.post(`${url}load?run=1&from=1000`);
    await sees(page, ".notice", "Only a part of new.json");
    assert.deepEqual(
      [await typed(page), await page.locator(":focus").inputValue()],
      ["half typed", "half typed"],
    );
  },

  async released(page, url) {
    await page.goto(`${url}#run=0&tab=Timeline&from=1000&to=200000&event=0&vs=1&shift=5`);
    assert.deepEqual(await span(page), [1000, 200000]);
    await sees(page, ".facts", "old.json");
  },

  async settings(page, url) {
    await settle(page);
    await page.getByLabel("Row height").selectOption("32");
    await page.waitForFunction(() =>
      [...document.querySelectorAll(".row")].some((row) => row.style.height === "36px"),
    );
    await page.emulateMedia({ colorScheme: "dark" });
    await page.waitForSelector("html.dark");
    await page.getByLabel("Theme").selectOption("light");
    await page.waitForSelector("html:not(.dark)");
    await page.keyboard.press("?");
    await sees(page, "dialog", "Zoom in");
    await page.keyboard.press("Escape");
    await sees(page, ".run.current", /cache [\d.]+ KiB/);
    await press(page, "Clear cache");
    await page.locator(".run.current", { hasText: "· cache" }).waitFor({ state: "detached" });
    await press(page, "Time range");
    await page.getByPlaceholder("From").fill("0.00085");
    await press(page, "Load");
    await sees(page, ".title", "2 events, 150.000 µs");
    await sees(page, ".run.current", "old.json (0.00085– s)");
    await page.goBack();
    await sees(page, ".title", "old.json7 events");
    await press(page, "Close");
    await sees(page, ".title", "2 events");
    await press(page, "Close");
    await sees(page, "aside", /Recentold.json/);
    await press(page, "old.json");
    await sees(page, ".title", "old.json");
    await press(page, "Close");
    await press(page, "Remove");
    await gone(page, ".run");
    await page.getByLabel("Language").selectOption("zh");
    await sees(page, "aside", "已打开");
    await page.waitForResponse((response) => response.url().includes("state"));
    await page.goto(url);
    await sees(page, "main", "没有打开任何内容");
  },

  async tabs(page, url) {
    const second = await page.context().newPage();
    await second.goto(url);
    await settle(second);
    // It must not have heard of the first tab's changes when it makes its own.
    await second.route("**/state?*", () => {});
    await page.getByLabel("Theme").selectOption("dark");
    await Promise.all([
      page.waitForResponse(/settings/),
      page.getByLabel("Language").selectOption("zh"),
    ]);
    await second.getByLabel("Unit").selectOption("ms");
    await sees(second, "html.dark aside", "已打开");
    assert.deepEqual(JSON.parse(readFileSync("config/sonde/viewer.json", "utf8")), {
      theme: "dark",
      language: "zh",
      unit: "ms",
    });
  },

  async typo(page) {
    await sees(page, ".notice", /not saved.*viewer.json:2/);
    await page.getByLabel("Theme").selectOption("dark");
    await page.waitForSelector("html.dark");
  },

  async stopped(page, url, server) {
    await settle(page);
    await page.route("**/*", (route) => route.abort());
    await tab(page, "Summary");
    await sees(page, ".down", "does not answer");
    await page.unrouteAll();
    await sees(page, "td", "gemm");
    await gone(page, ".down");
    server.kill();
    await sees(page, ".down", "does not answer");
    await press(page, "Close");
    await sees(page, "#toast", "does not answer");
  },
};
