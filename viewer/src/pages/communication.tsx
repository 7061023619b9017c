/** Who sent what to whom, who waited, and what is still pending. */

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Call, Communication } from "../api/evidence";
import type { Run } from "../api/state";
import { useEvidence } from "../api/use_answer";
import { count, duration, size } from "../format";
import { parseSet, setText } from "../rank_set";
import { numbersIn } from "../state/view";
import { Answered, type Column, Empty, Meter, Section, Table, Warnings } from "../widgets/layout";
import { RankLink, SourceLink } from "../widgets/links";
import { t, tIfKnown } from "../words";
import { MatrixSection } from "./matrix";

type Report = Communication["report"];

function callColumns(rows: Call[]): Column<Call>[] {
  return [
    ["", (row) => <Meter share={row.total_ns / (rows[0]?.total_ns ?? 1)} />],
    [t("Total"), (row) => duration(row.total_ns)],
    [t("Time waiting"), (row) => duration(row.wait_ns)],
    [t("Count"), (row) => count(row.calls)],
    [t("Bytes"), (row) => size(row.bytes)],
  ];
}

/** One row for the ranks that are in the same call. The rare ones come first. */
function joined(calls: Report["pending"]): (Report["pending"][number] & { ranks: string })[] {
  const alike = new Map<string, Report["pending"]>();
  for (const one of calls) {
    const key = JSON.stringify([one.call, one.waits_for, one.peer, one.tag, one.file, one.line]);
    alike
      .set(key, alike.get(key) ?? [])
      .get(key)
      ?.push(one);
  }
  return [...alike.values()]
    .sort((a, b) => a.length - b.length)
    .flatMap((all) => (all[0] ? { ...all[0], ranks: setText(all.map(({ rank }) => rank)) } : []));
}

function Pending({ rows }: { rows: Report["pending"] }): VNode {
  const awaited = (set: string | null) =>
    set && (parseSet(set).length > 0 ? <RankLink ranks={set} /> : set);
  return (
    <Section title={t("Calls that had not returned")}>
      <Table
        rows={useMemo(() => joined(rows), [rows])}
        first={10}
        columns={[
          [t("Ranks"), (row) => <RankLink ranks={row.ranks} />, "text"],
          [t("Call"), (row) => row.call, "text"],
          [t("Waits for"), (row) => awaited(row.waits_for), "text"],
          [t("Peer"), (row) => row.peer !== null && <RankLink ranks={row.peer} />, "text"],
          [t("Tag"), (row) => row.tag],
          [
            t("Where"),
            (row) => (
              <>
                {row.function} <SourceLink place={row} />
              </>
            ),
            "text wide",
          ],
        ]}
      />
    </Section>
  );
}

function Groups({ rows }: { rows: Report["groups"] }): VNode {
  const columns = Object.keys(rows[0] ?? {}).map((key): Column<Report["groups"][number]> => [
    tIfKnown(key.replace(/_/g, " ").replace(/^./, (first) => first.toUpperCase())),
    (row) =>
      key === "ranks" && parseSet(String(row[key])).length > 0 ? (
        <RankLink ranks={String(row[key])} />
      ) : (
        row[key]
      ),
    "text",
  ]);
  return (
    <Section title={t("Collectives of each group")}>
      <Table rows={rows} columns={columns} />
    </Section>
  );
}

function Tables({ matrix, report }: Communication): VNode {
  return (
    <>
      <Warnings all={report.warnings} />
      {report.pending.length > 0 && <Pending rows={report.pending} />}
      {matrix.cells.length > 0 || matrix.span < matrix.size ? (
        <MatrixSection matrix={matrix} />
      ) : (
        <Section title={t("Messages between ranks")}>
          <p class="faint">
            {t(
              "No message from one rank to another is on record. Collectives are not in the matrix.",
            )}
          </p>
        </Section>
      )}
      {report.groups.length > 0 && <Groups rows={report.groups} />}
      {report.sites.length > 0 && (
        <Section
          title={t("Calls by place")}
          tools={<span class="faint">{t("sums over all ranks")}</span>}
        >
          <Table<Report["sites"][number]>
            rows={report.sites}
            first={20}
            columns={[
              [t("Call"), (row) => row.name, "text"],
              [
                t("Where"),
                (row) => (
                  <>
                    <SourceLink place={row} /> {row.function}
                  </>
                ),
                "text wide",
              ],
              [t("Ranks"), (row) => <RankLink ranks={row.ranks} />, "text"],
              ...callColumns(report.sites),
            ]}
          />
        </Section>
      )}
    </>
  );
}

export function CommunicationPage({ run }: { run: Run }): VNode {
  const [sender, receiver, span] = numbersIn("square");
  return (
    <div class="page">
      <Answered
        answer={useEvidence<Communication | null>(
          "communication",
          run,
          {},
          { sender, receiver, span },
        )}
      >
        {(data) =>
          data ? (
            <Tables {...data} />
          ) : (
            <Empty>
              {t(
                "No communication is on record. sonde run records MPI, NCCL, RCCL, HCCL and PyTorch's collectives.",
              )}
            </Empty>
          )
        }
      </Answered>
    </div>
  );
}
