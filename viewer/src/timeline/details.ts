/** The panel below the timeline: an event, or the totals of an area. */

import { get, type Query, type Total, type TraceEvent, url } from "../api";
import { button, type Child, div, h, meter, table } from "../dom";
import { count, time } from "../format";
import { t } from "../words";

function chart({
  name,
  unit,
  cores,
  values,
}: NonNullable<TraceEvent["counters"]>[number]): HTMLElement {
  const most = Math.max(...values.map((value) => value ?? 0));
  const bars = values.map((value, i) => {
    const bar = h("span", { title: `${cores[i]}: ${count(value)} ${unit}` });
    bar.style.height = `${(100 * (value ?? 0)) / (most || 1)}%`;
    return bar;
  });
  return h(
    "figure",
    { className: "chart" },
    h("figcaption", {}, name),
    div("", ...bars),
    h("small", { className: "faint" }, `≤ ${count(most)} ${unit}`),
  );
}

export function eventDetails(
  event: TraceEvent,
  show: (id: number) => void,
  ...actions: Child[]
): HTMLElement {
  const isTimed = event.state === "done" && event.value === null;
  const facts: [string, Child][] = [
    [t("Kind"), event.kind],
    [t("State"), event.state !== "done" && h("span", { className: "alarm" }, event.state)],
    [t("Where"), event.where],
    [t("Start"), time(event.start, 1)],
    [t("Duration"), isTimed && time(event.duration, 1)],
    [t("CPU time"), event.cpu !== null && time(event.cpu, 1)],
    [t("Bytes"), event.bytes !== null && count(event.bytes)],
    [t("Value"), event.value !== null && count(event.value)],
    ...event.linked.map((other): [string, Child] => [
      t("Linked"),
      button(other.name, () => show(other.id), "link"),
    ]),
    ...event.args,
  ];
  return h(
    "section",
    {},
    div(
      "bar",
      h("h3", { title: event.name }, event.name),
      button(t("Show on timeline"), () => show(event.id)),
      ...actions,
    ),
    h(
      "dl",
      { className: "facts" },
      ...facts
        .filter(([, value]) => value)
        .map(([name, value]) => div("", h("dt", {}, name), h("dd", {}, value))),
    ),
    div("charts", ...(event.counters ?? []).map(chart)),
  );
}

export async function areaDetails(
  query: Query,
  span: number,
  show: (id: number) => void,
): Promise<HTMLElement> {
  const { events, rows } = await get<{ events: number; rows: Total[] }>("area", query);
  const chosen = new Set(rows.filter((row) => row.kernel).map((row) => row.label));
  const tick = (row: Total) => {
    const onchange = () => chosen.delete(row.label) || chosen.add(row.label);
    return (
      row.kernel && h("input", { type: "checkbox", checked: true, ariaLabel: row.name, onchange })
    );
  };
  const save = () =>
    h("a", {
      href: url("kernels.csv", { ...query, labels: [...chosen].join() }),
      download: "kernels.csv",
    }).click();
  return h(
    "section",
    {},
    div(
      "bar",
      h("h3", {}, `${count(events)} ${t("events")}, ${time(span)}`),
      chosen.size > 0 && button(t("Export kernels as CSV"), save),
    ),
    table<Total>(
      [
        ["", tick],
        [t("Name"), (row) => row.name, "text wide"],
        [t("Count"), (row) => count(row.count)],
        [t("Total"), (row) => time(row.time)],
        [t("Average"), (row) => time(Math.round(row.time / row.count))],
        ["", (row) => meter(row.time / (rows[0]?.time ?? 1))],
        ["", (row) => button(t("Longest"), () => show(row.longest), "link")],
      ],
      rows,
    ),
  );
}
