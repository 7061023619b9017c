/** One run's tracks. It holds only what is on the screen, and asks for more as the view moves. */

import {
  get,
  type Placed,
  type Point,
  type Run,
  type Slices,
  type TraceEvent,
  type Tracks,
} from "../api";
import { div, fill, h } from "../dom";
import { count, time } from "../format";
import { settings } from "../settings";
import { t } from "../words";
import { Painter, spanAt, STRIDE } from "./paint";
import { ancestors, layOut, type Row } from "./rows";

export interface View {
  from: number;
  to: number;
  highlight: string;
}

export interface Area {
  from: number;
  to: number;
  top: number;
  bottom: number;
}

interface Lane {
  key: string;
  row: Row;
  top: number;
}

export class Pane {
  readonly canvas = h("canvas", { className: "events" });
  readonly element: HTMLElement;
  /** This run's time less the view's. */
  shift = 0;
  selected?: TraceEvent;
  area?: Area;

  private readonly ruler = h("canvas");
  private readonly rowHost = div("");
  private readonly names = div("names", this.rowHost);
  private readonly tip = h("div", { className: "tip", hidden: true });
  private readonly laneHeight = Number(settings.rowHeight);
  private readonly folded = new Set<string>();
  private rows: Row[] = [];
  private byTrack = new Map<number | undefined, Row>();
  private shown = {
    lanes: new Map<string, number[]>(),
    names: {} as Slices["names"],
    arrows: [] as Slices["arrows"],
  };
  private asked = "";
  private isAsking = false;
  private frame = 0;

  constructor(
    readonly run: Run,
    readonly data: Tracks,
    private readonly view: View,
  ) {
    const title = div(
      "title",
      h("strong", {}, run.name),
      div("faint", `${count(data.events)} ${t("events")}, ${time(data.duration)}`),
    );
    this.element = div("pane", title, this.ruler, this.names, this.canvas, this.tip);
    this.names.onscroll = () => this.listRows();
    this.canvas.onpointerleave = () => (this.tip.hidden = true);
    new ResizeObserver(() => this.listRows()).observe(this.names);
    this.arrange();
  }

  get from(): number {
    return this.view.from + this.shift;
  }
  get to(): number {
    return this.view.to + this.shift;
  }
  get scroll(): number {
    return this.names.scrollTop;
  }
  set scroll(top: number) {
    this.names.scrollTop = top;
  }

  timeAt(x: number): number {
    return this.from + (x / this.canvas.clientWidth) * (this.to - this.from);
  }

  /** Between two heights in the whole list of rows. */
  lanesIn(top: number, bottom: number): Lane[] {
    return this.rows
      .filter((row) => row.top <= bottom && row.top + row.height > top)
      .flatMap((row) =>
        Array.from({ length: row.lanes }, (_, depth) => ({
          key: `${row.track}.${depth}`,
          row,
          top: row.top + 2 + depth * this.laneHeight,
        })),
      )
      .filter((lane) => lane.top <= bottom && lane.top + this.heightOf(lane.row) > top);
  }

  async pick(x: number, y: number): Promise<TraceEvent | null> {
    const [lane] = this.lanesIn(this.scroll + y, this.scroll + y);
    const [from, to] = [Math.floor(this.timeAt(x - 3)), Math.ceil(this.timeAt(x + 3))];
    return lane ? get("pick", { run: this.run.id, lanes: lane.key, from, to }) : null;
  }

  hover(x: number, y: number): void {
    const [place] = this.lanesIn(this.scroll + y, this.scroll + y);
    const lane = (place && this.shown.lanes.get(place.key)) ?? [];
    let index = lane.length - STRIDE;
    while (index >= 0 && (lane[index] ?? 0) > this.timeAt(x + 1)) index -= STRIDE;
    const span = spanAt(lane, Math.max(index, 0));
    this.tip.hidden =
      index < 0 || (!place?.row.counter && span.start + span.duration < this.timeAt(x - 2));
    const amount = place?.row.counter ? count(span.amount) : time(span.amount);
    fill(
      this.tip,
      h("strong", {}, amount),
      " ",
      span.count > 1 && `${count(span.count)} ${t("events")}: `,
      this.shown.names[span.label],
    );
    this.tip.style.left = `${Math.min(this.canvas.offsetLeft + x + 12, this.element.clientWidth - 300)}px`;
    this.tip.style.top = `${this.canvas.offsetTop + y + 16}px`;
  }

  reveal(event: Placed): void {
    for (const key of ancestors(this.data, event.track)) this.folded.delete(key);
    this.arrange();
    const top = this.topOf(event) ?? 0;
    if (top < 0 || top > this.names.clientHeight - this.laneHeight)
      this.scroll += top - this.names.clientHeight / 2;
  }

