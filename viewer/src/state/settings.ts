/** The user's settings. The server keeps them for all tabs. */

import { changed } from "./changes";

const CHOICES = {
  theme: ["system", "light", "dark"],
  language: ["en", "zh"],
  unit: ["auto", "s", "ms", "µs", "ns"],
  rowHeight: ["14", "20", "32"],
} as const;

type Chosen = { -readonly [Name in keyof typeof CHOICES]: (typeof CHOICES)[Name][number] };

export interface Settings extends Chosen {
  editor: string;
  explorer: boolean;
  panelHeight: number;
}

const DEFAULTS: Settings = {
  theme: "system",
  language: navigator.language.startsWith("zh") ? "zh" : "en",
  unit: "auto",
  rowHeight: "20",
  editor: "vscode://file{path}:{line}",
  explorer: true,
  panelHeight: 250,
};

export let settings: Readonly<Settings> = DEFAULTS;
/** The names of stored settings whose values mean nothing. */
export let badSettings: string[] = [];

let stored: Partial<Settings> = {};
let unsaved: Partial<Settings> = {};

function isValid([name, value]: [string, unknown]): boolean {
  if (name === "rowHeight") return Number(value) >= 10 && Number(value) <= 100;
  if (name in CHOICES) return CHOICES[name as keyof Chosen].some((choice) => choice === value);
  return typeof value === typeof DEFAULTS[name as keyof Settings];
}

function combine(): void {
  settings = { ...DEFAULTS, ...stored, ...unsaved };
  changed();
}

export function takeStored(file: object): void {
  const entries = Object.entries(file);
  stored = Object.fromEntries(entries.filter(isValid));
  badSettings = entries.filter((entry) => !isValid(entry)).map(([name]) => name);
  combine();
}

/** They count at once, and for as long as this tab lives unless they are saved. */
export function override(changes: Partial<Settings>): void {
  unsaved = { ...unsaved, ...changes };
  combine();
}

export function markSaved(changes: Partial<Settings>): void {
  unsaved = Object.fromEntries(
    Object.entries(unsaved).filter(([name, value]) => changes[name as keyof Settings] !== value),
  );
  combine();
}
