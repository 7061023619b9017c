// What a user does in the page. tests/serve/test_page.py makes the files, and names a scene.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { drag, point, press, sees, settle, span, tab, view } from "./browser.mjs";

const [scene, ...words] = process.argv.slice(2);
const expected = JSON.parse(process.env.EXPECTED);
const near = (a, b) =>
  assert.ok(
    a.every((value, i) => Math.abs(value - b[i]) < 2500),
    `${a} is not ${b}`,
  );
const picture = (page) =>
  page
    .locator(".events")
    .first()
    .evaluate((canvas) => canvas.toDataURL());

async function search(page, pattern) {
  await page.getByPlaceholder("Search").fill(pattern);
  await page.keyboard.press("Enter");
}

async function exported(page) {
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    press(page, "Export kernels as CSV"),
  ]);
  return readFileSync(await download.path(), "utf8")
    .trim()
    .split("\n")
    .slice(1);
}

const scenes = {
  async moving(page) {
    assert.deepEqual(await span(page), [0, 1e6]);
    for (const [key, after] of [
      ["w", [1e5, 9e5]],
      ["d", [18e4, 98e4]],
      ["a", [1e5, 9e5]],
      ["s", [0, 1e6]],
    ]) {
      await page.keyboard.press(key);
      assert.deepEqual(await span(page), after);
    }
    await page.mouse.move(...(await point(page, "thread 7", 0)).map((value) => value + 1));
    await page.mouse.wheel(0, -347);
    near(await span(page), [0, 5e5]);
    await press(page, "Zoom");
    await drag(page, await point(page, "thread 7", 1e5), await point(page, "thread 7", 3e5));
    near(await span(page), [1e5, 3e5]);
    await page.keyboard.press("3");
    await drag(page, await point(page, "thread 7", 25e4), await point(page, "thread 7", 15e4));
    const panned = await span(page);
    near(panned, [2e5, 4e5]);
    await page.reload();
    assert.deepEqual(await span(page), panned);
    await press(page, "Reset");
    await press(page, "Duration");
    await page.evaluate(() => {
      const { fillText } = CanvasRenderingContext2D.prototype;
      window.texts = [];
      CanvasRenderingContext2D.prototype.fillText = function (...all) {
        window.texts.push(all[0]);
        fillText.apply(this, all);
      };
    });
    await drag(page, await point(page, "thread 7", 1e5), await point(page, "thread 7", 35e4));
    await settle(page);
    const texts = await page.evaluate(() => window.texts);
    assert.ok(
      texts.some((text) => /^(249|250)\.\d+ µs$/.test(text)) &&
        texts.includes("+200 µs") &&
        texts.includes("1,800"),
    );
    await press(page, "Full screen");
    await page.waitForFunction(() => document.fullscreenElement);
  },

  async selecting(page) {
    const [x, y] = await point(page, "thread 9", 5e5);
    const inked = await page.locator(".events").evaluate(
      (canvas, at) => {
        const { left, top } = canvas.getBoundingClientRect();
        return canvas
          .getContext("2d")
          .getImageData(at[0] - left - 2, at[1] - top, 5, 1)
          .data.filter((_, i) => i % 4 === 3)
          .includes(255);
      },
      [x, y],
    );
    assert.ok(inked, "an event of 1 ns is visible in 1 ms");
    await page.mouse.click(x, y);
    await sees(page, "h3", "=<img src=x>");
    await page.mouse.click(...(await point(page, "thread 7", 5e4)));
    await sees(page, ".facts", /Start10.000 µsDuration100.000 µsLinkedcudaLaunchKernel/);
    await page.getByLabel("Unit").selectOption("ns");
    await sees(page, ".facts", "100000 ns");
    await press(page, "Show on timeline");
    assert.deepEqual(await span(page), [-9e4, 21e4]);
    await page.keyboard.press("0");
    await drag(page, await point(page, "thread 7", 2e3), await point(page, "thread 9", 6e5));
    await sees(page, ".details tbody", /gemm1100000 ns.*ncclKernel_AllReduce1100000 ns/);
    await page.getByLabel("gemm").uncheck();
    assert.deepEqual(
      (await exported(page)).map((line) => line.split(",")[0]),
      ["ncclKernel_AllReduce", `"'=<img src=x>"`],
    );
    assert.equal(await page.locator("img").count(), 0);
    const before = await picture(page);
    await search(page, "gemm|nccl");
    for (const [name, status, title] of [
      ["Next", "2 / 2", "nccl"],
      ["Next", "1 / 2", "gemm"],
      ["Previous", "2 / 2", "nccl"],
    ]) {
      await sees(page, "[role=status]", "/ 2");
      await press(page, name);
      await sees(page, "[role=status]", status);
      await sees(page, "h3", title);
    }
    await settle(page);
    const plain = await picture(page);
    await press(page, "Highlight all");
    await settle(page);
    assert.equal(new Set([before, plain, await picture(page)]).size, 3);
    await page.getByRole("button", { name: "device 0" }).click();
    await page.getByRole("button", { name: "thread 7" }).waitFor({ state: "detached" });
  },

  async comparing(page) {
    await page.getByLabel("Compare with").selectOption("1");
    await page.locator(".pane").nth(1).waitFor();
    await page.mouse.click(...(await point(page, "thread 7", 5e4)));
    await sees(page, "h3", "gemm");
    await press(page, "Align");
    await sees(page, ".details", /old.json.*100.000 µs.*new.json.*70.000 µs/);
    await page.keyboard.press("a");
    await page.keyboard.press("Escape");
    // At the same place in the lower pane as the first kernel has in the upper one.
    await page.mouse.click(...(await point(page, "thread 7", 75e3, 1)));
    await sees(page, ".details section:nth-child(2)", "Start300.000 µs");
  },

  async counters(page) {
    await search(page, "gemm");
    await sees(page, ".charts", /MME≤ 75 percent.*≤ 4,096 bytes/);
    await page.getByLabel("Compare with").selectOption("1");
    await page.locator(".pane").nth(1).waitFor();
    await page.mouse.click(...(await point(page, "thread 7", 5e4)));
    await press(page, "Align");
    await sees(page, ".details", /4,096 bytes.*1,024 bytes/);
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
    await sees(page, ".run.current", /cache [\d.]+ kB/);
    await press(page, "Clear cache");
    await page.locator(".run.current", { hasText: "· cache" }).waitFor({ state: "detached" });
    await press(page, "Time range");
    await page.getByPlaceholder("From").fill("0.00085");
    await press(page, "Load");
    await sees(page, ".title", "2 events, 150.000 µs");
    await press(page, "Close");
    await sees(page, "aside", /Recentold.json/);
    await press(page, "old.json");
    await sees(page, ".title", "old.json");
    await press(page, "Close");
    await press(page, "Remove");
    await page.locator(".run").waitFor({ state: "detached" });
    await page.getByLabel("Language").selectOption("zh");
    await sees(page, "aside", "已打开");
    await page.goto(url);
    await sees(page, "main", "没有打开任何内容");
  },

  async cancelling(page) {
    await press(page, "Cancel");
    await sees(page, "main", "Loading was cancelled");
  },

  async real(page) {
    await tab(page, "Summary");
    await sees(page, "tr", new RegExp(`${expected.name}.*${expected.calls}`));
    await page.getByRole("row", { name: expected.name }).getByRole("button").last().click();
    await sees(page, "[role=status]", `1 / ${expected.calls}`);
    await sees(
      page,
      ".facts",
      new RegExp(`Duration${(expected.first / 1000).toFixed(3)} µs.*Linked${expected.call}`),
    );
    await press(page, expected.call);
    await sees(page, "h3", expected.call);
    await page.keyboard.press("Control+a");
    assert.equal((await exported(page)).length, expected.kernels);
  },

  async failed(page) {
    await sees(page, ".card", /hang \(likely\) · rank 2.*device-fault/);
    await tab(page, "Logs");
    await sees(page, ".marked", "illegal memory access");
    await tab(page, "Stacks");
    await sees(page, "summary", "rank 0-1,3");
    await page
      .locator(".frame", { hasText: /^fail / })
      .getByRole("button")
      .click();
    await sees(page, ".source .marked", "sleep(600)");
    assert.match(
      await page.getByRole("link").getAttribute("href"),
      /^vscode:\/\/file\/.*mpi_job\.c:\d+$/,
    );
    await tab(page, "Flame graph");
    await page.getByPlaceholder("Search").fill("^fail$");
    await sees(page, "[role=status]", /Matched: [1-9]/);
    await page.getByPlaceholder("Ranks").fill("0-1");
    await page.keyboard.press("Enter");
    await sees(page, "main", "average of 2 ranks");
    await page.getByPlaceholder("Search").fill("^fail$");
    await sees(page, "[role=status]", "Matched: 0.00%");
  },

  async recording(page) {
    for (const panes of [1, 2]) {
      await tab(page, "Record");
      await press(page, "Run");
      await page
        .locator(".pane")
        .nth(panes - 1)
        .waitFor();
    }
    await search(page, "^bump$");
    await sees(page, "[role=status]", "1 / 6");
    await tab(page, "Record");
    await sees(page, "[role=log]", /^6\s/);
  },
};

await view(words, async (page, url) => {
  await page.goto(url);
  await scenes[scene](page, url);
});
