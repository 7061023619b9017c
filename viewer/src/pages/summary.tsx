/** Where a trace's time went. Its rows and findings lead to their place on the timeline. */

import type { VNode } from "preact";
import { report } from "../api/offline";
import type { Run } from "../api/state";
import type { Example, Summary, Timed, Tracks } from "../api/trace";
import { useTrace } from "../api/use_answer";
import { count, size, time } from "../format";
import type { Changes } from "../state/view";
import { PartNotice } from "../timeline/loading";
import { Link } from "../widgets/controls";
import { Answered, type Column, Meter, Section, Table, Warnings } from "../widgets/layout";
import { t } from "../words";

const LONGEST_PATTERN = 500;

function toExample(example: Example): Changes {
  const fresh = {
    tab: "Timeline",
    pane: undefined,
    area: undefined,
    lanes: undefined,
    only: undefined,
    rows: undefined,
  };
  if ("name" in example) {
    const literal = example.name.slice(0, LONGEST_PATTERN).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return {
      ...fresh,
      find: `^${literal}${example.name.length > LONGEST_PATTERN ? "" : "$"}`,
      event: "first",
    };
  }
  const { at_ns: at, duration_ns: length, event } = example;
  return {
    ...fresh,
    from: Math.round(at - length / 4),
    to: Math.round(at + length * 1.25),
    event: event ?? undefined,
  };
}

function Jump({ example }: { example: Example }): VNode | null {
  if (report) return null;
  return (
    <Link to={toExample(example)} title={t("Show on timeline")}>
      {t("Show")}
    </Link>
  );
}

export function Findings({
  summary: { findings, examples },
  title,
}: {
  summary: Summary;
  title: string;
}): VNode {
  return (
    <Section title={title}>
      <ul>
        {findings.map((text, i) => {
          const example = examples[i];
          return (
            <li>
              {text}{" "}
              {example && !report && (
                <Link to={toExample(example)} class="chip">
                  {t("Show on timeline")}
                </Link>
              )}
            </li>
          );
        })}
      </ul>
    </Section>
  );
}

function Rows<Row>({
  title,
  rows,
  columns,
}: {
  title: string;
  rows: Row[];
  columns: Column<Row>[];
}): VNode | null {
  return rows.length > 0 ? (
    <Section title={title}>
      <Table rows={rows} columns={columns} first={20} />
    </Section>
  ) : null;
}

function Totals({
  title,
  rows,
  more = [],
}: {
  title: string;
  rows: Timed[];
  more?: Column<Timed>[];
}): VNode {
  return (
    <Rows
      title={title}
      rows={rows}
      columns={[
        [t("Name"), (row) => row.name, "text wide"],
        ["", (row) => <Meter share={row.total_ns / (rows[0]?.total_ns ?? 1)} />],
        [t("Total"), (row) => time(row.total_ns)],
        [t("Count"), (row) => count(row.calls)],
        [t("Average"), (row) => time(row.avg_ns)],
        [t("Median"), (row) => time(row.p50_ns)],
        ["p99", (row) => time(row.p99_ns)],
        ...more,
        ["", (row) => <Jump example={{ name: row.name }} />],
      ]}
    />
  );
}

