/** The page is drawn anew from its state whenever any of that changes. */

import { useLayoutEffect, useReducer } from "preact/hooks";

let redraw = (): void => {};

export function changed(): void {
  redraw();
}

/** For the root component. */
export function useChanges(): void {
  const [, advance] = useReducer<number, void>((count) => count + 1, 0);
  useLayoutEffect(() => {
    redraw = advance;
    advance();
  }, []);
}
