/** One run's tracks. It holds only what is on the screen, and asks for more as the view moves. */

import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Point, Slices, TraceEvent } from "../api/trace";
import { useTrace } from "../api/use_answer";
import { count, time } from "../format";
import { go, numbersIn, view } from "../state/view";
import { briefLabelOf } from "../state/workspace";
import { useSize } from "../widgets/canvas";
import { Tip } from "../widgets/chart";
import { t } from "../words";
import { NO_LANES, selection, toggleFold } from "./actions";
import { Painter, spanAt, STRIDE } from "./paint";
import { usePointer } from "./pointer";
import { extentOf, heightOf, lanesIn, type Row, rowsIn, topOf } from "./rows";
import { type Area, drawScene, type Scene } from "./scene";
import { activeSide, type Side, type Stretch, stretchOf } from "./side";
import { currentMode } from "./toolbar";

const CURSORS = { Select: "default", Zoom: "zoom-in", Pan: "grab", Duration: "col-resize" };

function Hint({
  scene,
  x,
  y,
  width,
}: {
  scene: Scene;
  x: number;
  y: number;
  width: number;
}): VNode | null {
  const [from, to] = scene.stretch;
  const timeAt = (pixel: number) => from + (pixel / width) * (to - from);
  const [place] = lanesIn(scene.side.rows, scene.scroll + y, scene.scroll + y);
  const lane = (place && scene.lanes.get(place.key)) ?? [];
  let index = lane.length - STRIDE;
  while (index >= 0 && (lane[index] ?? 0) > timeAt(x + 1)) index -= STRIDE;
  const span = spanAt(lane, Math.max(index, 0));
  if (index < 0 || (!place?.row.counter && span.start + span.duration < timeAt(x - 2))) return null;
  return (
    <Tip x={x} y={y} width={width}>
      <b>{place?.row.counter ? count(span.amount) : time(span.amount)}</b>{" "}
      {span.count > 1 && `${t("{0} events", count(span.count))}: `}
      {scene.slices?.names[span.label]}
    </Tip>
  );
}

function RowName({ side, row }: { side: Side; row: Row }): VNode {
  const style = {
    top: `${row.top}px`,
    height: `${row.height}px`,
    paddingLeft: `${6 + 10 * row.indent}px`,
  };
  return (
    <button
      class={row.track === undefined ? "row heading" : "row"}
      title={row.name}
      aria-expanded={row.expanded}
      style={style}
      onClick={() => row.expanded !== undefined && toggleFold(side, row.key)}
    >
      <span>{row.name}</span>
    </button>
  );
}

function useArea(side: Side, isActive: boolean): Area | undefined {
  return useMemo(() => {
    const [from, to] = isActive ? numbersIn("area") : [];
    if (from === undefined || to === undefined) return undefined;
    const [top, bottom] =
      view.lanes && view.lanes !== NO_LANES
        ? extentOf(side.rows, view.lanes)
        : [0, heightOf(side.rows)];
    return { stretch: [from, to], top, bottom };
  }, [side.rows, isActive, view.area, view.lanes]);
}

interface PaneProps {
  sides: Side[];
  side: Side;
  /** The last is scrolled to. */
  selected: TraceEvent[];
  members: Point[];
}

export function Pane({ sides, side, selected, members }: PaneProps): VNode {
  const { run, data, rows, shift } = side;
  const [plot, width, height] = useSize<HTMLDivElement>();
  const [ruler, canvas, names] = [
    useRef<HTMLCanvasElement>(null),
    useRef<HTMLCanvasElement>(null),
    useRef<HTMLDivElement>(null),
  ];
  const [scroll, setScroll] = useState(0);
  const { hovered, dragged, handlers } = usePointer(sides, side, width, names.current);
  const stretch = stretchOf(sides).map((ns) => ns + shift) as Stretch;
  const keys = lanesIn(rows, scroll, scroll + height).map(({ key }) => key);
  const pattern = (view.highlight && view.find) ?? "";
  const answer = useTrace<Slices>("slices", run, width > 0 ? {} : null, {
    from: stretch[0],
    to: stretch[1],
    width,
    lanes: keys.join(),
    pattern,
  });
  const slices = answer.data;
  const lanes = useMemo(
    () => new Map(slices?.keys.split(",").map((key, i) => [key, slices.lanes[i] ?? []])),
    [slices],
  );
  const rowOf = useMemo(() => new Map(rows.map((row) => [row.track, row])), [rows]);
  const isActive = side === activeSide(sides);
  const chosen = useArea(side, isActive);
  const scene: Scene = {
    side,
    rowOf,
    stretch,
    scroll,
    slices,
    lanes,
    dims: pattern !== "",
    selected,
    members,
    area: dragged ?? chosen,
  };
  useLayoutEffect(() => {
    const frame = requestAnimationFrame(() => {
      if (ruler.current) new Painter(ruler.current, ...stretch).ruler();
      if (canvas.current) drawScene(canvas.current, scene);
    });
    return () => cancelAnimationFrame(frame);
  });
  const event = selected.at(-1);
  useLayoutEffect(() => {
    const [row, box] = [rowOf.get(event?.track ?? -1), names.current];
    const top = event && row && box ? topOf(row, event) - box.scrollTop : 0;
    if (row && box && (top < 0 || top > box.clientHeight - row.laneHeight))
      box.scrollBy(0, top - box.clientHeight / 2);
  }, [event?.start, event?.track, event?.depth]);
  return (
    <div
      class={isActive && sides.length > 1 ? "pane active" : "pane"}
      aria-busy={answer.isPending || width === 0}
      data-from={stretch[0] - shift}
      data-to={stretch[1] - shift}
    >
      <button class="title" title={run.path} onClick={() => isActive || go(selection(side, null))}>
        <strong>{briefLabelOf(run)}</strong>
        <span class="faint">
          {t("{0} events", count(data.events))}, {time(data.duration)}
        </span>
      </button>
      <canvas ref={ruler} />
      <div
        class="names"
        ref={names}
        onScroll={({ currentTarget }) => setScroll(currentTarget.scrollTop)}
      >
        <div style={{ height: `${heightOf(rows)}px` }}>
          {rowsIn(rows, scroll, scroll + height).map((row) => (
            <RowName key={row.key} side={side} row={row} />
          ))}
        </div>
      </div>
      <div class="plot" ref={plot}>
        <canvas
          class="events"
          ref={canvas}
          style={{ cursor: CURSORS[currentMode()] }}
          {...handlers}
        />
        {(answer.error || rows.length === 0) && (
          <p class="empty">
            {answer.error ??
              (data.tracks.length > 0
                ? t("No track fits the filters.")
                : t("There are no events here."))}
          </p>
        )}
        {hovered && <Hint scene={scene} width={width} {...hovered} />}
      </div>
    </div>
  );
}
