/** A flame graph on a canvas. Its search and zoom are in the view. */

import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { size } from "../format";
import { hash } from "../hash";
import { type Changes, go, numberIn, view } from "../state/view";
import { contextOf, useSize } from "../widgets/canvas";
import { t } from "../words";
import { amountsByPath, type Call, type FlameData, search } from "./tree";

const ROW = 18;
const DEEPEST = 800;

export function titleOf({ program, measure, members }: FlameData): string {
  const what = { cpu: t("CPU time"), wall: t("wall-clock time"), memory: t("memory held") }[
    measure
  ];
  return t(
    "{0}: {1}",
    program,
    members > 1 ? t("{0}, the average of {1} ranks", what, members) : what,
  );
}

export function amountText({ measure }: FlameData, amount: number): string {
  return measure === "memory" ? size(amount) : `${amount.toFixed(3)} s`;
}

/** Functions of one module share a hue. */
function ownColour(call: Call): string {
  if (call.module === "") return "hsl(0 0% 85%)";
  const hue = call.module.endsWith(".py") ? 120 : (hash(call.module) * 47) % 230;
  return `hsl(${hue + (hash(call.name) % 12)} 70% ${68 + (hash(call.name) % 11)}%)`;
}

/** Red for more than in the other profile and blue for less. A few samples make no difference. */
export function differenceColour(here: number, there: number, whole: number): string {
  const change = Math.abs(here - there) < whole / 200 ? 0 : (here - there) / Math.max(here, there);
  return `hsl(${change > 0 ? 6 : 212} ${Math.min(1, 4 * Math.abs(change)) * 90}% ${88 - 24 * Math.abs(change)}%)`;
}

function boxesOf(calls: Call[], focus: Call, width: number): [Call, number, number][] {
  const scale = width / (focus.amount || 1);
  return calls.flatMap((call): [Call, number, number][] => {
    const start = (call.start - focus.start) * scale;
    const [left, right] = [Math.max(start, 0), Math.min(start + call.amount * scale, width)];
    return right - left >= 0.5 && call.depth < DEEPEST ? [[call, left, right]] : [];
  });
}

function paint(
  context: CanvasRenderingContext2D,
  boxes: [Call, number, number][],
  focus: Call,
  colourOf: (call: Call) => string,
): void {
  context.font = "12px monospace";
  const letter = context.measureText("m").width;
  for (const [call, left, right] of boxes) {
    context.globalAlpha = call.depth < focus.depth ? 0.6 : 1;
    context.fillStyle = colourOf(call);
    context.fillRect(left, call.depth * ROW, Math.max(right - left - 1, 0.5), ROW - 1);
    const room = Math.floor((right - left - 6) / letter);
    if (room < 3) continue;
    context.fillStyle = "black";
    context.fillText(
      call.name.length > room ? `${call.name.slice(0, room - 1)}…` : call.name,
      left + 3,
      call.depth * ROW + 9,
    );
  }
}

interface GraphProps {
  data: FlameData;
  calls: Call[];
  /** The profile that it is compared with. */
  others?: Call[];
  /** What else a click on a call changes. */
  alsoShow?: (call: Call) => Changes;
}

export function FlameGraph({ data, calls, others, alsoShow }: GraphProps): VNode {
  const [host, width] = useSize<HTMLDivElement>();
  const canvas = useRef<HTMLCanvasElement>(null);
  const [hovered, setHovered] = useState<Call>();
  const root = calls[0] as Call;
  const focus = useMemo(
    () => calls.find(({ key }) => key === (numberIn("focus") ?? 0)) ?? root,
    [calls, view.focus],
  );
  const matches = useMemo(() => search(calls, view.search ?? ""), [calls, view.search]);
  const there = useMemo(() => others && amountsByPath(others), [others]);
  const boxes = useMemo(() => boxesOf(calls, focus, width), [calls, focus, width]);
  const height = ROW * boxes.reduce((rows, [call]) => Math.max(rows, call.depth + 1), 1);
  useLayoutEffect(() => {
    const colourOf = (call: Call) =>
      matches.calls.has(call)
        ? "hsl(305 85% 70%)"
        : there
          ? differenceColour(call.amount, there.get(call.key) ?? 0, root.amount)
          : ownColour(call);
    if (canvas.current) paint(contextOf(canvas.current, width, height), boxes, focus, colourOf);
  }, [boxes, matches, there]);
  const callAt = ({ offsetX: x, offsetY: y }: MouseEvent) =>
    boxes.find(
      ([call, left, right]) => call.depth === Math.floor(y / ROW) && x >= left && x < right,
    )?.[0];
  const zoom = (event: MouseEvent) => {
    const call = callAt(event);
    if (call) go({ focus: call.key || undefined, ...alsoShow?.(call) });
  };
  const share = (amount: number) =>
    `${((100 * amount) / (root.amount || 1)).toFixed(2)}%, ${amountText(data, amount)}`;
  const describe = (call: Call) => {
    const compared = there
      ? ` (${t("against {0}", amountText(data, there.get(call.key) ?? 0))})`
      : "";
    return `${share(call.amount)}${compared}: ${call.name}${call.module && ` · ${call.module}`}`;
  };
  const found = matches.isBadPattern
    ? t("Nothing has this text, and it is no regular expression.")
    : t("Matched: {0}", share(matches.amount));
  return (
    <div ref={host}>
      <div
        role="status"
        style={{
          height: "20px",
          margin: "6px 0",
          overflow: "hidden",
          whiteSpace: "nowrap",
          textOverflow: "ellipsis",
        }}
      >
        {view.search && (
          <b class={matches.isBadPattern ? "alarm" : ""} style={{ marginRight: "16px" }}>
            {found}
          </b>
        )}
        {hovered ? (
          describe(hovered)
        ) : (
          <span class="faint">
            {t("Click a function to zoom in, and one above it to zoom out.")}
          </span>
        )}
      </div>
      <canvas
        ref={canvas}
        role="img"
        aria-label={t("Flame graph")}
        style={{ display: "block", width: "100%", height: `${height}px`, cursor: "pointer" }}
        onPointerMove={(event) => setHovered(callAt(event))}
        onPointerLeave={() => setHovered(undefined)}
        onClick={zoom}
      />
    </div>
  );
}
