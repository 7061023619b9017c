/** What a pane's canvas shows. */

import type { Point, Slices, TraceEvent } from "../api/trace";
import { Painter } from "./paint";
import { lanesIn, type Row, rowsIn, topOf } from "./rows";
import type { Side, Stretch } from "./side";

export interface Area {
  stretch: Stretch;
  top: number;
  bottom: number;
}

export interface Scene {
  side: Side;
  rowOf: Map<number | undefined, Row>;
  /** On the side's own clock. */
  stretch: Stretch;
  scroll: number;
  slices?: Slices;
  lanes: Map<string, number[]>;
  dims: boolean;
  selected: TraceEvent[];
  /** Of the selected event's collective. */
  members: Point[];
  area?: Area;
}

function drawLanes(
  painter: Painter,
  { side: { rows, data }, scroll, lanes, slices, dims }: Scene,
): void {
  for (const row of rowsIn(rows, scroll, scroll + painter.height)) {
    if (row.track === undefined)
      painter.box("panel", 0, row.top - scroll, painter.width, row.height);
    painter.box("line", 0, row.top - scroll, painter.width, 1);
  }
  for (const { key, row, top } of lanesIn(rows, scroll, scroll + painter.height)) {
    const lane = lanes.get(key) ?? [];
    if (row.counter) painter.counter(lane, top - scroll, row.laneHeight, data.from + data.duration);
    else painter.lane(lane, slices?.names ?? {}, top - scroll, row.laneHeight, dims);
  }
}

/** A point's time and the middle of its lane; nothing if its row is hidden. */
function spotOf({ rowOf, scroll }: Scene, point: Point): [number, number][] {
  const row = rowOf.get(point.track);
  return row ? [[point.start, topOf(row, point) - scroll + row.laneHeight / 2]] : [];
}

function drawArrow(
  painter: Painter,
  scene: Scene,
  call: Point,
  work: Point,
  isStrong: boolean,
): void {
  const [from, to] = [...spotOf(scene, call), ...spotOf(scene, work)];
  if (from && to && (isStrong || call.start >= scene.stretch[0]))
    painter.arrow(...from, ...to, isStrong);
}

function drawSelected(painter: Painter, scene: Scene, event: TraceEvent): void {
  const row = scene.rowOf.get(event.track);
  if (row)
    painter.outline(
      event.start,
      event.start + event.duration,
      topOf(row, event) - scene.scroll,
      row.laneHeight,
    );
  for (const other of event.linked) {
    const isCall = event.kind === "api" || (other.start > event.start && event.kind === "other");
    drawArrow(painter, scene, isCall ? event : other, isCall ? other : event, true);
  }
}

export function drawScene(canvas: HTMLCanvasElement, scene: Scene): void {
  const painter = new Painter(canvas, ...scene.stretch);
  const spotsOf = (points: Point[]) => points.flatMap((point) => spotOf(scene, point));
  painter.grid();
  drawLanes(painter, scene);
  for (const [call, work] of scene.slices?.arrows ?? [])
    drawArrow(painter, scene, call, work, false);
  for (const members of scene.side.collectives?.drawn ?? [])
    painter.thread(spotsOf(members), false);
  painter.thread(spotsOf(scene.members), true);
  for (const event of scene.selected) drawSelected(painter, scene, event);
  if (scene.area)
    painter.area(
      ...scene.area.stretch,
      scene.area.top - scene.scroll,
      scene.area.bottom - scene.scroll,
    );
}
