/** One event, below the timeline. */

import type { ComponentChildren, VNode } from "preact";
import type { Member, Placed, TraceEvent } from "../api/trace";
import { count, time } from "../format";
import { go } from "../state/view";
import { labelOf } from "../state/workspace";
import { Facts, Table } from "../widgets/layout";
import { t } from "../words";
import { eventKey, showing } from "./actions";
import type { Side } from "./side";

function Counter({
  name,
  unit,
  cores,
  values,
}: NonNullable<TraceEvent["counters"]>[number]): VNode {
  const most = Math.max(...values.map((value) => value ?? 0));
  return (
    <figure class="chart">
      <figcaption>{name}</figcaption>
      <div>
        {values.map((value, i) => (
          <span
            title={`${cores[i]}: ${count(value)} ${unit}`}
            style={{ height: `${(100 * (value ?? 0)) / (most || 1)}%` }}
          />
        ))}
      </div>
      <small class="faint">
        ≤ {count(most)} {unit}
      </small>
    </figure>
  );
}

/** Members leave together, so each has waited for as long as it stayed longer than the last to come. */
function Members({ all, show }: { all: Member[]; show: (event: Placed) => void }): VNode {
  const [last] = all;
  return (
    <Table
      rows={[...all].sort((a, b) => a.duration - b.duration)}
      first={16}
      columns={[
        [
          t("The same collective on"),
          (row) => (
            <button class="link" onClick={() => show(row)}>
              {row.who}
            </button>
          ),
          "text wide",
        ],
        [t("Duration"), (row) => time(row.duration)],
        [
          t("Time waiting"),
          (row) =>
            row === last ? <b>{t("came last")}</b> : time(row.duration - (last?.duration ?? 0)),
        ],
      ]}
    />
  );
}

interface EventProps {
  sides: Side[];
  side: Side;
  event: TraceEvent;
  members: Member[];
  isPinned: boolean;
}

export function EventDetails({ sides, side, event, members, isPinned }: EventProps): VNode {
  const show = (other: Placed) => go(showing(sides, side, other, true));
  const isTimed = event.state === "done" && event.value === null;
  const facts: [string, ComponentChildren][] = [
    [t("Kind"), event.kind],
    [t("State"), event.state !== "done" && <span class="alarm">{event.state}</span>],
    [t("Where"), sides.length > 1 ? `${labelOf(side.run)} / ${event.where}` : event.where],
    [t("Start"), time(event.start, 1)],
    [t("Duration"), isTimed && time(event.duration, 1)],
    [t("CPU time"), event.cpu !== null && time(event.cpu, 1)],
    [t("Bytes"), event.bytes !== null && count(event.bytes)],
    [t("Value"), event.value !== null && count(event.value)],
    ...event.linked.map((other): [string, VNode] => [
      t("Linked"),
      <button class="link" title={other.name} onClick={() => show(other)}>
        {other.name}
      </button>,
    ]),
    ...event.args,
  ];
  return (
    <section>
      <div class="bar">
        <h3 title={event.name}>{event.name}</h3>
        <button onClick={() => show(event)}>{t("Show on timeline")}</button>
        <button
          onClick={() =>
            go({
              pinned: isPinned ? undefined : `${side.index},${eventKey(event)}`,
              paired: undefined,
            })
          }
        >
          {isPinned ? t("Unpin") : t("Pin")}
        </button>
      </div>
      <div class="beside">
        {members.length > 0 && (
          <div>
            <Members all={members} show={show} />
          </div>
        )}
        <Facts all={facts} />
      </div>
      <div class="charts">
        {event.counters?.map((counter) => (
          <Counter {...counter} />
        ))}
      </div>
    </section>
  );
}
