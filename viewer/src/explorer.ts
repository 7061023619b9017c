/** The open and the recent runs, with their caches. */

import type { Query, Run, State, Stored } from "./api";
import { button, type Child, div, h, showDialog } from "./dom";
import { size } from "./format";
import { t } from "./words";

type Act = (name: string, query?: Query) => void;

export function askForRange(run: Run, act: Act): void {
  const [from, to] = ["From (s)", "To (s)"].map((name) =>
    h("input", { type: "number", step: "any", min: "0", placeholder: t(name) }),
  );
  const ns = (key: string, input?: HTMLInputElement) =>
    input?.value ? { [key]: Math.round(input.valueAsNumber * 1e9) } : {};
  const onsubmit = () => act("load", { run: run.id, ...ns("from", from), ...ns("to", to) });
  showDialog(
    t("Time range"),
    h(
      "form",
      { className: "bar", method: "dialog", onsubmit },
      from,
      to,
      h("button", { className: "primary" }, t("Load")),
    ),
  );
}

function entry(
  run: Stored,
  isCurrent: boolean,
  open: () => void,
  ...actions: Child[]
): HTMLElement {
  return div(
    isCurrent ? "run current" : "run",
    h("button", { className: "link", title: run.path, onclick: open }, run.name),
    div("faint", size(run.bytes), run.cached > 0 && ` · ${t("cache")} ${size(run.cached)}`),
    div("bar", ...actions),
  );
}

export function explorer(
  state: State,
  current: Run | undefined,
  choose: (run: Run) => void,
  act: Act,
): Child[] {
  const action = (text: string, name: string, query: Query) =>
    button(t(text), () => act(name, query), "link");
  return [
    h("h2", {}, t("Open")),
    ...state.runs.map((run) =>
      entry(
        run,
        run === current,
        () => choose(run),
        run.state === "loading" && h("progress", { value: run.progress }),
        run.state !== "none" && button(t("Time range"), () => askForRange(run, act), "link"),
        run.cached > 0 && action("Clear cache", "uncache", { run: run.id }),
        action("Close", "close", { run: run.id }),
      ),
    ),
    state.recent.length > 0 && h("h2", {}, t("Recent")),
    ...state.recent.map((run) =>
      entry(
        run,
        false,
        () => act("reopen", { path: run.path }),
        action("Remove", "forget", { path: run.path }),
      ),
    ),
  ];
}