function DeviceTables({ summary }: { summary: Summary }): VNode {
  return (
    <>
      <Rows
        title={t("Devices")}
        rows={summary.devices}
        columns={[
          [t("Name"), (row) => row.name, "text wide"],
          ["", (row) => <Meter share={row.busy_ns / row.span_ns} />],
          [t("Busy"), (row) => time(row.busy_ns)],
          [t("Idle"), (row) => time(row.idle_ns)],
          [t("Compute"), (row) => time(row.compute_ns)],
          [t("Communication"), (row) => time(row.communication_ns)],
          [t("Overlap"), (row) => time(row.overlap_ns)],
        ]}
      />
      <Rows
        title={t("Steps")}
        rows={summary.steps}
        columns={[
          [
            t("Step"),
            (row) => <span class={row.stands_out ? "alarm" : ""}>{row.step}</span>,
            "text",
          ],
          [
            t("Waited for"),
            (row) => row.straggler !== null && t("rank {0}", row.straggler),
            "text wide",
          ],
          [t("Duration"), (row) => time(row.duration_ns)],
          [t("Compute"), (row) => time(row.compute_ns)],
          [t("Communication"), (row) => time(row.communication_ns)],
          [t("Idle"), (row) => time(row.idle_ns)],
          ["", (row) => <Jump example={row} />],
        ]}
      />
      <Rows
        title={t("Longest idle gaps")}
        rows={summary.gaps}
        columns={[
          [t("The host was in"), (row) => row.host, "text wide"],
          [t("Where"), (row) => row.device, "text"],
          [t("Start"), (row) => time(row.at_ns)],
          [t("Duration"), (row) => time(row.duration_ns)],
          ["", (row) => <Jump example={row} />],
        ]}
      />
    </>
  );
}

function CollectiveTables({ summary }: { summary: Summary }): VNode {
  return (
    <>
      <Rows
        title={t("Ranks in collectives")}
        rows={summary.members}
        columns={[
          [t("Name"), (row) => row.name, "text"],
          [t("Before its worst delay"), (row) => row.activity, "text wide"],
          [t("Time waiting"), (row) => time(row.waiting_ns)],
          [t("Came last"), (row) => count(row.late)],
          [t("Delayed the others"), (row) => time(row.delay_ns)],
        ]}
      />
      <Rows
        title={t("Collectives")}
        rows={summary.collectives}
        columns={[
          [t("Name"), (row) => row.type, "text wide"],
          [t("Bytes"), (row) => size(row.bytes)],
          [t("Count"), (row) => count(row.calls)],
          [t("Total"), (row) => time(row.total_ns)],
          [t("Time waiting"), (row) => time(row.waiting_ns)],
          ["GB/s", (row) => row.gb_per_s?.toFixed(2) ?? "–"],
        ]}
      />
    </>
  );
}

function Tables({ summary }: { summary: Summary }): VNode {
  return (
    <>
      <Warnings all={summary.warnings} />
      {summary.findings.length > 0 && <Findings summary={summary} title={t("Findings")} />}
      <DeviceTables summary={summary} />
      <CollectiveTables summary={summary} />
      <Totals
        title={t("Kernels")}
        rows={summary.kernels}
        more={[[t("Longest"), (row) => time(row.max_ns)]]}
      />
      <Rows
        title={t("Device time by operator")}
        rows={summary.operators}
        columns={[
          [t("Name"), (row) => [row.name, row.shapes].filter(Boolean).join(" "), "text wide"],
          [t("Total"), (row) => time(row.device_ns)],
          [t("Count"), (row) => count(row.calls)],
          ["", (row) => <Jump example={{ name: row.name }} />],
        ]}
      />
      <Totals
        title={t("Runtime API")}
        rows={summary.apis}
        more={[[t("CPU time"), (row) => time(row.cpu_ns)]]}
      />
      <Totals
        title={t("Copies")}
        rows={summary.copies}
        more={[
          [t("Bytes"), (row) => size(row.bytes)],
          ["GB/s", (row) => row.gb_per_s?.toFixed(2) ?? "–"],
        ]}
      />
      <Totals title={t("Ranges")} rows={summary.ranges} />
    </>
  );
}

export function PartOfTrace({ run }: { run: Run }): VNode | null {
  const tracks = useTrace<Tracks>("tracks", run, report ? null : {}).data;
  return tracks ? <PartNotice run={run} tracks={tracks} /> : null;
}

export function SummaryPage({ run }: { run: Run }): VNode {
  return (
    <div class="page">
      <PartOfTrace run={run} />
      <Answered answer={useTrace<Summary>("summary", run)}>
        {(summary) => <Tables summary={summary} />}
      </Answered>
    </div>
  );
}
