/** Drawing on a pane's canvases. */

import { count, roundStep, time } from "../format";
import { hash } from "../hash";
import { contextOf, isDark } from "../widgets/canvas";

/** The numbers that each span has in a lane. */
export const STRIDE = 6;
const MATCH = 1;
const NOT_DONE = 2;
const HUES = [214, 158, 32, 268, 188, 346, 96, 48, 236, 14, 300, 132];

export interface Span {
  start: number;
  duration: number;
  label: number;
  count: number;
  flags: number;
  amount: number;
}

export function spanAt(lane: number[], index: number): Span {
  const [start = 0, duration = 0, label = 0, count = 0, flags = 0, amount = 0] = lane.slice(
    index,
    index + STRIDE,
  );
  return { start, duration, label, count, flags, amount };
}

export class Painter {
  readonly width: number;
  readonly height: number;
  private readonly context: CanvasRenderingContext2D;
  private readonly style: CSSStyleDeclaration;
  private readonly colours = new Map<string, string>();
  private readonly isDark = isDark();

  constructor(
    canvas: HTMLCanvasElement,
    private readonly from: number,
    private readonly to: number,
  ) {
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    this.style = getComputedStyle(canvas);
    this.context = contextOf(canvas, this.width, this.height);
  }

  /** Kept near the canvas, which draws huge shapes badly. */
  x(ns: number): number {
    return Math.max(-1e5, Math.min(1e5, ((ns - this.from) / (this.to - this.from)) * this.width));
  }

  private use(name: string): CanvasRenderingContext2D {
    this.context.fillStyle = this.context.strokeStyle = this.style.getPropertyValue(`--${name}`);
    return this.context;
  }

  private colour(name: string): string {
    if (!this.colours.has(name)) {
      const value = hash(name) % 251;
      const light = (this.isDark ? 36 : 70) + (value % 7);
      this.colours.set(
        name,
        `hsl(${HUES[value % HUES.length]} ${this.isDark ? 42 : 58}% ${light}%)`,
      );
    }
    return this.colours.get(name) as string;
  }

  private ticks(step: number): number[] {
    const first = Math.ceil(this.from / step);
    return Array.from(
      { length: Math.floor(this.to / step) - first + 1 },
      (_, i) => (first + i) * step,
    );
  }

  private get step(): number {
    return roundStep(Math.max(1, ((this.to - this.from) * 110) / Math.max(this.width, 110)));
  }

  box(name: string, left: number, top: number, width: number, height: number): void {
    this.use(name).fillRect(left, top, width, height);
  }

  grid(): void {
    this.context.globalAlpha = 0.5;
    for (const tick of this.ticks(this.step))
      this.box("line", Math.round(this.x(tick)), 0, 1, this.height);
    this.context.globalAlpha = 1;
  }

  /** The upper line has whole times, and the lower one what is added to them. */
  ruler(): void {
    const coarse = 10 ** Math.ceil(Math.log10(this.step * 4));
    for (const tick of [Math.floor(this.from / coarse) * coarse, ...this.ticks(coarse)]) {
      const left = Math.max(0, Math.round(this.x(tick)));
      if (left === 0 && this.x(tick + coarse) < 110) continue;
      if (left > 0) this.box("faint", left, 0, 1, 19);
      this.use("text").fillText(tick === 0 ? "0" : time(tick, coarse), left + 4, 11);
    }
    for (const tick of this.ticks(this.step)) {
      const rest = tick - Math.floor(tick / coarse) * coarse;
      this.box("line", Math.round(this.x(tick)), 19, 1, 19);
      this.use("faint").fillText(
        rest === 0 ? "+0" : `+${time(rest, this.step)}`,
        this.x(tick) + 4,
        29,
      );
    }
    this.box("line", 0, this.height - 1, this.width, 1);
  }

