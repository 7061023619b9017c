/** Which pages a run has. */

import { report } from "./api/offline";
import { view } from "./state/view";
import { currentRun, workspace } from "./state/workspace";

export type Tab =
  | "Overview"
  | "Stacks"
  | "Logs"
  | "Communication"
  | "Memory"
  | "Flame graph"
  | "Timeline"
  | "Summary"
  | "Record";

export function tabs(): Tab[] {
  const run = currentRun();
  const isWhole = run?.folder || /\.(tar(\.\w+)?|t[gx]z|tbz2?|zip)$/i.test(run?.name ?? "");
  const groups: [unknown, Tab[]][] = [
    [run?.evidence, ["Overview", "Stacks", "Logs"]],
    [run?.evidence && isWhole, ["Communication", "Memory", "Flame graph"]],
    [run && run.state !== "none", report ? ["Summary"] : ["Timeline", "Summary"]],
    [workspace.recording, ["Record"]],
  ];
  return groups.flatMap(([has, names]) => (has ? names : []));
}

export function currentTab(): Tab | undefined {
  return tabs().find((tab) => tab === view.tab) ?? tabs()[0];
}
