/** What the user can do on the timeline. Each is a change of the view. */

import { get, Outdated, type Query } from "../api/client";
import type { Pairing, Placed, TraceEvent } from "../api/trace";
import { adjust, type Changes, go, numbersIn, view } from "../state/view";
import { runOf } from "../state/workspace";
import { t } from "../words";
import { ancestors, laneList } from "./rows";
import {
  activeSide,
  confined,
  foldedKeys,
  isFiltered,
  type Side,
  type Stretch,
  stretchOf,
} from "./side";

/** As `lanes`: an area that only measures a time. */
export const NO_LANES = "-";

export const NO_SELECTION: Changes = {
  event: undefined,
  area: undefined,
  lanes: undefined,
  ticks: undefined,
};

/** A running job's trace may be read again just as it is asked. */
export async function ask<Result>(side: Side, name: string, query: Query): Promise<Result> {
  const { id, trace_revision: revision } = runOf(side.run.id) ?? side.run;
  try {
    return await get<Result>(name, { run: id, revision, ...query });
  } catch (error) {
    if (error instanceof Outdated && runOf(id)?.trace_revision !== revision)
      return ask(side, name, query);
    throw error;
  }
}

/** With its times, by which it is found again in a trace that has grown. */
export function eventKey({ id, start, duration }: Placed): string {
  return [id, start, duration].join();
}

function toStretch(sides: Side[], stretch: Stretch): Changes {
  const [from, to] = confined(sides, stretch);
  return { from, to };
}

export function jump(sides: Side[], stretch: Stretch): void {
  go(toStretch(sides, stretch));
}

export function reset(): void {
  go({ from: undefined, to: undefined });
}

/** `anchor` is the share of the width that stays where it is. */
export function zoom(sides: Side[], factor: number, anchor: number): void {
  const [from, to] = stretchOf(sides);
  const [least, most] = confined(sides, [from, from + (to - from) * factor]);
  const start = from + anchor * (to - from - (most - least));
  adjust(toStretch(sides, [start, start + most - least]));
}

export function pan(sides: Side[], share: number): void {
  const [from, to] = stretchOf(sides);
  adjust(toStretch(sides, [from + share * (to - from), to + share * (to - from)]));
}

export function toggleFold(side: Side, row: string): void {
  const [keys, key] = [foldedKeys(), side.index + row];
  adjust({
    folded: (keys.includes(key) ? keys.filter((other) => other !== key) : [...keys, key]).join(),
  });
}

export function selection(side: Side, event: Placed | null): Changes {
  return {
    ...NO_SELECTION,
    pane: side.index || undefined,
    event: event ? eventKey(event) : undefined,
  };
}

/** What brings an event's lane among the rows. */
function uncovering(side: Side, event: Placed): Changes {
  const { rows, index, data } = side;
  if (rows.some(({ track, lanes }) => track === event.track && event.depth < lanes)) return {};
  const hiding = ancestors(data, event.track).map((key) => index + key);
  const isKept = rows.some(
    ({ track, hidden }) => track === event.track || hidden.includes(event.track),
  );
  return {
    folded: foldedKeys()
      .filter((key) => !hiding.includes(key))
      .join(),
    ...(isKept ? {} : { rows: undefined, only: undefined }),
  };
}

function around(sides: Side[], { shift }: Side, start: number, duration: number): Changes {
  const margin = Math.max(duration, 100);
  return toStretch(sides, [start - shift - margin, start - shift + duration + margin]);
}

/** Selects it, and moves the view unless it can be seen well already. */
export function showing(sides: Side[], side: Side, event: Placed, always = false): Changes {
  const [from, to] = stretchOf(sides);
  const start = event.start - side.shift;
  const isSeen =
    start >= from && start + event.duration <= to && event.duration > (to - from) / 100;
  return {
    ...selection(side, event),
    ...uncovering(side, event),
    ...(isSeen && !always ? {} : around(sides, side, event.start, event.duration)),
  };
}

