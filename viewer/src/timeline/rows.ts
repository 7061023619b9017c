/** The tree of ranks, processes and tracks, as rows. */

import type { Point, Tracks } from "../api/trace";
import { has, parseSet, setText } from "../rank_set";

export interface Row {
  key: string;
  name: string;
  indent: number;
  top: number;
  height: number;
  /** Absent for a heading. */
  track?: number;
  lanes: number;
  laneHeight: number;
  counter: boolean;
  /** Absent if there is nothing to fold. */
  expanded?: boolean;
  /** The tracks that a folded heading stands for. */
  hidden: number[];
}

export interface Lane {
  key: string;
  row: Row;
  top: number;
}

export interface RowChoice {
  folded: Set<string>;
  laneHeight: number;
  keeps: (track: number) => boolean;
  /** Without headings, so that many ranks fit on the screen. */
  isFlat: boolean;
}

export function ancestors(data: Tracks, track: number): string[] {
  const process = data.tracks[track]?.process ?? 0;
  return [`r${data.processes[process]?.rank}`, `p${process}`, `t${track}`];
}

function inOrder(data: Tracks, keeps: RowChoice["keeps"]) {
  const collator = new Intl.Collator("en", { numeric: true });
  return data.tracks
    .map((track, number) => ({
      ...track,
      number,
      owner: data.processes[track.process] as Tracks["processes"][number],
    }))
    .filter(({ number }) => keeps(number))
    .sort(
      (a, b) =>
        (a.owner.rank ?? -1) - (b.owner.rank ?? -1) ||
        collator.compare(a.owner.group, b.owner.group) ||
        a.owner.order - b.owner.order ||
        a.process - b.process ||
        collator.compare(a.name, b.name),
    );
}

export function layOut(data: Tracks, { folded, laneHeight, keeps, isFlat }: RowChoice): Row[] {
  const rows: Row[] = [];
  const headings = new Map<string, Row>();
  const add = (row: Omit<Row, "top" | "hidden">) =>
    rows[rows.push({ ...row, top: heightOf(rows), hidden: [] }) - 1] as Row;
  const isOpen = (key: string, name: string, indent: number, track: number) => {
    const heading =
      headings.get(key) ??
      add({
        key,
        name,
        indent,
        height: 22,
        lanes: 0,
        laneHeight,
        counter: false,
        expanded: !folded.has(key),
      });
    headings.set(key, heading);
    if (!heading.expanded) heading.hidden.push(track);
    return heading.expanded;
  };
  for (const { number, name, owner, lanes: all, counter } of inOrder(data, keeps)) {
    const [rank = "", process = "", key = ""] = ancestors(data, number);
    const indent = owner.rank === null ? 0 : 1;
    if (
      !isFlat &&
      ((indent > 0 && !isOpen(rank, `rank ${owner.rank}`, 0, number)) ||
        !isOpen(process, owner.name, indent, number))
    )
      continue;
    const [lanes, height] = [folded.has(key) ? 1 : all, laneHeight * (counter ? 2 : 1)];
    add({
      key,
      name: isFlat ? `${owner.rank === null ? owner.name : `rank ${owner.rank}`} · ${name}` : name,
      indent: isFlat ? 0 : indent + 1,
      height: lanes * height + 4,
      track: number,
      lanes,
      laneHeight: height,
      counter,
      expanded: all > 1 ? !folded.has(key) : undefined,
    });
  }
  return rows;
}

export function heightOf(rows: Row[]): number {
  const last = rows.at(-1);
  return last ? last.top + last.height : 0;
}

export function rowsIn(rows: Row[], top: number, bottom: number): Row[] {
  return rows.filter((row) => row.top <= bottom && row.top + row.height > top);
}

function lanesOf(row: Row): Lane[] {
  return Array.from({ length: row.lanes }, (_, depth) => ({
    key: `${row.track}.${depth}`,
    row,
    top: row.top + 2 + depth * row.laneHeight,
  }));
}

export function lanesIn(rows: Row[], top: number, bottom: number): Lane[] {
  return rowsIn(rows, top, bottom)
    .flatMap(lanesOf)
    .filter((lane) => lane.top <= bottom && lane.top + lane.row.laneHeight > top);
}

export function topOf(row: Row, point: Point): number {
  return row.top + 2 + Math.min(point.depth, row.lanes - 1) * row.laneHeight;
}

/** The lanes between two heights as the server takes them. What is folded counts whole. */
export function laneList(rows: Row[], top = 0, bottom = Infinity): string {
  const [tracks, single]: [number[][], string[]] = [[], []];
  for (const row of rowsIn(rows, top, bottom)) {
    const lanes = lanesIn([row], top, bottom);
    if (lanes.length < row.lanes) single.push(...lanes.map(({ key }) => key));
    else tracks.push(row.track === undefined ? row.hidden : [row.track]);
  }
  return [setText(tracks.flat()), ...single].filter(Boolean).join();
}

/** From the top of the first lane of such a list to the bottom of its last. */
export function extentOf(rows: Row[], list: string): [top: number, bottom: number] {
  const parts = list.split(",");
  const [tracks, single] = [
    parseSet(parts.filter((part) => !part.includes(".")).join()),
    new Set(parts),
  ];
  const spans = rows.flatMap((row): [number, number][] =>
    [row.track ?? -1, ...row.hidden].some((track) => has(tracks, track))
      ? [[row.top, row.height]]
      : lanesOf(row)
          .filter(({ key }) => single.has(key))
          .map(({ top }) => [top, row.laneHeight]),
  );
  const [[first], [last, height]] = [spans[0] ?? [0], spans.at(-1) ?? [0, 0]];
  return [first, last + height];
}
