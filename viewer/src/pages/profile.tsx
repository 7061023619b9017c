/** The flame graph of some ranks, alone or against their peers or another run. */

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Run } from "../api/state";
import { useEvidence } from "../api/use_answer";
import { amountText, differenceColour, FlameGraph, titleOf } from "../flame/graph";
import { type Call, callsOf, differences, type FlameData } from "../flame/tree";
import { go, numberIn, view } from "../state/view";
import { labelOf, runOf, workspace } from "../state/workspace";
import { Swatch } from "../widgets/chart";
import { Choice, Field, Switch } from "../widgets/controls";
import { Answered, Empty, Notice, Section, Table } from "../widgets/layout";
import { SourceLink } from "../widgets/links";
import { t } from "../words";

/** The graph has only its own calls, so what the other profile does instead is seen only here. */
function Differences({
  data,
  calls,
  others,
  name,
}: {
  data: FlameData;
  calls: Call[];
  others: Call[];
  name: string;
}): VNode {
  const rows = useMemo(() => differences(calls, others), [calls, others]);
  return (
    <Section
      title={t("Largest differences")}
      tools={<span class="faint">{t("of each function itself, for each rank")}</span>}
    >
      {rows.length === 0 ? (
        <p class="faint">{t("No function differs by 1% of the whole.")}</p>
      ) : (
        <Table
          rows={rows}
          first={6}
          columns={[
            [
              t("Function"),
              ({ call }) => (
                <>
                  {call.name} {calls.includes(call) && <SourceLink place={call} />}
                </>
              ),
              "text wide",
            ],
            [t("Here"), (row) => amountText(data, row.here)],
            [name, (row) => amountText(data, row.there)],
            [
              t("Difference"),
              ({ here, there }) => (
                <span class={here > there ? "alarm" : ""}>
                  {here > there ? "+" : "−"}
                  {amountText(data, Math.abs(here - there))}
                </span>
              ),
            ],
          ]}
        />
      )}
    </Section>
  );
}

function Graph({
  data,
  compared,
  name,
}: {
  data: FlameData;
  compared?: FlameData | null;
  name: string;
}): VNode {
  const calls = useMemo(() => callsOf(data), [data]);
  const others = useMemo(() => (compared ? callsOf(compared) : undefined), [compared]);
  if (calls.length === 1) return <Empty>{t("The profile has no samples yet.")}</Empty>;
  return (
    <>
      {compared === null && <Notice>{t("{0} has no such profile to compare with.", name)}</Notice>}
      {compared && compared.measure !== data.measure && (
        <Notice>
          {t("One run has wall-clock time and the other CPU time, so waits look like differences.")}
        </Notice>
      )}
      {others && <Differences data={data} calls={calls} others={others} name={name} />}
      <div class="bar legend">
        <strong>{titleOf(data)}</strong>
        {others && (
          <span>
            <Swatch colour={differenceColour(1, 0, 1)} />
            {t("more than in {0}", name)}
          </span>
        )}
        {others && (
          <span>
            <Swatch colour={differenceColour(0, 1, 1)} />
            {t("less")}
          </span>
        )}
      </div>
      <FlameGraph
        data={data}
        calls={calls}
        others={others}
        alsoShow={({ file, line }) => (file ? { file, line } : {})}
      />
    </>
  );
}

export function ProfilePage({ run }: { run: Run }): VNode {
  const ranks = view.ranks?.replaceAll("，", ",").trim() || undefined;
  const query = { ranks, memory: view.heap && 1 };
  const baseline = runOf(numberIn("against"));
  const isAgainstPeers = view.against === "others";
  const own = useEvidence<FlameData | null>("flame", run, query);
  const compared = useEvidence<FlameData | null>(
    "flame",
    baseline ?? run,
    baseline ? query : isAgainstPeers && ranks ? { ...query, others: 1 } : null,
  );
  const runs = workspace.runs.filter((other) => other !== run && other.evidence);
  const absent = view.heap
    ? t("This run has no profile of memory. sonde run --profile-memory records one.")
    : t("This run has no profile of time. sonde run --profile records one.");
  return (
    <div class="page">
      <div class="bar tools">
        <Switch
          name={t("Profile")}
          value={view.heap ?? ""}
          options={[
            ["", t("Time")],
            ["1", t("Memory")],
          ]}
          onChange={(heap) => go({ heap, focus: undefined })}
        />
        <Field of="search" name={t("Search")} />
        <Field of="ranks" name={t("Ranks, as 0,8-15")} size={16} />
        <Choice
          name={t("Compare with")}
          value={baseline || isAgainstPeers ? (view.against ?? "") : ""}
          onChange={(against) => go({ against })}
          options={[
            ["", t("No comparison")],
            ["others", t("Against the other ranks")],
            ...runs.map((other): [string, string] => [
              String(other.id),
              t("Against {0}", labelOf(other)),
            ]),
          ]}
        />
        {view.focus && <button onClick={() => go({ focus: undefined })}>{t("Reset")}</button>}
      </div>
      {isAgainstPeers && !ranks && own.data && (
        <Notice>{t("Name the ranks to compare with the others.")}</Notice>
      )}
      {compared.error && own.data && <Notice>{compared.error}</Notice>}
      <Answered answer={own}>
        {(data) =>
          data ? (
            <Graph
              data={data}
              compared={compared.data}
              name={baseline ? labelOf(baseline) : t("the other ranks")}
            />
          ) : (
            <Empty>{absent}</Empty>
          )
        }
      </Answered>
    </div>
  );
}
