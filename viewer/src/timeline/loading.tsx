/** Loading a trace, or a part of it. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Query } from "../api/client";
import type { Run } from "../api/state";
import type { Tracks } from "../api/trace";
import { adjust } from "../state/view";
import { act, currentRun, labelOf } from "../state/workspace";
import { Dialog } from "../widgets/controls";
import { Notice } from "../widgets/layout";
import { t } from "../words";
import { NO_SELECTION } from "./actions";

/** A part numbers its tracks and events anew. */
function load(run: Run, range: Query = {}): Promise<void> {
  if (run === currentRun())
    adjust({
      ...NO_SELECTION,
      from: undefined,
      to: undefined,
      pinned: undefined,
      folded: undefined,
    });
  return act("load", { run: run.id, ...range });
}

export function RangeButton({
  run,
  name,
  class: style,
}: {
  run: Run;
  name: string;
  class?: string;
}): VNode {
  const [isAsking, setAsking] = useState(false);
  const submit = (event: Event) => {
    event.preventDefault();
    const fields = [...(event.currentTarget as HTMLFormElement).querySelectorAll("input")];
    const [from, to] = fields.map(({ value }) =>
      value ? Math.round(Number(value) * 1e9) : undefined,
    );
    setAsking(false);
    return load(run, { from, to });
  };
  const field = (label: string) => (
    <input type="number" step="any" min="0" placeholder={label} aria-label={label} />
  );
  return (
    <>
      <button class={style} onClick={() => setAsking(true)}>
        {name}
      </button>
      {isAsking && (
        <Dialog title={t("Time range")} onClose={() => setAsking(false)}>
          <form class="bar" onSubmit={submit}>
            {field(t("From (s)"))}
            {field(t("To (s)"))}
            <button class="primary">{t("Load")}</button>
          </form>
        </Dialog>
      )}
    </>
  );
}

export function Unloaded({ run }: { run: Run }): VNode {
  if (run.state === "loading") {
    return (
      <div class="page">
        <div class="bar">
          {t("Loading {0}", labelOf(run))}
          <progress value={run.progress} />
          <button onClick={() => act("cancel", { run: run.id })}>{t("Cancel")}</button>
        </div>
      </div>
    );
  }
  return (
    <div class="page">
      <p class={run.error ? "alarm" : ""}>{run.error || t("Loading was cancelled.")}</p>
      <RangeButton run={run} name={t("Load")} />
    </div>
  );
}

export function PartNotice({
  run,
  tracks: { from, duration, whole },
}: {
  run: Run;
  tracks: Tracks;
}): VNode | null {
  if (duration === whole) return null;
  const seconds = (ns: number) => `${Number((ns / 1e9).toPrecision(7))} s`;
  return (
    <Notice>
      {duration === 0
        ? t(
            "The range that was loaded is past the end of {0}, which lasts {1}.",
            labelOf(run),
            seconds(whole),
          )
        : t(
            "Only a part of {0} is loaded: {1} to {2} of {3}.",
            labelOf(run),
            seconds(from),
            seconds(from + duration),
            seconds(whole),
          )}{" "}
      <button class="link" onClick={() => load(run)}>
        {t("Load all of it")}
      </button>
    </Notice>
  );
}
