/** The timeline's keys. */

import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { t, type Word } from "../words";

const KEYS: [string, Word][] = [
  ["W, S", "Zoom in, zoom out"],
  ["A, D", "Left, right"],
  ["1, 2, 3, 4", "Select, zoom, pan, duration"],
  ["F", "Zoom to the selection"],
  ["0", "Reset"],
  ["/", "Search for a text or a regular expression"],
  ["Enter, Shift+Enter", "Next, previous match"],
  ["Ctrl+A", "Select everything"],
  ["Esc", "Clear the selection"],
  ["?", "This list"],
];

export function KeyList(): VNode {
  const row = (keys: string, meaning: Word) => (
    <tr>
      <td class="text">
        <kbd>{keys}</kbd>
      </td>
      <td class="text">{t(meaning)}</td>
    </tr>
  );
  return (
    <table>
      <tbody>
        {row(t("Wheel"), "Zoom; with Shift, scroll")}
        {KEYS.map(([keys, meaning]) => row(keys, meaning))}
      </tbody>
    </table>
  );
}

export function isTyping({ target }: KeyboardEvent): boolean {
  return (target as Element).closest("input:not([type=checkbox]), dialog") !== null;
}

/** The names are in lower case, and "ctrl a" is also Command+A. */
export function useKeys(actions: Record<string, () => unknown>): void {
  useLayoutEffect(() => {
    const press = (event: KeyboardEvent) => {
      const action =
        actions[(event.ctrlKey || event.metaKey ? "ctrl " : "") + event.key.toLowerCase()];
      if (event.key === "Escape" && isTyping(event) && !document.querySelector("dialog")) {
        event.preventDefault();
        (event.target as HTMLElement).blur();
      } else if (action && !event.altKey && !isTyping(event)) {
        event.preventDefault();
        action();
      }
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  });
}
