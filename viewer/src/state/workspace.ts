/** The open runs and the recording, which the page keeps asking the server about. */

import { onTrouble, post, type Query, request, Unreachable } from "../api/client";
import { report } from "../api/offline";
import type { Run, State } from "../api/state";
import { changed } from "./changes";
import { markSaved, override, type Settings, takeStored } from "./settings";
import { go, NO_PLACE, numberIn, view } from "./view";

export let workspace: State = { runs: [], recent: [], recording: null };
export let connection: "starting" | "up" | "down" = "starting";

export function runOf(id: number | undefined): Run | undefined {
  return workspace.runs.find((run) => run.id === id);
}

/** Never another than the URL names, whose times and events would be taken for this one's. */
export function currentRun(): Run | undefined {
  return view.run === undefined ? workspace.runs[0] : runOf(numberIn("run"));
}

/** The shortest end of a path that no other open or recent run has. */
function nameOf(path: string): string {
  const others = [...workspace.runs, ...workspace.recent].filter((other) => other.path !== path);
  const parts = path.split("/");
  for (let count = 1; count < parts.length; count++) {
    const end = parts.slice(-count).join("/");
    if (!others.some((other) => other.path.endsWith(`/${end}`))) return end;
  }
  return path;
}

export function labelOf({ path, from = 0, to = null }: Pick<Run, "path"> & Partial<Run>): string {
  return from > 0 || to !== null
    ? `${nameOf(path)} (${from / 1e9}–${to === null ? "" : to / 1e9} s)`
    : nameOf(path);
}

/** Names of runs differ at either end, as dated ones do at the last. */
export function briefLabelOf(run: Run): string {
  const brief = (one: Run) => labelOf(one).replace(/^(.{7}).{2,}(.{14})$/su, "$1…$2");
  return workspace.runs.some((other) => other.id !== run.id && brief(other) === brief(run))
    ? labelOf(run)
    : brief(run);
}

let lastRecorded: Run | undefined;

/** A recording that has ended opens above the run before it, unless the user is reading elsewhere. */
function showRecording(before: State): void {
  const { recording } = workspace;
  const made = runOf(recording?.run ?? undefined);
  if (!made || !before.recording?.running) return;
  const earlier = runOf((currentRun() === made ? lastRecorded : currentRun())?.id);
  lastRecorded = made;
  if (view.tab !== "Record") return;
  const isTraced = recording?.outcome === "ok" && !recording.stopped && made.state !== "none";
  go({
    ...NO_PLACE,
    run: made.id,
    vs: earlier?.state === "ready" ? earlier.id : undefined,
    tab: isTraced ? "Timeline" : "Overview",
  });
}

function accept(next: State): void {
  if (connection === "up" && JSON.stringify(next) === JSON.stringify(workspace)) return;
  const before = workspace;
  [workspace, connection] = [next, "up"];
  if (next.settings) takeStored(next.settings);
  showRecording(before);
  changed();
}

let timer = 0;
let actions = 0;
const waiting: (() => void)[] = [];

async function poll(): Promise<void> {
  const followed = [currentRun()?.id, numberIn("vs"), numberIn("against")].filter(
    (id) => id !== undefined,
  );
  const seen = actions;
  try {
    const next = await request<State>(
      "state",
      connection === "starting" ? {} : { following: followed.join() },
    );
    // An action's answer is newer than this one.
    if (seen === actions) accept(next);
    for (const resume of waiting.splice(0)) resume();
  } catch {
    connection = "down";
    changed();
  }
  pollSoon();
}

export function pollSoon(delay?: number): void {
  const isBusy =
    workspace.recording?.running || workspace.runs.some((run) => run.state === "loading");
  clearTimeout(timer);
  if (!report && (!document.hidden || connection === "starting"))
    timer = setTimeout(poll, delay ?? (isBusy && connection === "up" ? 100 : 1000));
}

export async function act(name: string, query?: Query, body?: string): Promise<void> {
  const next = await post<State>(name, query, body);
  actions++;
  accept(next);
  pollSoon();
}

/** Only what has changed is sent, so that one tab does not undo another's. */
export async function changeSettings(changes: Partial<Settings>): Promise<void> {
  override(changes);
  if (report || workspace.settings_error) return;
  await act("settings", {}, JSON.stringify(changes));
  markSaved(changes);
}

export function connect(): void {
  if (report) {
    takeStored({ language: report.language, explorer: false });
    return accept({ ...workspace, runs: report.runs });
  }
  onTrouble((trouble) => {
    if (!(trouble instanceof Unreachable) || connection === "up") pollSoon(100);
    return new Promise((resume) => waiting.push(resume));
  });
  document.addEventListener("visibilitychange", () => pollSoon(0));
  void poll();
}
