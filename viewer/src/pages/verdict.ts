import { get, type Run } from "../api";
import { type Child, div, h } from "../dom";
import { settings } from "../settings";
import { t } from "../words";

interface Verdict {
  outcome: string;
  confidence: string;
  host: string | null;
  rank: number | null;
  summary: string;
  evidence: string[];
  next_steps: string[];
  warnings: string[];
}

export function list(title: string, lines: string[]): Child {
  return (
    lines.length > 0 &&
    div("", h("h2", {}, t(title)), h("ul", {}, ...lines.map((line) => h("li", {}, line))))
  );
}

export async function verdictPage(run: Run): Promise<Child[]> {
  const verdict = await get<Verdict>("verdict", { run: run.id, lang: settings.language });
  const outcome = `${t(verdict.outcome)} (${t(verdict.confidence)})`;
  const title = [outcome, verdict.rank !== null && `rank ${verdict.rank}`, verdict.host]
    .filter(Boolean)
    .join(" · ");
  const summary =
    run.state === "ready"
      ? await get<{ findings: string[] }>("summary", { run: run.id })
      : { findings: [] };
  return [
    div(`card ${verdict.outcome}`, h("h1", {}, title), verdict.summary),
    list("Evidence", verdict.evidence),
    list("Next steps", verdict.next_steps),
    list("Findings", summary.findings),
    list("Warnings", verdict.warnings),
  ];
}
