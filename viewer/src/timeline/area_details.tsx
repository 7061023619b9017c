/** The totals of an area, and the export of its kernels. */

import type { VNode } from "preact";
import { type Query, url } from "../api/client";
import type { Total, Totals, TraceEvent } from "../api/trace";
import { useTrace } from "../api/use_answer";
import { count, time } from "../format";
import { adjust, go, view } from "../state/view";
import { labelOf } from "../state/workspace";
import { has, parseSet, type Ranges } from "../rank_set";
import { Answered, Meter, Table } from "../widgets/layout";
import { t } from "../words";
import { ask, showing, shownLanes } from "./actions";
import { isFiltered, type Side, type Stretch } from "./side";

/** The view has "all" or "none", and then the labels that are the exceptions. */
function ticks(): { isAll: boolean; exceptions: string[] } {
  const [base, ...exceptions] = (view.ticks ?? "all").split(",");
  return { isAll: base !== "none", exceptions };
}

function toggle({ label }: Total): void {
  const { isAll, exceptions } = ticks();
  const others = exceptions.filter((other) => other !== String(label));
  adjust({
    ticks: [
      isAll ? "all" : "none",
      ...others,
      ...(others.length === exceptions.length ? [label] : []),
    ].join(),
  });
}

function download(query: Query): void {
  const { isAll, exceptions } = ticks();
  const href = url("kernels.csv", { ...query, [isAll ? "except" : "labels"]: exceptions.join() });
  Object.assign(document.createElement("a"), { href, download: "kernels.csv" }).click();
}

/** The area was selected before the filter was set. */
function hasHiddenLanes(side: Side): boolean {
  const [chosen, shown] = [view.lanes?.replace(/\.\d+/g, ""), shownLanes(side)].map((list) =>
    parseSet(list ?? ""),
  ) as [Ranges, Ranges];
  return side.data.tracks.some((_, track) => has(chosen, track) && !has(shown, track));
}

interface AreaProps {
  sides: Side[];
  side: Side;
  stretch: Stretch;
}

function TotalsTable({
  sides,
  side,
  stretch: [from, to],
  totals: { events, kernels, names, rows },
}: AreaProps & { totals: Totals }): VNode {
  const { isAll, exceptions } = ticks();
  const isException = (row: Total) => exceptions.includes(String(row.label));
  const excepted = rows.filter(isException).reduce((sum, row) => sum + row.count, 0);
  const chosen = isAll ? kernels - excepted : excepted;
  const showLongest = async (id: number) =>
    go(showing(sides, side, await ask<TraceEvent>(side, "event", { id }), true));
  const all = kernels > 0 && (
    <input
      type="checkbox"
      aria-label={t("All kernels")}
      title={t("All kernels")}
      checked={chosen === kernels}
      indeterminate={chosen > 0 && chosen < kernels}
      onChange={() => adjust({ ticks: chosen === kernels ? "none" : undefined })}
    />
  );
  return (
    <>
      <div class="bar">
        <h3>
          {sides.length > 1 && `${labelOf(side.run)}: `}
          {t("{0} events", count(events))}, {time(to - from)}
        </h3>
        {isFiltered() && (
          <span class={hasHiddenLanes(side) ? "alarm" : "faint"}>
            {hasHiddenLanes(side)
              ? t("also in rows that the filter hides")
              : t("in the rows shown")}
          </span>
        )}
        {names > rows.length && (
          <span class="faint">
            {t(
              "The table has the first {0} of {1} names; the counts and the export have all.",
              count(rows.length),
              count(names),
            )}
          </span>
        )}
        {kernels > 0 && (
          <button
            disabled={chosen === 0}
            onClick={() =>
              download({
                run: side.run.id,
                revision: side.run.trace_revision,
                from,
                to,
                lanes: view.lanes ?? shownLanes(side),
              })
            }
          >
            {t("Export kernels as CSV")} ({count(chosen)})
          </button>
        )}
      </div>
      <Table
        rows={rows}
        first={100}
        columns={[
          [
            all,
            (row) =>
              row.kernel && (
                <input
                  type="checkbox"
                  aria-label={row.name}
                  checked={isAll !== isException(row)}
                  onChange={() => toggle(row)}
                />
              ),
          ],
          [t("Name"), (row) => row.name, "text wide"],
          [
            t("Count"),
            (row) => (
              <>
                {row.unfinished > 0 && (
                  <span class="alarm">{t("{0} unfinished", count(row.unfinished))} · </span>
                )}
                {count(row.count)}
              </>
            ),
          ],
          [t("Total"), (row) => time(row.time)],
          [t("Average"), (row) => time(Math.round(row.time / row.count))],
          ["", (row) => <Meter share={row.time / (rows[0]?.time ?? 1)} />],
          [
            "",
            (row) => (
              <button class="link" onClick={() => showLongest(row.longest)}>
                {t("Longest")}
              </button>
            ),
          ],
        ]}
      />
    </>
  );
}

export function AreaDetails(props: AreaProps): VNode {
  const [from, to] = props.stretch;
  const answer = useTrace<Totals>("area", props.side.run, {
    from,
    to,
    lanes: view.lanes ?? shownLanes(props.side),
  });
  return (
    <section>
      <Answered answer={answer}>{(totals) => <TotalsTable {...props} totals={totals} />}</Answered>
    </section>
  );
}
