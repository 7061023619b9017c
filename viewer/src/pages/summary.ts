import { get, type Run } from "../api";
import { button, type Child, type Column, div, h, meter, table } from "../dom";
import { count, size, time } from "../format";
import { t } from "../words";
import { list } from "./verdict";

type Times<Key extends string> = Record<`${Key}_ns`, number>;

interface Timed extends Times<"total" | "avg" | "p50" | "p99" | "max" | "cpu"> {
  name: string;
  calls: number;
  bytes: number | null;
  gb_per_s: number | null;
}
interface Device extends Times<"span" | "busy" | "idle" | "compute" | "communication" | "overlap"> {
  name: string;
}
interface Gap extends Times<"at" | "duration"> {
  device: string;
  host: string | null;
}

interface Summary extends Record<"kernels" | "apis" | "copies" | "ranges", Timed[]> {
  devices: Device[];
  gaps: Gap[];
  findings: string[];
  warnings: string[];
}

const MOST_ROWS = 200;

function section<Row>(title: string, columns: Column<Row>[], rows: Row[]): Child {
  const more = rows.length > MOST_ROWS ? ` (${MOST_ROWS} / ${count(rows.length)})` : "";
  return (
    rows.length > 0 &&
    div("", h("h2", {}, t(title) + more), table(columns, rows.slice(0, MOST_ROWS)))
  );
}

/** `show` goes to the timeline, with these changes to its view. */
export async function summaryPage(
  run: Run,
  show: (view: Record<string, string | number>) => void,
): Promise<Child[]> {
  const summary = await get<Summary>("summary", { run: run.id });
  const jump = (view: Record<string, string | number>) =>
    Object.assign(
      button("→", () => show(view), "link"),
      { ariaLabel: t("Show on timeline"), title: t("Show on timeline") },
    );
  const timed = (title: string, rows: Timed[], ...more: Column<Timed>[]) =>
    section<Timed>(
      title,
      [
        [t("Name"), (row) => row.name, "text wide"],
        ["", (row) => meter(row.total_ns / (rows[0]?.total_ns ?? 1))],
        [t("Total"), (row) => time(row.total_ns)],
        [t("Count"), (row) => count(row.calls)],
        [t("Average"), (row) => time(row.avg_ns)],
        [t("Median"), (row) => time(row.p50_ns)],
        ["p99", (row) => time(row.p99_ns)],
        ...more,
        [
          "",
          (row) =>
            jump({
              find: `^${row.name.slice(0, 500).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}${row.name.length > 500 ? "" : "$"}`,
            }),
        ],
      ],
      rows,
    );
  return [
    list("Findings", summary.findings),
    section<Device>(
      "Devices",
      [
        [t("Name"), (row) => row.name, "text wide"],
        ["", (row) => meter(row.busy_ns / row.span_ns)],
        [t("Busy"), (row) => time(row.busy_ns)],
        [t("Idle"), (row) => time(row.idle_ns)],
        [t("Compute"), (row) => time(row.compute_ns)],
        [t("Communication"), (row) => time(row.communication_ns)],
        [t("Overlap"), (row) => time(row.overlap_ns)],
      ],
      summary.devices,
    ),
    section<Gap>(
      "Longest idle gaps",
      [
        [t("Host"), (row) => row.host, "text wide"],
        [t("Where"), (row) => row.device, "text"],
        [t("Start"), (row) => time(row.at_ns)],
        [t("Duration"), (row) => time(row.duration_ns)],
        [
          "",
          (row) =>
            jump({ from: row.at_ns - row.duration_ns / 4, to: row.at_ns + row.duration_ns * 1.25 }),
        ],
      ],
      summary.gaps,
    ),
    timed("Kernels", summary.kernels, [t("Longest"), (row) => time(row.max_ns)]),
    timed("Runtime API", summary.apis, [t("CPU time"), (row) => time(row.cpu_ns)]),
    timed(
      "Copies",
      summary.copies,
      [t("Bytes"), (row) => size(row.bytes)],
      ["GB/s", (row) => row.gb_per_s?.toFixed(2) ?? "N/A"],
    ),
    timed("Ranges", summary.ranges),
    list("Warnings", summary.warnings),
  ];
}