  update(): void {
    this.element.ariaBusy = "true";
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.draw();
      void this.ask();
    });
  }

  private heightOf(row: Row): number {
    return this.laneHeight * (row.counter ? 2 : 1);
  }

  private topOf(point: Point): number | undefined {
    const row = this.byTrack.get(point.track);
    return (
      row && row.top + 2 + Math.min(point.depth, row.lanes - 1) * this.laneHeight - this.scroll
    );
  }

  private arrange(): void {
    this.rows = layOut(this.data, this.folded, this.laneHeight);
    this.byTrack = new Map(this.rows.map((row) => [row.track, row]));
    this.rowHost.style.height = `${this.rows.reduce((sum, row) => sum + row.height, 0)}px`;
    this.listRows();
  }

  private visibleRows(): Row[] {
    const [top, bottom] = [this.scroll, this.scroll + this.names.clientHeight];
    return this.rows.filter((row) => row.top < bottom && row.top + row.height > top);
  }

  private listRows(): void {
    const items = this.visibleRows().map((row) => {
      const item = h(
        "button",
        { className: row.track === undefined ? "row heading" : "row", title: row.name },
        row.name,
      );
      item.ariaExpanded = row.expanded === undefined ? null : String(row.expanded);
      Object.assign(item.style, {
        top: `${row.top}px`,
        height: `${row.height}px`,
        padding: `2px 0 0 ${6 + 10 * row.indent}px`,
      });
      item.onclick = () => {
        if (!this.folded.delete(row.key)) this.folded.add(row.key);
        this.arrange();
      };
      return item;
    });
    fill(this.rowHost, ...items);
    this.update();
  }

  /** One request at a time; the newest view is asked for when that one is answered. */
  private async ask(): Promise<void> {
    if (this.isAsking || !this.element.isConnected) return;
    const keys = this.lanesIn(this.scroll, this.scroll + this.names.clientHeight).map(
      (lane) => lane.key,
    );
    const query = {
      run: this.run.id,
      from: Math.floor(this.from),
      to: Math.ceil(this.to),
      width: this.canvas.clientWidth,
      lanes: keys.join(),
      pattern: this.view.highlight,
    };
    if (JSON.stringify(query) === this.asked) {
      this.element.ariaBusy = "false";
      return;
    }
    this.asked = JSON.stringify(query);
    this.isAsking = true;
    try {
      const { lanes, ...rest } = await get<Slices>("slices", query);
      this.shown = { lanes: new Map(keys.map((key, i) => [key, lanes[i] ?? []])), ...rest };
    } finally {
      this.isAsking = false;
      this.update();
    }
  }

  private draw(): void {
    new Painter(this.ruler, this.from, this.to).ruler();
    const painter = new Painter(this.canvas, this.from, this.to);
    painter.grid();
    for (const row of this.visibleRows()) {
      if (row.track === undefined)
        painter.box("panel", 0, row.top - this.scroll, painter.width, row.height);
      painter.box("line", 0, row.top - this.scroll, painter.width, 1);
    }
    for (const { key, row, top } of this.lanesIn(this.scroll, this.scroll + painter.height)) {
      const lane = this.shown.lanes.get(key) ?? [];
      if (row.counter)
        painter.counter(lane, top - this.scroll, this.heightOf(row), this.data.duration);
      else
        painter.lane(
          lane,
          this.shown.names,
          top - this.scroll,
          this.laneHeight,
          this.view.highlight !== "",
        );
    }
    for (const [call, work] of this.shown.arrows) this.drawArrow(painter, call, work, false);
    if (this.selected) this.drawSelected(painter, this.selected);
    if (this.area)
      painter.area(
        this.area.from,
        this.area.to,
        this.area.top - this.scroll,
        this.area.bottom - this.scroll,
      );
  }

  private drawArrow(painter: Painter, from: Point, to: Point, isStrong: boolean): void {
    const [top, bottom] = [this.topOf(from), this.topOf(to)];
    if (top === undefined || bottom === undefined || (!isStrong && from.start < this.from)) return;
    painter.arrow(
      from.start,
      top + this.laneHeight / 2,
      to.start,
      bottom + this.laneHeight / 2,
      isStrong,
    );
  }

  private drawSelected(painter: Painter, event: TraceEvent): void {
    const top = this.topOf(event);
    if (top !== undefined)
      painter.outline(event.start, event.start + event.duration, top, this.laneHeight);
    for (const other of event.linked) {
      const isCall = event.kind === "api" || (other.start > event.start && event.kind === "other");
      this.drawArrow(painter, isCall ? event : other, isCall ? other : event, true);
    }
  }
}
