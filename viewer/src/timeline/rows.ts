/** The tree of ranks, processes and tracks, as rows. */

import type { Tracks } from "../api";

export interface Row {
  key: string;
  name: string;
  indent: number;
  top: number;
  height: number;
  /** Absent for a heading. */
  track?: number;
  lanes: number;
  counter: boolean;
  /** Absent if there is nothing to fold. */
  expanded?: boolean;
}

export function ancestors(data: Tracks, track: number): string[] {
  const process = data.tracks[track]?.process ?? 0;
  return [`r${data.processes[process]?.rank}`, `p${process}`, `t${track}`];
}

export function layOut(data: Tracks, folded: Set<string>, laneHeight: number): Row[] {
  const collator = new Intl.Collator("en", { numeric: true });
  const order = data.tracks.map((track, number) => {
    const process = data.processes[track.process] as Tracks["processes"][number];
    return { ...track, number, owner: process };
  });
  order.sort(
    (a, b) =>
      (a.owner.rank ?? -1) - (b.owner.rank ?? -1) ||
      collator.compare(a.owner.group, b.owner.group) ||
      a.owner.order - b.owner.order ||
      a.process - b.process ||
      collator.compare(a.name, b.name),
  );
  const rows: Row[] = [];
  const seen = new Set<string>();
  let top = 0;
  const add = (row: Omit<Row, "top">) => {
    rows.push({ ...row, top });
    top += row.height;
  };
  const isOpen = (key: string, name: string, indent: number) => {
    if (!seen.has(key))
      add({ key, name, indent, height: 22, lanes: 0, counter: false, expanded: !folded.has(key) });
    seen.add(key);
    return !folded.has(key);
  };
  for (const { number, name, owner, lanes: all, counter } of order) {
    const [rank = "", process = "", key = ""] = ancestors(data, number);
    const indent = owner.rank === null ? 0 : 1;
    if (
      (indent > 0 && !isOpen(rank, `rank ${owner.rank}`, 0)) ||
      !isOpen(process, owner.name, indent)
    )
      continue;
    const lanes = folded.has(key) ? 1 : all;
    const expanded = all > 1 ? !folded.has(key) : undefined;
    add({
      key,
      name,
      indent: indent + 1,
      height: (counter ? 2 : lanes) * laneHeight + 4,
      track: number,
      lanes,
      counter,
      expanded,
    });
  }
  return rows;
}
