/** Loading a trace, or a part of it. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Run } from "../api/state";
import type { Tracks } from "../api/trace";
import { go, NO_PLACE, view } from "../state/view";
import { act, labelOf, workspace } from "../state/workspace";
import { Dialog } from "../widgets/controls";
import { Notice } from "../widgets/layout";
import { t } from "../words";

/** A part opens as a run of its own, so Back and other tabs still have the whole. */
async function load(run: Run, from = 0, to?: number): Promise<void> {
  const find = () =>
    workspace.runs.find(
      (one) => one.path === run.path && one.from === from && one.to === (to ?? null),
    );
  if (find()?.state !== "ready") await act("part", { run: run.id, from, to });
  if (run.state === "loading" && find()?.id !== run.id) await act("cancel", { run: run.id });
  go({ ...NO_PLACE, run: find()?.id, tab: view.tab === "Summary" ? "Summary" : "Timeline" });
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
    return load(run, from, to);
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
            labelOf({ path: run.path }),
            seconds(whole),
          )
        : t(
            "Only a part of {0} is loaded: {1} to {2} of {3}.",
            labelOf({ path: run.path }),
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
