/** Lines over a job's time, and the scale of a heat map. */

import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Moment, Points } from "../api/evidence";
import { duration, roundStep } from "../format";
import { t } from "../words";
import { heat, useSize } from "./canvas";

export interface Line {
  name: string;
  points: Points;
  colour: string;
  isDashed?: boolean;
}

interface ChartProps {
  name: string;
  lines: Line[];
  end: number;
  moments: Moment[];
  height: number;
  format: (value: number) => string;
  /** The distance of the value's ticks, given the least. */
  step?: (least: number) => number;
  hidesLabels?: boolean;
}

const [LEFT, RIGHT, TOP, BOTTOM] = [62, 22, 8, 22];

export function momentText({ what, at }: Moment): string {
  const words = {
    restarted: "restarted at {0}",
    slowed: "slow since {0}",
    hung: "hung since {0}",
    failed: "failed at {0}",
    stopped: "stopped at {0}",
  } as const;
  return t(words[what], duration(at));
}

function ticks(most: number, step: number): number[] {
  return Array.from({ length: Math.floor(most / step + 1e-9) + 1 }, (_, i) => i * step);
}

function timeStep(least: number, end: number): number {
  const unit = end >= 7200e9 ? 3600e9 : end >= 600e9 ? 60e9 : 1;
  return roundStep(least / unit) * unit;
}

function valueAt(points: Points, time: number): number | undefined {
  const next = points.findIndex(([at]) => at >= time);
  const [before, after] = [points[next - 1], points[next]];
  if (!before || !after) return undefined;
  return before[1] + ((after[1] - before[1]) * (time - before[0])) / (after[0] - before[0]);
}

export function Tip({
  x,
  y,
  width,
  children,
}: {
  x: number;
  y: number;
  width: number;
  children: ComponentChildren;
}): VNode {
  const side = x > width / 2 ? { right: `${width - x + 12}px` } : { left: `${x + 12}px` };
  return (
    <div class="tip" style={{ ...side, top: `${y + 14}px` }}>
      {children}
    </div>
  );
}

export function Chart({
  name,
  lines,
  moments,
  height,
  format,
  step = roundStep,
  hidesLabels,
  ...given
}: ChartProps): VNode {
  const [host, width] = useSize<HTMLDivElement>();
  const [pointer, setPointer] = useState<number>();
  const points = lines.flatMap((line) => line.points);
  const end = points.reduce(
    (most, [at]) => Math.max(most, at),
    Math.max(1, given.end, ...moments.map(({ at }) => at)),
  );
  const most = points.reduce((value, point) => Math.max(value, point[1]), 1);
  const rise = step(most / Math.max(3, height / 45));
  const top = 1.1 * most;
  const labelled = hidesLabels ? [] : moments.slice(-3);
  const head = TOP + 15 * labelled.length;
  const plot = Math.max(width - LEFT - RIGHT, 1);
  const x = (at: number) => LEFT + (Math.max(at, 0) / end) * plot;
  const y = (value: number) => head + (1 - value / top) * (height - BOTTOM);
  const now = pointer === undefined ? -1 : ((pointer - LEFT) / plot) * end;
  return (
    <div
      class="plot"
      ref={host}
      onPointerLeave={() => setPointer(undefined)}
      onPointerMove={(event) =>
        setPointer(event.clientX - event.currentTarget.getBoundingClientRect().left)
      }
    >
      <svg role="img" aria-label={name} width={width} height={height + head}>
        {ticks(top, rise).map((value) => (
          <>
            <line class="grid" x1={LEFT} x2={LEFT + plot} y1={y(value)} y2={y(value)} />
            <text x={LEFT - 6} y={y(value) + 4} text-anchor="end">
              {value === 0 ? "0" : format(value)}
            </text>
          </>
        ))}
        {ticks(end, timeStep((end * 80) / Math.max(plot, 80), end)).map((at) => (
          <text x={x(at)} y={y(0) + 16} text-anchor="middle">
            {duration(at)}
          </text>
        ))}
        {[...lines].reverse().map((line) => (
          <polyline
            class={line.isDashed ? "dashed" : ""}
            style={{ stroke: line.colour }}
            points={line.points.map(([at, value]) => `${x(at)},${y(value)}`).join(" ")}
          />
        ))}
        {moments.map((moment) => {
          const [left, row] = [x(moment.at), labelled.indexOf(moment)];
          const isRight = left > LEFT + plot / 2;
          return (
            <g class={`moment ${moment.what}`}>
              <line x1={left} x2={left} y1={row < 0 ? head : 15 * row + 2} y2={y(0)} />
              {row >= 0 && (
                <text
                  x={left + (isRight ? -5 : 5)}
                  y={15 * row + 13}
                  text-anchor={isRight ? "end" : "start"}
                >
                  {momentText(moment)}
                </text>
              )}
            </g>
          );
        })}
        {now >= 0 && now <= end && (
          <line class="cursor" x1={pointer} x2={pointer} y1={head} y2={y(0)} />
        )}
      </svg>
      {now >= 0 && now <= end && (
        <Tip x={x(now)} y={head} width={width}>
          <b>{duration(now)}</b>
          {lines.map((line) => {
            const value = valueAt(line.points, now);
            return (
              value !== undefined && (
                <div>
                  <Swatch colour={line.colour} />
                  {line.name}: {format(Math.round(value))}
                </div>
              )
            );
          })}
        </Tip>
      )}
    </div>
  );
}

export function Swatch({ colour }: { colour: string }): VNode {
  return <span class="swatch" style={{ background: colour }} />;
}

export function HeatScale({ most }: { most: string }): VNode {
  const background = `linear-gradient(to right, ${[0, 0.25, 0.5, 0.75, 1].map(heat).join()})`;
  return (
    <span class="scale">
      0<span style={{ background }} />
      {most}
    </span>
  );
}
