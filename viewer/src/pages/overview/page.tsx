/** The first page: the verdict and what it rests on. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Overview } from "../../api/evidence";
import { report } from "../../api/offline";
import type { Run } from "../../api/state";
import type { Summary } from "../../api/trace";
import { useOverview, useTrace } from "../../api/use_answer";
import { baseName, count, duration } from "../../format";
import { parseSet, sizeOf } from "../../rank_set";
import { settings } from "../../state/settings";
import { act, labelOf } from "../../state/workspace";
import { Link } from "../../widgets/controls";
import { Answered, Section, Warnings } from "../../widgets/layout";
import { Sentence, Sentences } from "../../widgets/links";
import { t } from "../../words";
import { Findings, PartOfTrace } from "../summary";
import { CauseStack } from "./cause_stack";
import { RankMap } from "./rank_map";
import { Steps } from "./steps";
import { WaitGraph } from "./wait_graph";

const VICTIMS_IN_VERDICT = 3;

/** Green is only for a job that is known to have ended well. */
function toneOf({ outcome, state, confidence, slow }: Overview): string {
  if (outcome !== "ok") return "bad";
  if (slow) return "doubtful";
  return state === "running" || confidence === "unknown" ? "open" : "good";
}

export function SnapshotButton({ run }: { run: Run }): VNode | null {
  const [isBusy, setBusy] = useState(false);
  const take = () => {
    setBusy(true);
    return act("snapshot", { run: run.id }).finally(() => setBusy(false));
  };
  return report ? null : (
    <button
      disabled={isBusy}
      onClick={take}
      title={t("As sonde stacks does. Each rank pauses for a moment.")}
    >
      {t("Take stacks now")}
    </button>
  );
}

export function snapshotText({ snapshot, job }: Overview): string {
  if (!snapshot) return "";
  const taken = t(
    "Stacks were last taken {0} into the job, which has records up to {1}.",
    duration(snapshot.at),
    duration(job.duration),
  );
  return snapshot.outlived
    ? `${taken} ${t("It has gone on since, so they no longer show where it is.")}`
    : taken;
}

function jobFacts(run: Run, { job, ranks, state }: Overview): string {
  const hosts = ranks.hosts.filter(Boolean);
  const clock = (ms: number) =>
    new Date(ms).toLocaleString(settings.language === "zh" ? "zh-CN" : "en-GB", {
      dateStyle: "medium",
      timeStyle: "medium",
    });
  return [
    labelOf(run),
    job.program && baseName(job.program),
    ranks.rank.length > 1 && t("{0} ranks", count(ranks.rank.length)),
    hosts.length > 1 ? t("{0} hosts", count(hosts.length)) : hosts[0],
    job.started_ms && clock(job.started_ms),
    job.duration > 0 &&
      (state === "running" ? t("{0} so far", duration(job.duration)) : duration(job.duration)),
  ]
    .filter(Boolean)
    .join(" · ");
}

function ProfileLink({ ranks, all }: { ranks: string | null; all: number }): VNode {
  const compared = ranks && sizeOf(parseSet(ranks)) < all ? ranks : undefined;
  const to = {
    tab: "Flame graph",
    ranks: compared,
    against: compared && "others",
    heap: undefined,
    focus: undefined,
  };
  return (
    <Link to={to} class="chip">
      {compared ? t("Profile against its peers") : t("Flame graph")}
    </Link>
  );
}

function Verdict({ run, data }: { run: Run; data: Overview }): VNode {
  const told = [...data.summary, ...data.victims.slice(0, VICTIMS_IN_VERDICT), ...data.remarks];
  return (
    <div class={`card ${toneOf(data)}`}>
      <div class="bar">
        <h1>{data.title}</h1>
        {data.state === "running" && !report && <span class="badge live">{t("live")}</span>}
        <span class="faint grow about">{jobFacts(run, data)}</span>
        {data.state === "running" && <SnapshotButton run={run} />}
      </div>
      {told.map((statement, i) => (
        <p class={i < data.summary.length ? "cause" : ""}>
          <Sentence statement={statement} />
        </p>
      ))}
      {data.advice.map((statement) => (
        <p class="advice">
          <b>{t("Next:")}</b> <Sentence statement={statement} />
        </p>
      ))}
      {data.slow && data.profiled && (
        <p>
          <ProfileLink ranks={data.slow.ranks} all={data.ranks.rank.length} />
        </p>
      )}
    </div>
  );
}

function Parts({ run, data }: { run: Run; data: Overview }): VNode {
  const summary = useTrace<Summary>("summary", run, run.state === "ready" ? {} : null).data;
  const evidence = [...data.victims.slice(VICTIMS_IN_VERDICT), ...data.context];
  const isLarge = data.ranks.rank.length > 2048;
  return (
    <>
      <Verdict run={run} data={data} />
      <Warnings all={data.warnings} />
      {data.state === "running" && data.snapshot && <p class="faint note">{snapshotText(data)}</p>}
      {isLarge && <RankMap ranks={data.ranks} />}
      <div class="tiles">
        <div>
          {data.ranks.rank.length > 1 && !isLarge && <RankMap ranks={data.ranks} />}
          {data.stack && <CauseStack run={run} process={data.stack} />}
          {summary && summary.findings.length > 0 && (
            <>
              <Findings summary={summary} title={t("In the trace")} />
              <PartOfTrace run={run} />
            </>
          )}
          {evidence.length > 0 && (
            <Section title={t("More evidence")}>
              <Sentences all={evidence} />
            </Section>
          )}
        </div>
        <div>
          {data.waits.groups.length > 0 && <WaitGraph {...data.waits} />}
          {data.job.duration > 0 && <Steps data={data} />}
        </div>
      </div>
    </>
  );
}

export function OverviewPage({ run }: { run: Run }): VNode {
  return (
    <div class="page">
      <Answered answer={useOverview(run)}>{(data) => <Parts run={run} data={data} />}</Answered>
    </div>
  );
}
