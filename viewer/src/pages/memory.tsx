/** Resident memory over time, and who holds the heap. */

import type { VNode } from "preact";
import type { Memory, Moment, Series } from "../api/evidence";
import { report } from "../api/offline";
import type { Run } from "../api/state";
import { useEvidence, useOverview } from "../api/use_answer";
import { count, duration, size, whoText } from "../format";
import { view } from "../state/view";
import { Chart, type Line, Swatch } from "../widgets/chart";
import { Link } from "../widgets/controls";
import { Answered, Empty, Meter, Section, Table, Warnings } from "../widgets/layout";
import { RankLink, SourceLink } from "../widgets/links";
import { t } from "../words";

function growthText({ growth: { bytes, from, to }, peak }: Series): string {
  if (bytes < peak / 20 || to <= from) return "";
  return t(
    "+{0} from {1} to {2}, {3}/s",
    size(bytes),
    duration(from),
    duration(to),
    size((bytes * 1e9) / (to - from)),
  );
}

/** The limit is drawn only where it does not flatten the rest. */
function linesOf({ series, median, limit }: Memory, end: number): Line[] {
  const lines: Line[] = series.map((one, i) => ({
    name: whoText({ ...one, host: null }),
    points: one.points,
    colour: one.suspect && i === 0 ? "var(--suspect)" : `var(--series-${i})`,
  }));
  if (median.length > 0)
    lines.push({ name: t("median rank"), points: median, colour: "var(--text)", isDashed: true });
  if (limit !== null && series.some(({ peak }) => peak > limit / 3))
    lines.push({
      name: t("limit"),
      points: [
        [0, limit],
        [end, limit],
      ],
      colour: "var(--alarm)",
      isDashed: true,
    });
  return lines;
}

function Resident({ data, end, moments }: { data: Memory; end: number; moments: Moment[] }): VNode {
  const lines = linesOf(data, end);
  const notes = [
    data.processes > data.series.length &&
      t(
        "{0} of {1} processes: the suspects and the largest",
        data.series.length,
        count(data.processes),
      ),
    data.limit !== null && t("the processes of a node share a limit of {0}", size(data.limit)),
  ];
  return (
    <Section
      title={t("Resident memory")}
      tools={<span class="faint">{notes.filter(Boolean).join(" · ")}</span>}
    >
      <Chart
        name={t("Resident memory")}
        lines={lines}
        end={end}
        moments={moments}
        height={290}
        format={size}
        step={(least) => 2 ** Math.ceil(Math.log2(least))}
      />
      <div class="bar legend">
        {lines.slice(data.series.length).map(({ name, colour }) => (
          <span>
            <span class="dashes" style={{ borderColor: colour }} />
            {name}
          </span>
        ))}
      </div>
      <Table
        rows={data.series}
        columns={[
          [
            t("Process"),
            (row) => (
              <>
                <Swatch colour={lines[data.series.indexOf(row)]?.colour ?? ""} />
                {row.rank === null ? (
                  whoText(row)
                ) : (
                  <RankLink ranks={row.rank}>{whoText(row)}</RankLink>
                )}{" "}
                {row.suspect && <span class="badge">{t("Suspect")}</span>}
              </>
            ),
            "text wide",
          ],
          [t("Last growth"), growthText],
          [t("Peak memory"), (row) => size(row.peak)],
          [t("Last seen"), (row) => size(row.points.at(-1)?.[1] ?? null)],
        ]}
      />
    </Section>
  );
}

function Holders({ heap: { rows, doubts } }: { heap: NonNullable<Memory["heap"]> }): VNode {
  return (
    <Section
      title={t("Who held it at the peak")}
      tools={<Link to={{ tab: "Flame graph", heap: 1, focus: undefined }}>{t("Flame graph")}</Link>}
    >
      <Warnings all={doubts} />
      <Table
        rows={rows}
        first={15}
        columns={[
          [
            t("Where"),
            (row) =>
              row.function ? (
                <>
                  <SourceLink place={row} /> {row.function}
                </>
              ) : (
                t("no line of the job's own")
              ),
            "text wide",
          ],
          ["", (row) => <Meter share={row.bytes / (rows[0]?.bytes ?? 1)} />],
          [t("Total"), (row) => size(row.bytes)],
          [t("Most on one rank"), (row) => size(row.highest)],
          ["", (row) => row.highest_rank !== null && <RankLink ranks={row.highest_rank} />],
        ]}
      />
    </Section>
  );
}

export function MemoryPage({ run }: { run: Run }): VNode {
  const overview = useOverview(run).data;
  return (
    <div class="page">
      <Answered
        answer={useEvidence<Memory | null>("memory", run, {
          rank: report ? undefined : view.whose,
        })}
      >
        {(data) => (
          <>
            {data?.series.length ? (
              <Resident
                data={data}
                end={overview?.job.duration ?? 0}
                moments={overview?.steps.moments ?? []}
              />
            ) : (
              <Empty>
                {t("Memory was not sampled in this run. sonde run does that by itself.")}
              </Empty>
            )}
            {data?.heap ? (
              <Holders heap={data.heap} />
            ) : (
              <p class="faint note">
                {t("sonde run --profile-memory also shows which lines hold the memory.")}
              </p>
            )}
          </>
        )}
      </Answered>
    </div>
  );
}
