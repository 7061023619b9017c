/** Who sent what to whom, who waited, and what is still pending. */

import type { VNode } from "preact";
import type { Call, Communication } from "../api/evidence";
import type { Run } from "../api/state";
import { useEvidence } from "../api/use_answer";
import { count, duration, size } from "../format";
import { parseSet } from "../rank_set";
import { numbersIn } from "../state/view";
import { Answered, type Column, Empty, Meter, Section, Table, Warnings } from "../widgets/layout";
import { RankLink, SourceLink } from "../widgets/links";
import { t, tIfKnown } from "../words";
import { MatrixSection } from "./matrix";

function callColumns(rows: Call[]): Column<Call>[] {
  return [
    ["", (row) => <Meter share={row.total_ns / (rows[0]?.total_ns ?? 1)} />],
    [t("Total"), (row) => duration(row.total_ns)],
    [t("Waited"), (row) => duration(row.wait_ns)],
    [t("Count"), (row) => count(row.calls)],
    [t("Bytes"), (row) => size(row.bytes)],
  ];
}

function Pending({ rows }: { rows: Communication["pending"] }): VNode {
  const awaited = (set: string | null) =>
    set && (parseSet(set).length > 0 ? <RankLink ranks={set} /> : set);
  return (
    <Section title={t("Calls that had not returned")}>
      <Table
        rows={rows}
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

function Groups({ rows }: { rows: Communication["groups"] }): VNode {
  const columns = Object.keys(rows[0] ?? {}).map((key): Column<Communication["groups"][number]> => [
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

function Tables({ matrix, ...report }: Communication): VNode {
  return (
    <>
      <Warnings all={report.warnings} />
      {report.pending.length > 0 && <Pending rows={report.pending} />}
      {report.more_pending > 0 && (
        <p class="faint">{t("{0} more are left out.", count(report.more_pending))}</p>
      )}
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
          tools={
            <span class="faint">
              {t("sums over all ranks, of the time until each call returned")}
            </span>
          }
        >
          <Table<Communication["sites"][number]>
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
