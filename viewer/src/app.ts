/** The page of `sonde view`: which run and which tab are shown. */

import { get, post, type Query, type Run, type State, type Tracks } from "./api";
import { button, type Child, choice, div, fill, h, showDialog, table, toast } from "./dom";
import { askForRange, explorer } from "./explorer";
import { logsPage } from "./pages/logs";
import { profilePage } from "./pages/profile";
import { recordPage } from "./pages/record";
import { stacksPage } from "./pages/stacks";
import { summaryPage } from "./pages/summary";
import { verdictPage } from "./pages/verdict";
import { loadSettings, recall, recallNumber, remember, saveSettings, settings } from "./settings";
import { Controls, KEYS } from "./timeline/controls";
import { t } from "./words";

const FRESH_VIEW = {
  from: undefined,
  to: undefined,
  event: undefined,
  vs: undefined,
  shift: undefined,
};
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const [header, aside, main] = [h("header", { className: "bar" }), h("aside"), h("main")];

let state: State = { runs: [], recent: [], recording: null };
let controls: Controls | undefined;
let shownKey = "";
let turn = 0;
let polling = 0;

function currentRun(): Run | undefined {
  return state.runs.find((run) => run.id === recallNumber("run")) ?? state.runs[0];
}

function tabs(): string[] {
  const run = currentRun();
  const traced = run && run.state !== "none" ? ["Timeline", "Summary"] : [];
  return [
    ...(run?.folder ? ["Verdict", ...traced, "Flame graph", "Stacks", "Logs"] : traced),
    ...(state.recording ? ["Record"] : []),
  ];
}

function currentTab(): string | undefined {
  return tabs().find((tab) => tab === recall("tab")) ?? tabs()[0];
}

function go(changes: Parameters<typeof remember>[0]): void {
  remember(changes);
  render(true);
}

async function act(name: string, query?: Query): Promise<void> {
  const next = await post(name, query);
  if (name === "load") remember(FRESH_VIEW);
  if (name === "reopen") remember({ ...FRESH_VIEW, run: next.runs.at(-1)?.id });
  if (name === "load") shownKey = "";
  accept(next);
}

/** A recording that has ended opens beside the run before it. */
function accept(next: State): void {
  const made = next.runs.find((run) => run.id === next.recording?.run);
  if (made && state.recording?.running) {
    const before = currentRun();
    const tab = next.recording?.status !== 0 || made.state === "none" ? "Verdict" : "Timeline";
    remember({
      ...FRESH_VIEW,
      run: made.id,
      vs: before?.state === "ready" ? before.id : undefined,
      tab,
    });
  }
  state = next;
  render(false);
  clearTimeout(polling);
  if (state.recording?.running || state.runs.some((run) => run.state === "loading")) {
    polling = setTimeout(async () => accept(await get<State>("state")), 100);
  }
}

function showKeys(): void {
  showDialog(
    t("Keys"),
    table(
      [
        ["", ([keys]) => t(keys), "text"],
        ["", ([, meaning]) => t(meaning), "text"],
      ],
      [...KEYS],
    ),
  );
}

function renderHeader(): void {
  const change = (changes: Partial<typeof settings>) =>
    saveSettings(changes).finally(() => render(true));
  fill(
    header,
    h(
      "button",
      { ariaLabel: t("Explorer"), onclick: () => change({ explorer: !settings.explorer }) },
      "☰",
    ),
    h("strong", {}, "sonde"),
    ...tabs().map((tab) =>
      h(
        "button",
        { role: "tab", ariaSelected: String(tab === currentTab()), onclick: () => go({ tab }) },
        t(tab),
      ),
    ),
    div("grow"),
    choice(
      t("Theme"),
      [
        ["system", t("System")],
        ["light", t("Light")],
        ["dark", t("Dark")],
      ],
      settings.theme,
      (theme) => change({ theme }),
    ),
    choice(
      t("Language"),
      [
        ["en", "English"],
        ["zh", "中文"],
      ],
      settings.language,
      (language) => change({ language }),
    ),
    h("button", { ariaLabel: t("Keys"), onclick: showKeys }, "?"),
  );
}

function unloaded(run: Run): Child[] {
  if (run.state !== "loading")
    return [
      h("p", {}, run.error || t("Loading was cancelled.")),
      button(t("Load"), () => askForRange(run, act)),
    ];
  return [
    div(
      "bar",
      `${t("Loading")} ${run.name}`,
      h("progress", { value: run.progress }),
      button(t("Cancel"), () => act("cancel", { run: run.id })),
    ),
  ];
}

async function timelineOf(run: Run): Promise<Controls> {
  const others = state.runs.filter((other) => other !== run && other.state === "ready");
  const runs = [run, ...others.filter((other) => other.id === recallNumber("vs"))];
  const loaded = await Promise.all(
    runs.map(async (one): Promise<[Run, Tracks]> => [one, await get("tracks", { run: one.id })]),
  );
  return new Controls(loaded, others, () => render(true));
}

async function content(run: Run | undefined, tab: string | undefined): Promise<Child[] | Controls> {
  if (tab === "Record" && state.recording) return recordPage(state.recording, act);
  if (!run) throw new Error(t("Nothing is open."));
  if (tab === "Verdict") return verdictPage(run);
  if (tab === "Flame graph") return profilePage(run);
  if (tab === "Stacks") return stacksPage(run);
  if (tab === "Logs") return logsPage(run);
  if (run.state !== "ready") return unloaded(run);
  return tab === "Summary"
    ? summaryPage(run, (view) => go({ ...view, tab: "Timeline" }))
    : timelineOf(run);
}

async function renderMain(run: Run | undefined, tab: string | undefined): Promise<void> {
  const own = ++turn;
  const made = await content(run, tab).catch((error: Error) => [
    h("p", { className: "faint" }, error.message),
  ]);
  if (own !== turn) return;
  controls = made instanceof Controls ? made : undefined;
  fill(main, made instanceof Controls ? made.element : div("page", ...made));
}

/** Polling must not rebuild what the user is working in, or a button that is being pressed. */
function render(always: boolean): void {
  const [run, tab] = [currentRun(), currentTab()];
  document.documentElement.classList.toggle(
    "dark",
    settings.theme === "dark" || (settings.theme === "system" && prefersDark.matches),
  );
  document.documentElement.lang = settings.language;
  document.title = run ? `${run.name} – sonde` : "sonde";
  aside.hidden = !settings.explorer;
  if (always || !aside.matches(":active"))
    fill(aside, ...explorer(state, run, (other) => go({ ...FRESH_VIEW, run: other.id }), act));
  const bar = main.querySelector("progress");
  if (bar && run) bar.value = run.progress;
  const log = main.querySelector("[role=log]");
  if (log) log.textContent = state.recording?.log ?? "";
  const key = JSON.stringify([
    run?.id,
    tab,
    state.runs.map((one) => [one.id, one.state]),
    state.recording?.running,
  ]);
  if (!always && key === shownKey) return;
  shownKey = key;
  renderHeader();
  void renderMain(run, tab);
}

async function start(): Promise<void> {
  addEventListener("unhandledrejection", (event) => toast((event.reason as Error).message));
  addEventListener("hashchange", () => location.reload());
  addEventListener("keydown", (event) => {
    if ((event.target as Element).closest("input, select, dialog")) return;
    if (event.key === "?") showKeys();
    else if (controls?.press(event)) event.preventDefault();
  });
  prefersDark.onchange = () => render(true);
  const [first] = await Promise.all([get<State>("state"), loadSettings()]);
  fill(document.body, header, aside, main);
  accept(first);
}

void start();