  lane(
    lane: number[],
    names: Record<number, string>,
    top: number,
    height: number,
    dims: boolean,
  ): void {
    const context = this.context;
    for (let i = 0; i < lane.length; i += STRIDE) {
      const span = spanAt(lane, i);
      const left = Math.max(
        -1,
        Math.min(this.x(span.start), span.start <= this.to ? this.width - 1 : Infinity),
      );
      const right = Math.min(this.width + 1, this.x(span.start + span.duration));
      if (right < 0) continue;
      const name = names[span.label] ?? "";
      const width = Math.max(right - left > 4 ? right - left - 1 : right - left, 1);
      const isDim = dims && !(span.flags & MATCH);
      context.globalAlpha = isDim ? 0.2 : 1;
      context.fillStyle = dims && !isDim ? "#f5a300" : this.colour(name);
      if (span.flags & NOT_DONE) this.use("alarm");
      context.fillRect(
        width > 2 ? left : Math.floor(left),
        top,
        width > 2 ? width : Math.ceil(width),
        height - 1,
      );
      if (width < 24) continue;
      const room = Math.floor((width - 8) / 6.6);
      const text = name.replace(/^void /, "");
      this.use(span.flags & NOT_DONE ? "back" : "text").fillText(
        text.length > room ? `${text.slice(0, room - 1)}…` : text,
        left + 4,
        top + height / 2,
        width - 6,
      );
    }
    context.globalAlpha = 1;
  }

  /** Each value holds until the next. */
  counter(lane: number[], top: number, height: number, end: number): void {
    const spans = Array.from({ length: lane.length / STRIDE }, (_, i) => spanAt(lane, i * STRIDE));
    const most = spans.reduce((value, span) => Math.max(value, span.amount), 0);
    const least = spans.reduce((value, span) => Math.min(value, span.amount), 0);
    for (const [index, span] of spans.entries()) {
      const left = this.x(span.start);
      const width = Math.max(1, this.x(spans[index + 1]?.start ?? end) - left);
      const filled = ((span.amount - least) / (most - least || 1)) * (height - 2);
      this.box("wash", left, top + height - filled, width, filled);
      this.box("accent", left, top + height - filled - 1, width, 1.5);
    }
    if (spans.length > 0) this.use("faint").fillText(count(most), 4, top + 10);
  }

  outline(start: number, end: number, top: number, height: number): void {
    const left = this.x(start);
    this.context.lineWidth = 2;
    this.use("text").strokeRect(left, top, Math.max(this.x(end) - left, 2), height - 1);
  }

  arrow(start: number, top: number, end: number, bottom: number, isStrong: boolean): void {
    const context = this.use(isStrong ? "text" : "faint");
    const [left, right] = [this.x(start), this.x(end)];
    const bend = Math.min(60, 12 + Math.abs(right - left) / 3);
    context.globalAlpha = isStrong ? 1 : 0.4;
    context.lineWidth = isStrong ? 1.5 : 1;
    context.stroke(
      new Path2D(
        `M${left} ${top}C${left + bend} ${top} ${right - bend} ${bottom} ${right - 4} ${bottom}`,
      ),
    );
    context.fill(new Path2D(`M${right} ${bottom}l-6 -3.5v7z`));
    context.globalAlpha = 1;
  }

  /** Joins the starts of one collective, each a time and a height. */
  thread(spots: [number, number][], isStrong: boolean): void {
    const context = this.use("text");
    const points = spots
      .map(([start, top]) => [this.x(start), top] as const)
      .sort((a, b) => a[1] - b[1]);
    if (points.length < 2) return;
    context.globalAlpha = isStrong ? 1 : 0.6;
    context.lineWidth = isStrong ? 1.5 : 1;
    context.setLineDash(isStrong ? [] : [2, 3]);
    context.stroke(new Path2D(`M${points.map((point) => point.join(" ")).join("L")}`));
    for (const [left, top] of points) context.fillRect(left - 2, top - 2, 4, 4);
    context.setLineDash([]);
    context.globalAlpha = 1;
  }

  area(from: number, to: number, top: number, bottom: number): void {
    const [left, right] = [this.x(from), this.x(to)];
    this.box("wash", left, top, right - left, bottom - top);
    for (const edge of [left, right]) this.box("accent", Math.round(edge), top, 1, bottom - top);
    const text = time(Math.round(to - from));
    const width = this.context.measureText(text).width + 12;
    const middle = (Math.max(left, 0) + Math.min(right, this.width)) / 2;
    this.box("accent", middle - width / 2, Math.max(top, 0), width, 17);
    this.use("back").fillText(text, middle - width / 2 + 6, Math.max(top, 0) + 9);
  }
}
