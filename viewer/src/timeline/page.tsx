/** One or two panes that move together, and what is selected in them. */

import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Run } from "../api/state";
import type { Member, TraceEvent, Tracks } from "../api/trace";
import { useTrace } from "../api/use_answer";
import { adjust, go, numberIn, numbersIn, view } from "../state/view";
import { labelOf, runOf } from "../state/workspace";
import { Answered, Notice, Warnings } from "../widgets/layout";
import { t } from "../words";
import {
  align,
  type Alignment,
  eventKey,
  focus,
  NO_LANES,
  NO_SELECTION,
  pan,
  reset,
  selectAll,
  zoom,
} from "./actions";
import { AreaDetails } from "./area_details";
import { Drawer } from "./drawer";
import { EventDetails } from "./event_details";
import { Footer } from "./footer";
import { useKeys } from "./keys";
import { PartNotice } from "./loading";
import { Pane } from "./pane";
import { anchor } from "./pointer";
import { activeSide, type Placement, type Side, stretchOf, useSide } from "./side";
import { MODES, Toolbar } from "./toolbar";

interface Picked {
  side: Side;
  event: TraceEvent;
  members: Member[];
}

/** Null if the trace has no such event, and undefined until that is known. */
function usePicked(
  side: Side | undefined,
  [id, start, duration]: number[],
): Picked | null | undefined {
  const { data: event, error } = useTrace<TraceEvent | null>(
    "event",
    side?.run,
    id === undefined ? null : { id, start, duration },
  );
  const members = useTrace<Member[]>(
    "collective",
    side?.run,
    event && side?.collectives?.tracks.includes(event.track) ? { id: event.id } : null,
  ).data;
  if (error || event === null || !side || id === undefined) return null;
  return event && { side, event, members: members ?? [] };
}

function Notices({ sides, alignment }: { sides: Side[]; alignment?: Alignment }): VNode {
  return (
    <div class="banners">
      {sides.map(({ run, data }) => (
        <>
          <PartNotice run={run} tracks={data} />
          <Warnings all={data.warnings} />
          {run.reloading && (
            <Notice>{t("{0} has changed, and is being read again.", labelOf(run))}</Notice>
          )}
        </>
      ))}
      {alignment && alignment.shift === view.shift && sides.length > 1 && (
        <div
          class={alignment.isDoubtful ? "notice alignment" : "notice alignment plain"}
          role="status"
        >
          {alignment.text}
        </div>
      )}
    </div>
  );
}

function Timeline({ placed }: { placed: Placement[] }): VNode {
  const stretch = stretchOf(placed);
  const sides = [useSide(placed[0], stretch), useSide(placed[1], stretch)].filter(
    (side) => side !== undefined,
  );
  const side = activeSide(sides);
  const isOnSide = side.index === (numberIn("pane") ?? 0);
  const [pinnedSide, ...pinnedKey] = numbersIn("pinned");
  const [pinned, picked] = [
    usePicked(sides[pinnedSide ?? -1], pinnedKey),
    usePicked(isOnSide ? side : undefined, numbersIn("event")),
  ];
  useLayoutEffect(
    () =>
      void (
        picked &&
        eventKey(picked.event) !== view.event &&
        adjust({ event: eventKey(picked.event) })
      ),
    [picked?.event],
  );
  const [alignment, setAlignment] = useState<Alignment>();
  const searchField = useRef<HTMLInputElement>(null);
  useKeys({
    w: () => zoom(sides, 0.8, anchor),
    s: () => zoom(sides, 1.25, anchor),
    a: () => pan(sides, -0.1),
    d: () => pan(sides, 0.1),
    f: () => focus(sides),
    0: reset,
    "/": () => [searchField.current?.focus(), searchField.current?.select()],
    "ctrl a": () => selectAll(activeSide(sides)),
    escape: () => go(NO_SELECTION),
    ...Object.fromEntries(MODES.map((mode, i) => [i + 1, () => adjust({ mode })])),
  });
  const isSame = pinned?.side === picked?.side && pinned?.event.id === picked?.event.id;
  const shown = [pinned, !isSame && picked]
    .filter((one) => typeof one === "object" && one !== null)
    .sort((a, b) => a.side.index - b.side.index);
  const [from, to] = view.lanes === NO_LANES || !isOnSide ? [] : numbersIn("area");
  const area = from !== undefined && to !== undefined && (
    <AreaDetails sides={sides} side={side} stretch={[from, to]} />
  );
  return (
    <div class="timeline">
      <Toolbar
        sides={sides}
        searchRef={searchField}
        align={async () => setAlignment(await align(sides))}
      />
      <Notices sides={sides} alignment={alignment} />
      {sides.map((own) => (
        <Pane
          key={own.run.id}
          sides={sides}
          side={own}
          selected={shown.filter((one) => one.side === own).map(({ event }) => event)}
          members={picked?.side === own ? picked.members : []}
        />
      ))}
      {(area || pinned !== null || picked !== null) && (
        <Drawer>
          {shown.map((one) => (
            <EventDetails sides={sides} {...one} isPinned={one === pinned} />
          ))}
          {area}
        </Drawer>
      )}
      <Footer sides={sides} />
    </div>
  );
}

export function TimelinePage({ run }: { run: Run }): VNode {
  const other = runOf(numberIn("vs"));
  const lower = other !== run && other?.state === "ready" ? other : undefined;
  const [upperTracks, lowerTracks] = [
    useTrace<Tracks>("tracks", run),
    useTrace<Tracks>("tracks", lower).data,
  ];
  const below = (upper: Tracks): Placement[] =>
    lower && lowerTracks
      ? [
          {
            index: 1,
            run: lower,
            data: lowerTracks,
            shift: numberIn("shift") ?? lowerTracks.from - upper.from,
          },
        ]
      : [];
  return (
    <Answered answer={upperTracks}>
      {(data) => <Timeline placed={[{ index: 0, run, data, shift: 0 }, ...below(data)]} />}
    </Answered>
  );
}
