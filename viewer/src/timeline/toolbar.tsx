/** The timeline's modes, search and comparison. */

import type { Ref, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { TraceEvent } from "../api/trace";
import { adjust, go, numbersIn, view } from "../state/view";
import { briefLabelOf, workspace } from "../state/workspace";
import { Choice, Switch } from "../widgets/controls";
import { type Found, SearchBox } from "../widgets/search";
import { t } from "../words";
import { ask, NO_SELECTION, reset, showing, shownLanes } from "./actions";
import { activeSide, isFiltered, type Side } from "./side";

export const MODES = ["Select", "Zoom", "Pan", "Duration"] as const;
export type Mode = (typeof MODES)[number];

export function currentMode(): Mode {
  return MODES.find((mode) => mode === view.mode) ?? "Select";
}

/** A search's count is true for as long as this stays the same. */
function subjectOf(side: Side): string {
  return [side.run.id, numbersIn("event")[1], view.rows, view.only].join();
}

/** It searches the run that was last clicked, among the rows that a filter leaves. */
function Search({ sides, inputRef }: { sides: Side[]; inputRef: Ref<HTMLInputElement> }): VNode {
  const [found, setFound] = useState<Found & { subject: string }>();
  const latest = useRef(sides);
  latest.current = sides;
  const search = async (pattern: string, step: number, change = go) => {
    const side = activeSide(latest.current);
    const [id = -1, start, duration] = numbersIn("event");
    const query = { pattern, step, id, start, duration, lanes: shownLanes(side) };
    const { event, ...tally } = await ask<Omit<Found, "pattern"> & { event: TraceEvent | null }>(
      side,
      "search",
      query,
    );
    change(event ? showing(latest.current, side, event) : NO_SELECTION);
    const scope = [
      sides.length > 1 && briefLabelOf(side.run),
      isFiltered() && t("in the rows shown"),
    ]
      .filter(Boolean)
      .join(" · ");
    setFound({ ...tally, pattern, scope, subject: subjectOf(side) });
  };
  // A link from another page asks for the first match.
  useLayoutEffect(
    () => void (view.event === "first" && search(view.find ?? "", 1, adjust)),
    [view.event === "first"],
  );
  const isCurrent = found?.subject === subjectOf(activeSide(sides));
  return (
    <SearchBox of="find" search={search} found={isCurrent ? found : undefined} inputRef={inputRef}>
      <button
        aria-pressed={Boolean(view.highlight)}
        onClick={() => go({ highlight: view.highlight ? undefined : 1 })}
      >
        {t("Highlight all")}
      </button>
    </SearchBox>
  );
}

function Comparison({ sides, align }: { sides: Side[]; align: () => unknown }): VNode | null {
  const others = workspace.runs.filter(
    ({ id, state }) => id !== sides[0]?.run.id && state === "ready",
  );
  const compare = (vs: string) =>
    go({
      vs,
      shift: undefined,
      pinned: undefined,
      ...(view.pane ? { ...NO_SELECTION, pane: undefined } : {}),
    });
  if (others.length === 0) return null;
  return (
    <>
      <Choice
        name={t("Compare with")}
        value={String(sides[1]?.run.id ?? "")}
        onChange={compare}
        options={[
          ["", t("No comparison")],
          ...others.map((run): [string, string] => [
            String(run.id),
            t("Against {0}", briefLabelOf(run)),
          ]),
        ]}
      />
      {sides.length > 1 && <button onClick={align}>{t("Align")}</button>}
    </>
  );
}

export function Toolbar({
  sides,
  searchRef,
  align,
}: {
  sides: Side[];
  searchRef: Ref<HTMLInputElement>;
  align: () => unknown;
}): VNode {
  return (
    <div class="bar toolbar">
      <Switch
        name={t("Mode")}
        value={currentMode()}
        options={MODES.map((mode) => [mode, t(mode)])}
        onChange={(mode) => adjust({ mode })}
      />
      <button onClick={reset}>{t("Reset")}</button>
      <Search sides={sides} inputRef={searchRef} />
      <div class="bar end">
        <Comparison sides={sides} align={align} />
      </div>
    </div>
  );
}
