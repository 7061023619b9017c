import { settings } from "./settings";

const UNITS = { s: 1e9, ms: 1e6, µs: 1e3, ns: 1 };
type Unit = keyof typeof UNITS;

function unitFor(ns: number): Unit {
  if (settings.unit !== "auto") return settings.unit;
  return (Object.keys(UNITS) as Unit[]).find((unit) => Math.abs(ns) >= UNITS[unit]) ?? "ns";
}

/** With as many decimals as tell times `step` apart. */
export function time(ns: number | null, step?: number): string {
  if (ns === null) return "N/A";
  const unit = unitFor(ns);
  const finest = step ?? (settings.unit === "auto" ? Math.max(1, UNITS[unit] / 1000) : 1);
  const decimals = Math.max(0, Math.ceil(Math.log10(UNITS[unit] / finest) - 1e-9));
  return `${(ns / UNITS[unit]).toFixed(decimals)} ${unit}`;
}

export function count(value: number | null): string {
  return value === null ? "N/A" : value.toLocaleString("en");
}

export function size(bytes: number | null): string {
  if (bytes === null) return "N/A";
  const power = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power > 0 ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}