export function focus(sides: Side[]): void {
  const side = activeSide(sides);
  const [[from, to], [, start, duration]] = [numbersIn("area"), numbersIn("event")];
  if (from !== undefined && to !== undefined) jump(sides, [from - side.shift, to - side.shift]);
  else if (start !== undefined && duration !== undefined) go(around(sides, side, start, duration));
}

/** The lanes that a filter leaves; undefined for all. */
export function shownLanes(side: Side): string | undefined {
  return isFiltered() ? laneList(side.rows) : undefined;
}

export function selectArea(side: Side, [from, to]: Stretch, lanes: string | undefined): void {
  go({
    ...selection(side, null),
    ...(lanes === "" ? {} : { area: [Math.round(from), Math.round(to)].join(), lanes }),
  });
}

/** Without lanes of its own, it follows the filters. */
export function selectAll(side: Side): void {
  selectArea(side, [side.data.from, side.data.from + side.data.duration], undefined);
}

function pairingNotes(
  name: string,
  { number, count, other_count, step, other_step, within_step, same_track }: Pairing,
): Alignment {
  const doubts = [
    !same_track &&
      t("The two are on differently numbered streams or ranks, each the only one with this name."),
    count !== other_count &&
      t("The other run has it {0} times there, so the two may not be the same call.", other_count),
    !within_step &&
      step !== other_step &&
      t("They are in different steps: {0} and {1}.", step ?? "–", other_step ?? "–"),
  ].filter(Boolean);
  const how = within_step
    ? t(
        "Aligned on {0}: number {1} of {2} on its stream in step {3}.",
        name,
        number,
        count,
        step ?? "",
      )
    : t("Aligned on {0}: number {1} of {2} on its stream.", name, number, count);
  return { text: [how, ...doubts].join(" "), isDoubtful: doubts.length > 0, shift: view.shift };
}

export interface Alignment {
  text: string;
  isDoubtful: boolean;
  /** The text is true for as long as the view has this. */
  shift?: string;
}

/** On the pinned and the selected event if they are of different runs, or else on the selected one's like. */
export async function align(sides: Side[]): Promise<Alignment> {
  const own = activeSide(sides);
  const other = sides[1 - own.index] as Side;
  const [[id], [pinnedSide, pinnedId]] = [numbersIn("event"), numbersIn("pinned")];
  if (id === undefined)
    return { text: t("Select a kernel first."), isDoubtful: true, shift: view.shift };
  const [chosen, like] = await Promise.all([
    ask<TraceEvent>(own, "event", { id }),
    pinnedSide === other.index && !view.paired
      ? ask<TraceEvent & { pairing?: Pairing }>(other, "event", { id: pinnedId })
      : ask<(TraceEvent & { pairing?: Pairing }) | null>(own, "counterpart", {
          other: other.run.id,
          id,
        }),
  ]);
  if (!like)
    return {
      text: t(
        "Not aligned: the other run has no event of this name with the same stream, step and number. Pin one there, select this one and press Align.",
      ),
      isDoubtful: true,
      shift: view.shift,
    };
  const shift = (like.start - chosen.start) * (other.index === 1 ? 1 : -1);
  const moved = sides.map((side) => (side.index === 1 ? { ...side, shift } : side));
  // The side that was clicked stays where it is on the screen.
  const [from, to] = stretchOf(sides).map(
    (time) => time + own.shift - (own.index === 1 ? shift : 0),
  ) as Stretch;
  go({
    ...uncovering(other, like),
    ...toStretch(moved, [from, to]),
    shift,
    pinned: `${other.index},${eventKey(like)}`,
    paired: 1,
  });
  return like.pairing
    ? pairingNotes(chosen.name.slice(0, 60), like.pairing)
    : {
        text: t("Aligned on the pinned and the selected event."),
        isDoubtful: false,
        shift: view.shift,
      };
}
