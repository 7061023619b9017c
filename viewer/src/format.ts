/** Figures and names as text. */

import type { Who } from "./api/evidence";
import { parseSet, sizeOf } from "./rank_set";
import { settings } from "./state/settings";
import { t } from "./words";

const UNITS = { s: 1e9, ms: 1e6, µs: 1e3, ns: 1 };
type Unit = keyof typeof UNITS;

function naturalUnit(ns: number): Unit {
  return (Object.keys(UNITS) as Unit[]).find((unit) => Math.abs(ns) >= UNITS[unit]) ?? "ns";
}

/** A trace's time in the chosen unit, with as many decimals as tell times `step` apart. */
export function time(ns: number | null, step?: number): string {
  if (ns === null) return "–";
  const unit = settings.unit === "auto" ? naturalUnit(ns) : settings.unit;
  const finest = step ?? (settings.unit === "auto" ? Math.max(1, UNITS[unit] / 1000) : 1);
  const decimals = Math.max(0, Math.ceil(Math.log10(UNITS[unit] / finest) - 1e-9));
  return `${(ns / UNITS[unit]).toFixed(decimals)} ${unit}`;
}

function rounded(value: number): number {
  return Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3));
}

/** A job's time, to three figures. */
export function duration(ns: number | null): string {
  if (ns === null) return "–";
  if (ns >= 7200e9) return `${rounded(ns / 3600e9)} h`;
  if (ns >= 600e9) return `${rounded(ns / 60e9)} min`;
  const unit = ns === 0 ? "s" : naturalUnit(ns);
  return `${rounded(ns / UNITS[unit])} ${unit}`;
}

export function count(value: number | null): string {
  return value === null ? "–" : value.toLocaleString("en");
}

export function percent(share: number | null): string {
  return share === null ? "–" : `${Math.round(100 * share)}%`;
}

/** In the units that the terminal uses. */
export function size(bytes: number | null): string {
  if (bytes === null) return "–";
  const power = Math.min(4, Math.floor(Math.log2(Math.max(Math.abs(bytes), 1)) / 10));
  return `${rounded(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function ranksText(set: string): string {
  const many = sizeOf(parseSet(set));
  if (set.length > 28) return t("{0} ranks", count(many));
  return many === 1 ? t("rank {0}", set) : t("ranks {0}", set);
}

export function whoText({ rank, is_helper, host, pid, program }: Who): string {
  const owner = rank !== null && (is_helper ? t("a child of rank {0}", rank) : t("rank {0}", rank));
  return [owner, program, pid !== null && `pid ${pid}`, host].filter(Boolean).join(" · ");
}

/** 1, 2 or 5 times a power of ten. */
export function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}
