/** One or two panes that move together, and what is selected in them. */

import { get, type Run, type TraceEvent, type Tracks } from "../api";
import { button, div, fill, toast } from "../dom";
import { recallNumber, remember } from "../settings";
import { t } from "../words";
import { areaDetails, eventDetails } from "./details";
import { type Area, Pane, type View } from "./pane";

interface Picked {
  pane: Pane;
  event: TraceEvent;
}

export class Timeline {
  readonly view: View = { from: 0, to: 1, highlight: "" };
  readonly panes: Pane[];
  readonly main: Pane;
  readonly details = div("details");
  private picked?: Picked;
  private pinned?: Picked;

  constructor(runs: [Run, Tracks][]) {
    this.panes = runs.map(([run, tracks]) => new Pane(run, tracks, this.view));
    this.main = this.panes[0] as Pane;
    if (this.panes[1]) this.panes[1].shift = recallNumber("shift") ?? 0;
    this.move(recallNumber("from") ?? 0, recallNumber("to") ?? this.duration);
    const id = recallNumber("event");
    this.select(this.main, null);
    if (id !== undefined)
      void get<TraceEvent>("event", { run: this.main.run.id, id }).then((event) => {
        this.select(this.main, event);
        this.main.reveal(event);
      });
  }

  private get duration(): number {
    return Math.max(1, ...this.panes.map((pane) => pane.data.duration));
  }

  /** Some of the trace always stays in view. */
  move(from: number, to: number): void {
    const span = Math.round(Math.min(Math.max(to - from, 10), 2 * this.duration + 10));
    this.view.from = Math.round(Math.min(Math.max(from, -0.9 * span), this.duration - 0.1 * span));
    this.view.to = this.view.from + span;
    remember({ from: this.view.from, to: this.view.to });
    this.update();
  }

  update(): void {
    for (const pane of this.panes) pane.update();
  }

  reset(): void {
    this.move(0, this.duration);
  }

  /** `anchor` is the share of the width that stays where it is. */
  zoom(factor: number, anchor: number): void {
    const { from, to } = this.view;
    const span = Math.max(10, Math.min((to - from) * factor, 2 * this.duration));
    const start = from + anchor * (to - from - span);
    this.move(start, start + span);
  }

  pan(share: number): void {
    const { from, to } = this.view;
    this.move(from + share * (to - from), to + share * (to - from));
  }

  select(pane: Pane, event: TraceEvent | null): void {
    for (const other of this.panes) other.area = other.selected = undefined;
    this.picked = event ? { pane, event } : undefined;
    for (const one of [this.pinned, this.picked]) if (one) one.pane.selected = one.event;
    remember({ event: pane === this.main ? event?.id : undefined });
    const shown = [
      this.pinned,
      this.picked?.event === this.pinned?.event ? undefined : this.picked,
    ];
    fill(
      this.details,
      ...shown.map((one) => one && this.describe(one)),
      !this.pinned &&
        !event &&
        div("faint", t("Click an event for its details, or drag over an area for its totals.")),
    );
    this.update();
  }

  /** Selects it, and moves the view unless it can be seen well already. */
  show(pane: Pane, event: TraceEvent, always = false): void {
    const span = this.view.to - this.view.from;
    const isSeen =
      event.start >= pane.from &&
      event.start + event.duration <= pane.to &&
      event.duration > span / 100;
    const margin = Math.max(event.duration, 100);
    if (always || !isSeen)
      this.move(
        event.start - pane.shift - margin,
        event.start - pane.shift + event.duration + margin,
      );
    this.select(pane, event);
    pane.reveal(event);
  }

  focus(): void {
    const pane = this.panes.find((one) => one.area);
    if (pane?.area) this.move(pane.area.from - pane.shift, pane.area.to - pane.shift);
    else if (this.picked) this.show(this.picked.pane, this.picked.event, true);
  }

  /** Without an area, everything. */
  async total(pane: Pane, area?: Area): Promise<void> {
    this.select(pane, null);
    pane.area = area;
    const [from, to] = area
      ? [Math.round(area.from), Math.round(area.to)]
      : [0, pane.data.duration];
    const lanes = area && {
      lanes: pane
        .lanesIn(area.top, area.bottom)
        .map((lane) => lane.key)
        .join(),
    };
    fill(
      this.details,
      await areaDetails({ run: pane.run.id, from, to, ...lanes }, to - from, (id) =>
        this.showNumber(pane, id),
      ),
    );
  }

  /** On the pinned and the selected event if they are of different runs, or else on the selected one's like. */
  async align(): Promise<void> {
    const [own, other] = [this.picked, this.panes.find((pane) => pane !== this.picked?.pane)];
    if (!own || !other) return toast(t("Select a kernel first."));
    const event =
      this.pinned?.pane === other
        ? this.pinned.event
        : await get<TraceEvent | null>("counterpart", {
            run: own.pane.run.id,
            other: other.run.id,
            id: own.event.id,
          });
    if (!event) return toast(t("The other run has no event of this name."));
    const lower = this.panes[1] as Pane;
    lower.shift = (event.start - own.event.start) * (other === lower ? 1 : -1);
    remember({ shift: lower.shift });
    this.pinned = own;
    own.pane.reveal(own.event);
    this.show(other, event);
  }

  private async showNumber(pane: Pane, id: number): Promise<void> {
    this.show(pane, await get<TraceEvent>("event", { run: pane.run.id, id }), true);
  }

  private describe(one: Picked): HTMLElement {
    const isPinned = one === this.pinned;
    const pin = button(t(isPinned ? "Unpin" : "Pin"), () => {
      this.pinned = isPinned ? undefined : one;
      this.select(this.picked?.pane ?? this.main, this.picked?.event ?? null);
    });
    const where =
      this.panes.length > 1 ? `${one.pane.run.name} / ${one.event.where}` : one.event.where;
    return eventDetails({ ...one.event, where }, (id) => this.showNumber(one.pane, id), pin);
  }
}
