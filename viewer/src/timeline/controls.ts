/** The timeline's toolbar, mouse and keys. */

import { get, type Run, type TraceEvent, type Tracks } from "../api";
import { button, choice, div, h } from "../dom";
import { count } from "../format";
import { recall, remember, saveSettings, settings } from "../settings";
import { t } from "../words";
import type { Pane } from "./pane";
import { Timeline } from "./timeline";

const MODES = ["Select", "Zoom", "Pan", "Duration"] as const;
const CURSORS = { Select: "default", Zoom: "zoom-in", Pan: "grab", Duration: "col-resize" };
type Mode = (typeof MODES)[number];

export const KEYS = [
  ["W, S", "Zoom in, zoom out"],
  ["A, D", "Left, right"],
  ["Wheel", "Zoom; with Shift, scroll"],
  ["1, 2, 3, 4", "Select, zoom, pan, duration"],
  ["F", "Zoom to the selection"],
  ["0", "Reset"],
  ["/", "Search (regular expression)"],
  ["Enter, Shift+Enter", "Next, previous match"],
  ["Ctrl+A", "Select everything"],
  ["Esc", "Clear the selection"],
  ["?", "This list"],
] as const;

export class Controls {
  readonly element: HTMLElement;
  private readonly timeline: Timeline;
  private mode: Mode = "Select";
  private anchor = 0.5;
  private readonly modeButtons = MODES.map((mode) => button(t(mode), () => this.setMode(mode)));
  private readonly pattern = h("input", {
    type: "search",
    size: 26,
    placeholder: t("Search (regular expression)"),
  });
  private readonly found = h("span", { className: "faint", role: "status" });
  private readonly highlight = button(t("Highlight all"), () => this.toggleHighlight());
  private searched = "";

  constructor(
    runs: [Run, Tracks][],
    others: Run[],
    private readonly refresh: () => void,
  ) {
    this.timeline = new Timeline(runs);
    const { panes, details } = this.timeline;
    this.element = div(
      "timeline",
      this.toolbar(others),
      ...panes.map((pane) => pane.element),
      details,
    );
    for (const pane of panes) this.watch(pane);
    this.pattern.onkeydown = (event) =>
      void (event.key === "Enter" && this.search(event.shiftKey ? -1 : 1));
    this.setMode("Select");
    const wanted = recall("find");
    remember({ find: undefined });
    if (wanted === null) return;
    this.pattern.value = wanted;
    void this.search(1);
  }

  /** False if the key means nothing here. */
  press(event: KeyboardEvent): boolean {
    const timeline = this.timeline;
    const actions: Record<string, () => unknown> = {
      w: () => timeline.zoom(0.8, this.anchor),
      s: () => timeline.zoom(1.25, this.anchor),
      a: () => timeline.pan(-0.1),
      d: () => timeline.pan(0.1),
      f: () => timeline.focus(),
      0: () => timeline.reset(),
      "/": () => this.pattern.select(),
      "ctrl a": () => timeline.total(timeline.main),
      escape: () => timeline.select(timeline.main, null),
      ...Object.fromEntries(MODES.map((mode, i) => [i + 1, () => this.setMode(mode)])),
    };
    const action =
      actions[(event.ctrlKey || event.metaKey ? "ctrl " : "") + event.key.toLowerCase()];
    action?.();
    return action !== undefined;
  }

  private toolbar(others: Run[]): HTMLElement {
    const change = (changes: Partial<typeof settings>) =>
      saveSettings(changes).finally(this.refresh);
    const compare = (id: string) => {
      remember({ vs: id || undefined, shift: undefined });
      this.refresh();
    };
    const step = (sign: string, name: string, by: number) =>
      h("button", { ariaLabel: t(name), title: t(name), onclick: () => this.search(by) }, sign);
    const runs = others.map((run): [string, string] => [
      String(run.id),
      `${t("Compare with")} ${run.name}`,
    ]);
    return div(
      "bar",
      div("group", ...this.modeButtons),
      button(t("Reset"), () => this.timeline.reset()),
      div("group", this.pattern, step("‹", "Previous", -1), step("›", "Next", 1), this.highlight),
      this.found,
      div("grow"),
      runs.length > 0 &&
        choice(t("Compare with"), [["", t("No comparison")], ...runs], recall("vs") ?? "", compare),
      this.timeline.panes.length > 1 && button(t("Align"), () => this.timeline.align()),
      choice(
        t("Unit"),
        [
          ["auto", t("Auto units")],
          ["s", "s"],
          ["ms", "ms"],
          ["µs", "µs"],
          ["ns", "ns"],
        ],
        settings.unit,
        (unit) => change({ unit }),
      ),
      choice(
        t("Row height"),
        [
          ["14", t("Small")],
          ["20", t("Medium")],
          ["32", t("Large")],
        ],
        settings.rowHeight,
        (rowHeight) => change({ rowHeight }),
      ),
      h(
        "button",
        {
          ariaLabel: t("Full screen"),
          title: t("Full screen"),
          onclick: () =>
            document.fullscreenElement
              ? document.exitFullscreen()
              : this.element.closest("main")?.requestFullscreen(),
        },
        "⤢",
      ),
    );
  }

