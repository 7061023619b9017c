// The pages about a job's evidence.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { expected, follow, gone, press, search, sees, tab } from "../browser.mjs";

const { line } = expected;

export default {
  async hang(page) {
    await sees(
      page,
      ".card.bad",
      /hang \(certain\).*Rank 2 on \S+ is stuck in wait_for_checkpoint/,
    );
    await sees(page, ".legend", "Suspect · 1Waiting · 5");
    await sees(page, ".moment", /hung since/);
    await sees(page, ".heading", /Steps120/);
    const rows = await page.locator(".party").allTextContents();
    assert.deepEqual(
      rows.map((row) => /Ranks? (\S+)/.exec(row)[1]),
      ["2", "1", "3", "0,4-5"],
    );
    assert.equal(await page.locator(".shaft").count(), 5);
    await sees(page, ".variables", 'path"checkpoint-120.done"');
    await follow(page, ".card", `stencil.c:${line}`);
    await sees(page, ".source .marked", "@hang");
    assert.match(
      await page.getByRole("link", { name: "editor" }).getAttribute("href"),
      /^vscode:\/\/file\/.*stencil\.c:\d+$/,
    );
    await follow(page, ".card", "Ranks 0,4-5");
    await press(page, "Next");
    await sees(
      page,
      ".panel.rank",
      /rank 4.*Waiting.*Time waiting[4-9]\d%.*MPI_Allreduce.*step120/,
    );
    await page.locator(".map canvas").click({ position: { x: 38 * 3 + 9, y: 30 } });
    await sees(page, ".panel.rank strong", "rank 3");
    await page.locator(".panel").getByLabel("Close").click();
    await tab(page, "Stacks");
    await sees(page, ".branch.suspect > summary", /Suspectrank 2 Thread \d+/);
    await sees(page, ".frame", /MPI_Allreduce +libmpi\S+\+0x[0-9a-f]+/);
    await tab(page, "Communication");
    await sees(page, "tr", "ranks 0,4-5MPI_Allreduceranks 1-3");
    await sees(page, "tr", "rank 5rank 0121484 KiB");
    await page.locator("canvas").hover({ position: { x: 64 + 56 * 3 + 9, y: 38 + 56 * 2 + 9 } });
    await sees(page, ".tip", "rank 2 → rank 3Messages: 120");
  },

  async crash(page) {
    await sees(page, ".variables", "cell800000000");
    await sees(page, ".moment", "failed at");
    await page.locator(".chip", { hasText: "output.log" }).first().click();
    await page.locator(".lines .marked, .lines .found").first().waitFor();
    await tab(page, "Stacks");
    await sees(page, ".recursion", "repeated 39 more times");
    assert.equal(await page.locator(".process .frame", { hasText: "refine" }).count(), 2);
    await follow(page, ".process", `stencil.c:${line}`);
    await sees(page, ".source .marked", "@crash");
    writeFileSync("stencil.c", `// new\n${readFileSync("stencil.c", "utf8")}`);
    await page.reload();
    await sees(page, ".source .notice", "has changed");
    assert.equal(await page.locator(".source .marked").count(), 0);
  },

  async profile(page) {
    await tab(page, "Flame graph");
    await page.getByPlaceholder("Search").fill("step(int)");
    await sees(page, "[role=status]", /Matched: [1-9]/);
    await page.getByPlaceholder("Ranks").fill("0,2");
    await sees(page, "main", "average of 2 ranks");
    await sees(page, "[role=status]", "Matched: 0.00%");
    for (const [ranks, message] of [
      ["1,9", "no rank in '9'"],
      ["x", "no set of ranks"],
    ]) {
      await page.getByPlaceholder("Ranks").fill(ranks);
      await sees(page, "[role=alert]", message);
      assert.equal(await page.locator("canvas").count(), 0);
    }
    await page.getByPlaceholder("Ranks").fill("1");
    await page.getByPlaceholder("Search").fill("step[");
    await sees(page, "[role=status]", "no regular expression");
    for (const against of ["others", "1"]) {
      await page.getByLabel("Compare with").selectOption(against);
      await page.reload();
      await sees(page, "tr", /^step\(int\).*0.000 s\+0\.\d+ s$/);
    }
  },

  async memory(page) {
    await tab(page, "Memory");
    await sees(page, "tbody tr:first-child", /^rank 2 .*\+\d+(\.\d+)? MiB from/);
    await sees(page, "tr", new RegExp(`stencil.c:${line} go_wrong.*MiBrank 2`));
    await follow(page, "main", "Flame graph");
    await page.getByPlaceholder("Search").fill("go_wrong");
    await sees(page, "[role=status]", /Matched: 9\d.*MiB/);
  },

  async logs(page) {
    await tab(page, "Logs");
    await sees(page, ".marked", /^100%.*50\/50[^\n]*\nRuntimeError: CUDA out of memory\.$/);
    await page.getByLabel("File").selectOption({ label: "a-link.log" });
    await sees(page, "[role=alert]", "a link to");
    await page.getByLabel("File").selectOption({ label: "long.log" });
    await page.locator("[data-line='3000']").waitFor();
    await search(page, "step 1.00$");
    await page.keyboard.press("Enter");
    await sees(page, "[role=status]", "2 / 10");
    await sees(page, ".found", "step 1100");
    await press(page, "Top");
    await page.locator("[data-line='1']").waitFor();
    await page.goBack();
    await sees(page, ".found", "step 1100");
    await press(page, "sonde.data");
    await sees(page, ".card.bad", "logs do not say why");
  },

  async traced(page) {
    await sees(page, ".card.doubtful a", "Rank 2");
    await sees(page, ".legend", "Slow · 1Nothing found · 3");
    await tab(page, "Summary");
    await sees(page, "tr", /rank 2.*gemm/);
  },

  async baseline(page) {
    await tab(page, "Flame graph");
    await page.getByLabel("Compare with").selectOption({ label: "Against good" });
    await sees(page, "tr", /^step\(int\).*0.000 s\+0\.\d+ s$/);
  },

  async report(page) {
    await sees(page, ".card.bad", "Rank 2");
    await sees(page, ".marked", "@crash");
    assert.equal(await page.locator(".variables").count(), 0);
    await follow(page, ".card", "Rank 2");
    await sees(page, ".panel.rank .recursion", "39 more times");
    await page.locator(".chip", { hasText: "output.log" }).first().click();
    await sees(page, ".lines", "</script><img src=x>");
    await page.goBack();
    await sees(page, ".waits", "Suspect");
    for (const [name, text] of [
      ["Communication", "MPI_Allreduce"],
      ["Memory", "Resident memory"],
      ["Flame graph", "no profile"],
      ["Stacks", "go_wrong"],
    ]) {
      await tab(page, name);
      await sees(page, ".page", text);
    }
    await page.getByLabel("Language").selectOption("zh");
    await sees(page, ".process", "崩溃");
    await gone(page, "img");
  },
};
