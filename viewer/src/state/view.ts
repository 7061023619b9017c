/** All that the user has chosen. It is kept in the URL, so Back, Forward and reload restore it. */

import { changed } from "./changes";

/** What names a part of one run, and so means nothing in another. */
const PLACE_KEYS = [
  // The side panel: a set of ranks and one of them, or a line of source.
  "rank",
  "member",
  "file",
  "line",
  // The timeline.
  "from",
  "to",
  "vs",
  "shift",
  "pane",
  "event",
  "pinned",
  "paired",
  "area",
  "lanes",
  "ticks",
  "folded",
  // The log, its marked line, and its first line or "end".
  "log",
  "at",
  "first",
  // The flame graph's zoom and comparison, the matrix's zoom, and the rank whose memory is shown.
  "focus",
  "against",
  "square",
  "whose",
] as const;

/** Searches, filters and modes, which go along to another run. */
type ChoiceKey =
  | "run"
  | "tab"
  | "colour"
  | "find"
  | "highlight"
  | "rows"
  | "only"
  | "mode"
  | "grep"
  | "search"
  | "ranks"
  | "heap"
  | "measure";

export type Key = (typeof PLACE_KEYS)[number] | ChoiceKey;
export type View = Readonly<Partial<Record<Key, string>>>;
export type Changes = Partial<Record<Key, string | number | undefined>>;

export const NO_PLACE: Changes = Object.fromEntries(PLACE_KEYS.map((key) => [key, undefined]));

function read(): View {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

export let view = read();

export function numberIn(key: Key): number | undefined {
  const value = Number(view[key] || NaN);
  return Number.isFinite(value) ? value : undefined;
}

export function numbersIn(key: Key): number[] {
  const values = view[key]?.split(",").map(Number) ?? [];
  return values.every(Number.isFinite) ? values : [];
}

function merged(changes: Changes): Record<string, string> {
  return Object.fromEntries(
    Object.entries({ ...view, ...changes })
      .filter(([, value]) => value !== undefined && value !== "")
      .map(([key, value]) => [key, String(value)]),
  );
}

export function href(changes: Changes = {}): string {
  return `#${new URLSearchParams(merged(changes))}`;
}

const [BURST, PAUSE] = [10, 120];
let [timer, busyUntil, isUnsaved] = [0, 0, false];

function save(): void {
  clearTimeout(timer);
  if (!isUnsaved) return;
  history.replaceState(null, "", href());
  [busyUntil, isUnsaved] = [Math.max(busyUntil, Date.now()) + PAUSE, false];
}

/** Browsers limit how often the URL may change, so after a burst it lags a little. */
function saveSoon(): void {
  const delay = busyUntil - Date.now() - BURST * PAUSE;
  clearTimeout(timer);
  if (delay > 0) timer = setTimeout(save, delay);
  else save();
}

/** A step that Back undoes. */
export function go(changes: Changes): void {
  if (href(changes) === href()) return;
  save();
  view = merged(changes);
  history.pushState(null, "", href());
  changed();
}

/** A change within a step, such as a zoom or a typed letter. */
export function adjust(changes: Changes): void {
  view = merged(changes);
  isUnsaved = true;
  saveSoon();
  changed();
}

addEventListener("popstate", () => {
  isUnsaved = false;
  view = read();
  changed();
});