  private setMode(mode: Mode): void {
    this.mode = mode;
    for (const [i, item] of this.modeButtons.entries())
      item.ariaPressed = String(MODES[i] === mode);
    for (const pane of this.timeline.panes) pane.canvas.style.cursor = CURSORS[mode];
  }

  private toggleHighlight(): void {
    const isOn = this.highlight.ariaPressed !== "true";
    this.highlight.ariaPressed = String(isOn);
    this.timeline.view.highlight = isOn ? this.pattern.value : "";
    this.timeline.update();
  }

  private async search(step: number): Promise<void> {
    const [pane, pattern] = [this.timeline.main, this.pattern.value];
    const id = pattern === this.searched ? (pane.selected?.id ?? -1) : -1;
    const result = await get<{ count: number; position: number; event: TraceEvent | null }>(
      "search",
      { run: pane.run.id, pattern, step, id },
    );
    this.searched = pattern;
    this.found.textContent = result.event
      ? `${count(result.position)} / ${count(result.count)}`
      : t("No match");
    if (this.highlight.ariaPressed === "true") this.timeline.view.highlight = pattern;
    if (result.event) this.timeline.show(pane, result.event);
    this.timeline.update();
  }

  private watch(pane: Pane): void {
    const { canvas } = pane;
    let start: { x: number; y: number; time: number; top: number; isDrag: boolean } | undefined;
    canvas.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        const lines = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
        if (event.shiftKey) pane.scroll += (event.deltaY || event.deltaX) * lines;
        else if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
          this.timeline.pan((event.deltaX * lines) / canvas.clientWidth);
        else
          this.timeline.zoom(1.002 ** (event.deltaY * lines), event.offsetX / canvas.clientWidth);
      },
      { passive: false },
    );
    canvas.onpointerdown = ({ offsetX: x, offsetY: y, pointerId }) => {
      canvas.setPointerCapture(pointerId);
      start = { x, y, time: pane.timeAt(x), top: pane.scroll + y, isDrag: false };
    };
    canvas.onpointermove = ({ offsetX: x, offsetY: y }) => {
      this.anchor = x / canvas.clientWidth;
      if (!start) return pane.hover(x, y);
      start.isDrag ||= Math.hypot(x - start.x, y - start.y) > 3;
      if (start.isDrag) this.drag(pane, start, x, y);
    };
    canvas.onpointerup = async ({ offsetX: x, offsetY: y }) => {
      const [wasDown, wasDrag, area] = [start !== undefined, start?.isDrag, pane.area];
      start = undefined;
      if (wasDown && !wasDrag) return this.timeline.select(pane, await pane.pick(x, y));
      if (!wasDrag || !area) return;
      if (this.mode === "Select") return this.timeline.total(pane, area);
      if (this.mode !== "Zoom") return;
      pane.area = undefined;
      this.timeline.move(area.from - pane.shift, area.to - pane.shift);
    };
  }

  private drag(pane: Pane, start: { time: number; top: number }, x: number, y: number): void {
    const [now, top] = [pane.timeAt(x), pane.scroll + y];
    if (this.mode === "Pan") {
      pane.scroll += start.top - top;
      return this.timeline.pan((start.time - now) / (pane.to - pane.from));
    }
    const rows =
      this.mode === "Select"
        ? { top: Math.min(start.top, top), bottom: Math.max(start.top, top) }
        : { top: 0, bottom: pane.scroll + 1e4 };
    pane.area = { from: Math.min(start.time, now), to: Math.max(start.time, now), ...rows };
    pane.update();
  }
}
