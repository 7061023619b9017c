/** One of the one or two runs on the timeline, and the stretch of time that they share. */

import { useMemo } from "preact/hooks";
import type { Run } from "../api/state";
import type { Collectives, Tracks } from "../api/trace";
import { useTrace } from "../api/use_answer";
import { has, parseSet } from "../rank_set";
import { settings } from "../state/settings";
import { numberIn, view } from "../state/view";
import { layOut, type Row } from "./rows";

/** A run as it is on the clock: its own time less the view's is `shift`. */
export interface Placement {
  index: number;
  run: Run;
  data: Tracks;
  shift: number;
}

export interface Side extends Placement {
  rows: Row[];
  hasRanks: boolean;
  collectives?: Collectives;
}

export type Stretch = [from: number, to: number];

export function wholeOf(sides: Placement[]): Stretch {
  const from = Math.min(...sides.map(({ data, shift }) => data.from - shift));
  return [
    from,
    Math.max(from + 1, ...sides.map(({ data, shift }) => data.from + data.duration - shift)),
  ];
}

/** Some of a trace always stays in view. */
export function confined(sides: Placement[], [from, to]: Stretch): Stretch {
  const [start, end] = wholeOf(sides);
  const span = Math.round(Math.min(Math.max(to - from, 10), 2 * (end - start) + 10));
  const left = Math.round(Math.min(Math.max(from, start - 0.9 * span), end - 0.1 * span));
  return [left, left + span];
}

/** Until the user moves, it is the whole trace, and grows with it. */
export function stretchOf(sides: Placement[]): Stretch {
  const [start, end] = wholeOf(sides);
  return confined(sides, [numberIn("from") ?? start, numberIn("to") ?? end]);
}

export function activeSide(sides: Side[]): Side {
  return sides[numberIn("pane") ?? 0] ?? (sides[0] as Side);
}

/** The view has the folded rows of both sides, each behind its side's number. */
export function foldedKeys(): string[] {
  return view.folded?.split(",") ?? [];
}

export function isFiltered(): boolean {
  return Boolean(view.rows || view.only);
}

function rowsOf({ index, data }: Placement, communicating: number[]): Row[] {
  const [ranks, tracks] = [parseSet(view.only ?? ""), new Set(communicating)];
  const keeps = (track: number) => {
    const owner = data.processes[data.tracks[track]?.process ?? 0];
    if (view.only && !has(ranks, owner?.rank ?? -1)) return false;
    return view.rows === "devices"
      ? owner?.order === 1
      : view.rows !== "collectives" || tracks.has(track);
  };
  const folded = new Set(
    foldedKeys()
      .filter((key) => key.startsWith(String(index)))
      .map((key) => key.slice(1)),
  );
  return layOut(data, {
    folded,
    laneHeight: Number(settings.rowHeight),
    keeps,
    isFlat: Boolean(view.rows),
  });
}

export function useSide(placed: Placement | undefined, [from, to]: Stretch): Side | undefined {
  const { data, shift = 0 } = placed ?? {};
  const hasRanks = useMemo(
    () => new Set(data?.processes.flatMap(({ rank }) => rank ?? [])).size > 1,
    [data],
  );
  const collectives = useTrace<Collectives>("collectives", placed?.run, hasRanks ? {} : null, {
    from: from + shift,
    to: to + shift,
  }).data;
  const rows = useMemo(
    () => placed && rowsOf(placed, collectives?.tracks ?? []),
    [
      data,
      view.folded,
      view.rows,
      view.only,
      settings.rowHeight,
      view.rows && collectives?.tracks.join(),
    ],
  );
  return placed && rows && { ...placed, rows, hasRanks, collectives };
}
