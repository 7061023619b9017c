// Jobs that are still running.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { follow, press, search, sees, tab } from "../browser.mjs";

function isAtEnd(page) {
  return page.waitForFunction(() => {
    const { scrollTop, scrollHeight, clientHeight } = document.querySelector(".lines");
    return scrollTop > 0 && scrollHeight - scrollTop - clientHeight < 8;
  });
}

export default {
  async following(page) {
    await sees(page, ".card.open", /still running.*live/);
    await press(page, "Take stacks now");
    await tab(page, "Stacks");
    await sees(page, ".frame", "await_file");
    await tab(page, "Logs");
    await page.getByPlaceholder("Search").fill("kept");
    writeFileSync("print", "");
    await sees(page, ".lines", "line 299");
    await isAtEnd(page);
    assert.equal(await page.locator(":focus").inputValue(), "kept");
    await page.locator(".lines").evaluate((box) => box.scrollTo(0, 0));
    await page.waitForTimeout(200);
    writeFileSync("more", "");
    await page.waitForResponse(
      async (response) => /lines/.test(response.url()) && /line 999/.test(await response.text()),
    );
    await sees(page, ".lines > :first-child", "ready");
    await press(page, "End");
    await sees(page, ".lines", "line 999");
    await tab(page, "Overview");
    writeFileSync("crash", "");
    await sees(page, ".card.bad", "crash (certain)");
    await page.waitForSelector(".badge.live", { state: "detached" });
    execFileSync(process.env.SONDE, ["run", "true"]);
    await sees(page, ".card.good", "ok (certain)");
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
    await sees(page, "[role=log] [data-line='1']", /^6$/);
  },

  async stopping(page) {
    await press(page, "Run");
    await sees(page, "[role=log]", "200");
    await isAtEnd(page);
    await page.route("**/state?*", (route) => route.abort(), { times: 1 });
    await page.waitForEvent("requestfailed");
    writeFileSync("print", "");
    await sees(page, "[role=log]", "400");
    await isAtEnd(page);
    await follow(page, "main", "Follow this run");
    await sees(page, ".card", "still running");
    await tab(page, "Record");
    await press(page, "Stop");
    await sees(page, ".card.bad", "killed");
  },
};
