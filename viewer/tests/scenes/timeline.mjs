// The timeline and the summary of traces.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import {
  drag,
  expected,
  follow,
  gone,
  point,
  press,
  search,
  sees,
  settle,
  span,
  tab,
} from "../browser.mjs";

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

async function exported(page) {
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Export kernels as CSV" }).click(),
  ]);
  return readFileSync(await download.path(), "utf8")
    .trim()
    .split("\n")
    .slice(1);
}

export default {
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
    await sees(page, ".pane.active", "new.json");
    assert.match(page.url(), /event=\d+%2C300000%2C70000/);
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

  async cancelling(page) {
    await press(page, "Cancel");
    await sees(page, "main", "Loading was cancelled");
  },

  async real(page) {
    await tab(page, "Summary");
    await sees(page, "tr", new RegExp(`${expected.name}.*${expected.calls}`));
    await page.getByRole("row", { name: expected.name }).getByRole("link").last().click();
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

  async exporting(page) {
    await settle(page);
    await page.keyboard.press("Control+a");
    await sees(page, ".details", "first 1,000 of 1,451 names");
    assert.equal((await exported(page)).length, 4350 + 1450);
    await page.getByLabel("All kernels").uncheck();
    assert.ok(await page.getByRole("button", { name: "Export" }).isDisabled());
    await page.getByLabel("inner", { exact: true }).check();
    await page.reload();
    assert.equal((await exported(page)).length, 1450);
    for (const row of ["thread 7", "device 0"]) {
      await page.getByRole("button", { name: row }).click();
      const [from, to] = [await point(page, row, 1e4), await point(page, row, 434e5)];
      await drag(page, from, to);
      await sees(page, ".details h3", /^5,[6-8]\d\d events/);
      await sees(page, ".details tr", "inner");
      assert.ok((await exported(page)).some((line) => line.startsWith("inner,")));
      await page.keyboard.press("Escape");
    }
  },

  async resizing(page) {
    await settle(page);
    await page.keyboard.press("Control+a");
    const height = async () => (await page.locator(".details").boundingBox()).height;
    const [before, { x, y }] = [await height(), await page.getByRole("separator").boundingBox()];
    await drag(page, [x + 50, y + 3], [x + 50, y - 197]);
    await page.waitForResponse((response) => response.url().includes("state"));
    await page.reload();
    assert.equal(await height(), before + 200);
  },

  async part(page) {
    await sees(page, ".notice", "Only a part of long.json is loaded: 10 s to 12 s of 19.1 s");
    assert.deepEqual(await span(page), [10e9, 12e9]);
    await search(page, "tick");
    await sees(page, ".facts", "Start10.000000000 s");
    await tab(page, "Summary");
    await sees(page, ".notice", "Only a part");
    await sees(page, "tr", /1[01].100 s900.000 ms/);
    await press(page, "Load all of it");
    await sees(page, ".run.current .name", /^long.json$/);
    await gone(page, ".notice");
    await tab(page, "Timeline");
    assert.deepEqual(await span(page), [0, 19.1e9]);
    await press(page, "cut.json (10–12 s)");
    await sees(page, ".timeline .notice", /cut\.json.*(cut|ends)/);
  },

  async lower(page) {
    await page.getByLabel("Compare with").selectOption({ label: "Against b/t.json" });
    await page.locator(".title", { hasText: "b/t.json" }).click();
    await page.keyboard.press("Control+a");
    await sees(page, ".details h3", "b/t.json: 8 events");
    await search(page, "gemm");
    await sees(page, "[role=status]", "1 / 5 · b/t.json");
    // The lower run has another stream with this name, and a step more at its start.
    await press(page, "Reset");
    await page.mouse.click(...(await point(page, "thread 7", 115e4)));
    await sees(page, ".facts", "a/t.json");
    await press(page, "Align");
    await sees(page, ".alignment.plain", "number 1 of 1 on its stream in step 2");
    await sees(page, ".details section:nth-child(2)", /thread 7Start2.100000 ms/);
    await press(page, "Reset");
    assert.deepEqual(await span(page), [-1e6, 1.9e6]);
    await page.mouse.click(...(await point(page, "thread 9", 55e4)));
    await sees(page, "h3", "only");
    await press(page, "Align");
    await sees(page, ".alignment", "Not aligned");
  },

  async ranks(page) {
    await follow(page, "li:has-text('Rank 2 straggles')", "Show on timeline");
    await sees(page, ".details tbody tr", /rank 2.*came last/);
    await sees(page, ".details tbody tr", /rank 0.*6.000 ms$/);
    const [from, to] = await span(page);
    assert.ok(from < 21e6 && to > 27e6 && to - from < 10e6, `${from} to ${to}`);
    await page.getByLabel("Tracks").selectOption("collectives");
    await page.getByPlaceholder("Ranks").fill("1-2");
    await settle(page);
    assert.deepEqual(await page.locator(".row").allTextContents(), [
      "rank 1 · thread 7",
      "rank 2 · thread 7",
    ]);
    await page.keyboard.press("Escape");
    await page.keyboard.press("Control+a");
    await sees(page, ".details h3", "12 events");
    await page.getByPlaceholder("Ranks").fill("1");
    await sees(page, ".details .bar", /6 events.*in the rows shown.*\(6\)/);
  },

  async hurrying(page) {
    await settle(page);
    await page.route("**/search?*", (route) => setTimeout(() => route.continue(), 100));
    await page.getByPlaceholder("Search").fill("k[0-9]");
    for (let i = 0; i < 7; i++) await page.keyboard.press("Enter");
    await sees(page, "[role=status]", "7 / 4,350");
    await search(page, "k(");
    await sees(page, "[role=status]", "no regular expression");
    await page.keyboard.press("Escape");
    await page.keyboard.type("0wwww");
    const [from, to] = await span(page);
    assert.ok(Math.abs((to - from) / 43.498e6 - 0.8 ** 4) < 1e-3, `${from} to ${to}`);
  },
};
