/** What is known of each rank, in words. */

import type { Ranks, RankState } from "../../api/evidence";
import { count, duration, percent, size } from "../../format";
import { t, type Word } from "../../words";

export const STATE_WORDS: Record<RankState, Word> = {
  suspect: "Suspect",
  slow: "Slow",
  failed: "Failed",
  stuck: "Stuck",
  waiting: "Waiting",
  running: "Running",
  finished: "Finished",
  unremarkable: "Nothing found",
  unknown: "No record",
};

export const FIGURES = {
  step_ns: ["Step time", duration],
  waiting: ["Time waiting", percent],
  peak_bytes: ["Peak memory", size],
} as const;

export type Figure = keyof typeof FIGURES;

export function stateOf(ranks: Ranks, index: number): RankState {
  return ranks.states[ranks.state[index] ?? 0] ?? "unknown";
}

export function factsOf(ranks: Ranks, index: number): [string, string][] {
  const step = ranks.step[index] ?? null;
  const facts: [string, string][] = [
    [t("Host"), ranks.hosts[ranks.host[index] ?? 0] ?? ""],
    [t("State"), t(STATE_WORDS[stateOf(ranks, index)])],
    [t("Steps"), step === null ? "" : count(step)],
    ...Object.entries(FIGURES).map(([key, [name, format]]): [string, string] => {
      const value = ranks[key as Figure][index] ?? null;
      return [t(name), value === null ? "" : format(value)];
    }),
  ];
  return facts.filter(([, value]) => value);
}
