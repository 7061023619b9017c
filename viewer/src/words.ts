/** The page's own words. The server words the verdict. */

import { CHINESE } from "./chinese";
import { settings } from "./state/settings";

export type Word = keyof typeof CHINESE;

/** "{0}" stands for the first value. */
export function t(word: Word, ...values: (string | number)[]): string {
  const text = settings.language === "zh" ? CHINESE[word] : word;
  return text.replace(/\{(\d)\}/g, (_, index: string) => String(values[Number(index)]));
}

/** For a heading that the server gives. */
export function tIfKnown(text: string): string {
  return text in CHINESE ? t(text as Word) : text;
}
