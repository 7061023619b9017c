/** The answers that `sonde report --html` has put into the page; see src/serve/report_page.cc. */

import { t } from "../words";
import type { Query } from "./client";
import type { Lines, Source } from "./evidence";
import type { Run } from "./state";

interface Report {
  name: string;
  language: string;
  baseline: string | null;
  runs: Run[];
  answers: Record<string, { result?: unknown; error?: string }>;
  sources: Record<string, { changed: boolean; lines: Record<number, string>; error?: string }>;
  logs: Record<string, Lines[]>;
}

function read(): Report | undefined {
  const text = document.getElementById("report")?.textContent;
  if (!text) return undefined;
  const data = JSON.parse(text) as Report;
  const state = data.answers.summary ? "ready" : "none";
  const runOf = (name: string, id: number): Run => ({
    ...{
      id,
      name,
      path: id > 0 && name === data.name ? `baseline/${name}` : name,
      bytes: 0,
      cached: 0,
      folder: true,
      evidence: true,
      revision: 0,
    },
    ...{ state, progress: 1, error: "", from: 0, to: null, trace_revision: 0, reloading: false },
  });
  return { ...data, runs: [data.name, ...(data.baseline ? [data.baseline] : [])].map(runOf) };
}

/** Absent in a page that has a server. */
export const report = read();

function absent(): never {
  throw new Error(t("This is not in the report. Open the run with sonde view to see it."));
}

function sourceAround({ sources }: Report, query: Query): Source {
  const { changed, lines, error } = sources[String(query.file)] ?? absent();
  if (error) throw new Error(error);
  let [first, last] = [Number(query.line), Number(query.line)];
  while (first - 1 in lines) first--;
  while (last + 1 in lines) last++;
  const text = Array.from({ length: last - first + 1 }, (_, i) => lines[first + i] ?? "").join(
    "\n",
  );
  return { text, first, changed };
}

function linesAround({ logs }: Report, query: Query): Lines {
  const excerpts = logs[String(query.file)] ?? [];
  const line = Number(query.at);
  const holding = excerpts.find(({ first, lines }) => line >= first && line < first + lines.length);
  return (query.at === undefined ? excerpts.at(-1) : holding) ?? absent();
}

export function answerOffline(data: Report, name: string, query: Query): unknown {
  if (name === "source") return sourceAround(data, query);
  if (name === "lines") return linesAround(data, query);
  const parameters = Object.entries(query)
    .filter(
      ([key, value]) =>
        value !== undefined && !(key === "run" && value === 0) && key !== "revision",
    )
    .map(([key, value]) => ` ${key}=${value}`);
  const { result, error } = data.answers[name + parameters.sort().join("")] ?? absent();
  if (error) throw new Error(error);
  return result;
}
