/** What persists: settings on the server, and the view in the URL. */

import { get, post } from "./api";

export const settings = {
  theme: "system" as "system" | "light" | "dark",
  language: (navigator.language.startsWith("zh") ? "zh" : "en") as "en" | "zh",
  unit: "auto" as "auto" | "s" | "ms" | "µs" | "ns",
  rowHeight: "20",
  editor: "vscode://file{path}:{line}",
  explorer: true,
};

export async function loadSettings(): Promise<void> {
  Object.assign(settings, await get("settings"));
}

export async function saveSettings(changes: Partial<typeof settings>): Promise<void> {
  await post("settings", {}, JSON.stringify(Object.assign(settings, changes)));
}

const place = new URLSearchParams(location.hash.slice(1));
let saving = 0;

export function recall(key: string): string | null {
  return place.get(key);
}

export function recallNumber(key: string): number | undefined {
  const value = Number(place.get(key) ?? NaN);
  return Number.isFinite(value) ? value : undefined;
}

export function remember(changes: Record<string, string | number | undefined>): void {
  for (const [key, value] of Object.entries(changes)) {
    if (value === undefined) place.delete(key);
    else place.set(key, String(value));
  }
  // Browsers limit how often the URL may change.
  clearTimeout(saving);
  saving = setTimeout(() => history.replaceState(null, "", `#${place}`), 50);
}
