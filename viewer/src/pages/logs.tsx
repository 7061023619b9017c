/** What the logs say went wrong, and the logs themselves. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { get } from "../api/client";
import type { Lines, LogEvent, Logs } from "../api/evidence";
import { report } from "../api/offline";
import type { Run } from "../api/state";
import { useEvidence } from "../api/use_answer";
import { baseName, count } from "../format";
import { go, numberIn, view } from "../state/view";
import { Choice, Link } from "../widgets/controls";
import { Answered, Empty, Fold, Table } from "../widgets/layout";
import { NumberedLines } from "../widgets/lines";
import { RankLink, toLog } from "../widgets/links";
import { type Found, SearchBox } from "../widgets/search";
import { t } from "../words";

const PAGE = 400;
const CONTEXT = 100;

function shortName(files: string[], file: string): string {
  const parts = file.split("/");
  const isShared = (depth: number) =>
    files.every((other) => other.startsWith(`${parts.slice(0, depth).join("/")}/`));
  let depth = parts.length - 1;
  while (depth > 0 && !isShared(depth)) depth--;
  return parts.slice(depth).join("/");
}

function Where({ event: { file, line } }: { event: LogEvent }): VNode {
  return (
    <Link to={toLog(file, line)} title={file}>
      {baseName(file)}:{line}
    </Link>
  );
}

/** Logs without an error do not make a job good, and an error that it outlived not bad. */
function Diagnosis({ logs: { cause, outcome } }: { logs: Logs }): VNode {
  if (
    !cause ||
    (cause.category === "unknown" && cause.confidence === "unknown" && outcome !== "ok")
  ) {
    return outcome === "ok" ? (
      <div class="card open">{t("The logs show no failure.")}</div>
    ) : (
      <div class="card bad">
        {t("The job has failed, but its logs do not say why.")}{" "}
        {cause && (
          <>
            {t("This line may be a clue:")} <Where event={cause} /> ·{" "}
          </>
        )}
        <Link to={{ tab: "Overview" }}>{t("See the verdict")}</Link>
      </div>
    );
  }
  const title =
    outcome === "ok"
      ? t("An error that the job outlived")
      : cause.confidence === "likely"
        ? t("Cause in the logs")
        : t("Possible cause in the logs");
  return (
    <div class={outcome === "ok" ? "card doubtful" : "card bad"}>
      <div class="bar">
        <h1>{title}</h1>
        <Where event={cause} />
      </div>
      <p>
        {cause.meaning.replace(/^(.{400}).+/s, "$1…")}.{" "}
        <Link to={{ tab: "Overview" }}>{t("See the verdict")}</Link>
      </p>
    </div>
  );
}

function OtherErrors({ rows }: { rows: Logs["follow_on"] }): VNode {
  return (
    <Fold
      class="errors"
      title={t("Other errors ({0})", count(rows.length))}
      isOpen={rows.length <= 5}
    >
      {() => (
        <Table
          rows={rows}
          columns={[
            [t("Where"), (row) => <Where event={row} />, "text"],
            [t("Count"), (row) => count(row.count)],
            [t("Ranks"), (row) => row.ranks && <RankLink ranks={row.ranks} />, "text"],
            [t("Line"), (row) => row.text, "text wide"],
          ]}
        />
      )}
    </Fold>
  );
}

function LogFile({ run, logs }: { run: Run; logs: Logs }): VNode {
  const { files, outside, cause } = logs;
  const readable = files.filter((name) => !outside.includes(name));
  const file =
    files.find((name) => name === view.log) ??
    readable.find((name) => name === cause?.file) ??
    readable[0] ??
    files[0] ??
    "";
  const blamed = file === cause?.file ? cause.line : undefined;
  const marked = numberIn("at") ?? blamed;
  const isAtEnd = view.first === "end" || (view.first === undefined && marked === undefined);
  const first = numberIn("first") ?? Math.max(1, (marked ?? 0) - CONTEXT);
  const answer = useEvidence<Lines>(
    "lines",
    run,
    isAtEnd ? { file, end: 1 } : { file, first, at: report && marked },
  );
  const [found, setFound] = useState<Found & { file: string }>();
  const search = async (pattern: string, step: number) => {
    const from = numberIn("at") ?? 0;
    const { line, ...tally } = await get<Omit<Found, "pattern"> & { line: number | null }>("find", {
      run: run.id,
      revision: run.revision,
      file,
      pattern,
      step,
      from,
    });
    setFound({ ...tally, pattern, file });
    if (line !== null) go(toLog(file, line));
  };
  const [jumps, setJumps] = useState(0);
  const page = answer.data;
  const turn = (name: string, to: number | string, isOff: boolean) => (
    <button disabled={isOff} onClick={() => go({ log: file, first: to })}>
      {name}
    </button>
  );
  const marks = new Map([
    [marked ?? 0, "found"],
    [blamed ?? 0, "marked"],
  ]);
  return (
    <>
      <div class="bar tools">
        <Choice
          name={t("File")}
          value={file}
          options={files.map((name) => [name, shortName(files, name)])}
          onChange={(log) => go({ log, at: undefined, first: undefined })}
        />
        {!report && (
          <SearchBox of="grep" search={search} found={found?.file === file ? found : undefined} />
        )}
        <div class="grow" />
        {report && <span class="faint">{t("An excerpt")}</span>}
        <div class="group">
          {!report && turn(t("Top"), 1, !page)}
          {!report &&
            turn(t("Earlier"), Math.max(1, (page?.first ?? 0) - PAGE), !page || page.first === 1)}
          {!report && turn(t("Later"), (page?.first ?? 0) + PAGE, !page?.more)}
          <button
            aria-pressed={isAtEnd}
            title={t("Go to the end, and follow it")}
            onClick={() => [go({ log: file, first: "end" }), setJumps(jumps + 1)]}
          >
            {t("End")}
          </button>
        </div>
      </div>
      {page?.lines.some((line) => line.includes("\uFFFD")) && (
        <span class="faint note">{t("Bytes that are not UTF-8 are shown as �.")}</span>
      )}
      <Answered answer={answer}>
        {({ first: start, lines }) => (
          <NumberedLines
            lines={lines}
            first={start}
            marks={marks}
            name={`${file} ${jumps}`}
            target={isAtEnd ? "end" : view.first ? undefined : marked}
          />
        )}
      </Answered>
    </>
  );
}

export function LogsPage({ run }: { run: Run }): VNode {
  return (
    <div class="page column">
      <Answered answer={useEvidence<Logs>("logs", run)}>
        {(logs) =>
          logs.files.length === 0 ? (
            <Empty>{t("This run has no logs. sonde run --log keeps the job's output.")}</Empty>
          ) : (
            <>
              <Diagnosis logs={logs} />
              {logs.follow_on.length > 0 && <OtherErrors rows={logs.follow_on} />}
              <LogFile run={run} logs={logs} />
            </>
          )
        }
      </Answered>
    </div>
  );
}
