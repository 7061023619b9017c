/** Runs the command that `sonde view` was given. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Recording } from "../api/state";
import { adjust, NO_PLACE } from "../state/view";
import { act } from "../state/workspace";
import { Link } from "../widgets/controls";
import { NumberedLines } from "../widgets/lines";
import { t } from "../words";

let chosen = { trace: true, profile: false };

/** A script's status may hide a crash. */
function statusText({ running, stopping, stopped, status, outcome }: Recording): string {
  if (running) return stopping ? t("Stopping all its processes…") : t("Running");
  if (status === null) return "";
  const text = stopped ? t("Stopped. Exit status: {0}", status) : t("Exit status: {0}", status);
  return outcome && outcome !== "ok" ? `${text} · ${t("Verdict: {0}", t(outcome))}` : text;
}

export function RecordPage({ recording }: { recording: Recording }): VNode {
  const { command, running, stopping, status, log } = recording;
  const [kinds, setKinds] = useState(chosen);
  const [isStarting, setStarting] = useState(false);
  const tick = (kind: keyof typeof kinds, name: string) => (
    <label>
      <input
        type="checkbox"
        checked={kinds[kind]}
        onChange={() => setKinds((chosen = { ...kinds, [kind]: !kinds[kind] }))}
      />{" "}
      {name}
    </label>
  );
  const start = () => {
    // This tab may be shown only for want of another, and the new run is about to bring others.
    adjust({ tab: "Record" });
    setStarting(true);
    return act("record", { trace: Number(kinds.trace), profile: Number(kinds.profile) }).finally(
      () => setStarting(false),
    );
  };
  const run = recording.run ?? recording.live_run;
  return (
    <div class="page column">
      <pre class="card open">
        {command
          .map((word) => (/^[\w./=:,-]+$/.test(word) ? word : JSON.stringify(word)))
          .join(" ")}
      </pre>
      <div class="bar tools">
        <button class="primary" disabled={running || isStarting} onClick={start}>
          {t("Run")}
        </button>
        <button disabled={!running || stopping} onClick={() => act("stop")}>
          {t("Stop")}
        </button>
        {tick("trace", t("Calls, kernels and copies"))}
        {tick("profile", t("CPU profile"))}
        <div class="grow" />
        <span
          role="status"
          class={status || (recording.outcome ?? "ok") !== "ok" ? "alarm" : "faint"}
        >
          {statusText(recording)}
        </span>
        {run !== null && (
          <Link to={{ ...NO_PLACE, run, tab: "Overview" }}>
            {running ? t("Follow this run") : t("See the verdict")}
          </Link>
        )}
      </div>
      <div role="log" class="output">
        <NumberedLines
          lines={log ? log.replace(/\n$/, "").split("\n") : []}
          first={1}
          marks={new Map()}
          target="end"
          name={String(recording.live_run)}
        />
      </div>
    </div>
  );
}
