/** The open and the recent runs, with their caches. */

import type { ComponentChildren, VNode } from "preact";
import type { Run, Stored } from "./api/state";
import { size } from "./format";
import { go, NO_PLACE } from "./state/view";
import { act, currentRun, labelOf, workspace } from "./state/workspace";
import { RangeButton } from "./timeline/loading";
import { t } from "./words";

function choose(run: Run | undefined): void {
  if (run !== currentRun()) go({ ...NO_PLACE, run: run?.id });
}

async function reopen({ path }: Stored): Promise<void> {
  await act("reopen", { path });
  choose(workspace.runs.find((run) => run.path === path));
}

async function close(run: Run): Promise<void> {
  const wasCurrent = run.id === currentRun()?.id;
  await act("close", { run: run.id });
  if (wasCurrent) go({ ...NO_PLACE, run: workspace.runs[0]?.id });
}

function Entry({
  run,
  open,
  children,
}: {
  run: Stored;
  open: () => unknown;
  children: ComponentChildren;
}): VNode {
  return (
    <div class={run === currentRun() ? "run current" : "run"}>
      <button class="link name" title={run.path} onClick={open}>
        {labelOf(run)}
      </button>
      <div class="faint">
        {size(run.bytes)}
        {run.cached > 0 && ` · ${t("cache")} ${size(run.cached)}`}
      </div>
      <div class="bar">{children}</div>
    </div>
  );
}

export function Explorer(): VNode {
  return (
    <aside>
      <h2>{t("Open")}</h2>
      {workspace.runs.map((run) => (
        <Entry key={run.id} run={run} open={() => choose(run)}>
          {run.state === "loading" && <progress value={run.progress} />}
          {run.state !== "none" && <RangeButton run={run} class="link" name={t("Time range")} />}
          {run.cached > 0 && (
            <button class="link" onClick={() => act("uncache", { run: run.id })}>
              {t("Clear cache")}
            </button>
          )}
          <button class="link" onClick={() => close(run)}>
            {t("Close")}
          </button>
        </Entry>
      ))}
      {workspace.recent.length > 0 && <h2>{t("Recent")}</h2>}
      {workspace.recent.map((run) => (
        <Entry key={run.path} run={run} open={() => reopen(run)}>
          <button class="link" onClick={() => act("forget", { path: run.path })}>
            {t("Remove")}
          </button>
        </Entry>
      ))}
    </aside>
  );
}
