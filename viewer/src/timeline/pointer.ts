/** The mouse on a pane's canvas. */

import { useRef, useState } from "preact/hooks";
import type { TraceEvent } from "../api/trace";
import { go } from "../state/view";
import { ask, jump, NO_LANES, pan, selectArea, selection, zoom } from "./actions";
import { laneList, lanesIn } from "./rows";
import type { Area } from "./scene";
import { type Side, stretchOf } from "./side";
import { currentMode } from "./toolbar";

/** The share of the width at which the mouse last was. The keys zoom there. */
export let anchor = 0.5;

interface Press {
  x: number;
  y: number;
  time: number;
  top: number;
  isDrag: boolean;
}

export interface Pointing {
  hovered?: { x: number; y: number };
  dragged?: Area;
  handlers: Record<
    "onPointerDown" | "onPointerMove" | "onPointerUp" | "onPointerLeave",
    (event: PointerEvent) => unknown
  > & { onWheel: (event: WheelEvent) => void };
}

/** `scroller` has the rows' names, and scrolls for the canvas too. */
export function usePointer(
  sides: Side[],
  side: Side,
  width: number,
  scroller: HTMLElement | null,
): Pointing {
  const press = useRef<Press | undefined>(undefined);
  const [hovered, setHovered] = useState<Pointing["hovered"]>();
  const [dragged, setDragged] = useState<Area>();
  const timeAt = (x: number) => {
    const [from, to] = stretchOf(sides);
    return from + side.shift + (x / width) * (to - from);
  };
  const topAt = (y: number) => (scroller?.scrollTop ?? 0) + y;
  const areaTo = (start: Press, x: number, y: number): Area => {
    const [time, top] = [timeAt(x), topAt(y)];
    const rows =
      currentMode() === "Select"
        ? { top: Math.min(start.top, top), bottom: Math.max(start.top, top) }
        : { top: 0, bottom: topAt(1e4) };
    return { stretch: [Math.min(start.time, time), Math.max(start.time, time)], ...rows };
  };
  const click = async (x: number, y: number) => {
    const [lane] = lanesIn(side.rows, topAt(y), topAt(y));
    const query = {
      lanes: lane?.key,
      from: Math.floor(timeAt(x - 3)),
      to: Math.ceil(timeAt(x + 3)),
    };
    go(selection(side, lane ? await ask<TraceEvent | null>(side, "pick", query) : null));
  };
  const release = ({ stretch, top, bottom }: Area) => {
    if (currentMode() === "Zoom") jump(sides, [stretch[0] - side.shift, stretch[1] - side.shift]);
    else
      selectArea(
        side,
        stretch,
        currentMode() === "Select" ? laneList(side.rows, top, bottom) : NO_LANES,
      );
  };
  const handlers: Pointing["handlers"] = {
    onPointerDown({ offsetX: x, offsetY: y, pointerId, button, currentTarget }) {
      if (button !== 0) return;
      (currentTarget as Element).setPointerCapture(pointerId);
      press.current = { x, y, time: timeAt(x), top: topAt(y), isDrag: false };
    },
    onPointerMove({ offsetX: x, offsetY: y }) {
      const start = press.current;
      anchor = x / width;
      setHovered(start ? undefined : { x, y });
      if (!start || !(start.isDrag ||= Math.hypot(x - start.x, y - start.y) > 3)) return;
      if (currentMode() !== "Pan") return setDragged(areaTo(start, x, y));
      scroller?.scrollBy(0, start.top - topAt(y));
      pan(sides, (start.time - timeAt(x)) / (timeAt(width) - timeAt(0)));
    },
    onPointerUp({ offsetX: x, offsetY: y }) {
      const start = press.current;
      press.current = undefined;
      setDragged(undefined);
      if (start?.isDrag && currentMode() !== "Pan") release(areaTo(start, x, y));
      return start && !start.isDrag && click(x, y);
    },
    onPointerLeave: () => setHovered(undefined),
    onWheel(event) {
      event.preventDefault();
      const lines = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      if (event.shiftKey) scroller?.scrollBy(0, (event.deltaY || event.deltaX) * lines);
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
        pan(sides, (event.deltaX * lines) / width);
      else zoom(sides, 1.002 ** (event.deltaY * lines), event.offsetX / width);
    },
  };
  return { hovered, dragged, handlers };
}
