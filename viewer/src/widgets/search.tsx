/** A search field that steps through matches. */

import type { ComponentChildren, Ref, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { count } from "../format";
import { type Key, view } from "../state/view";
import { t } from "../words";
import { Field, IconButton } from "./controls";

export interface Found {
  pattern: string;
  count: number;
  position: number;
  /** Where it was searched, if there is a choice. */
  scope?: string;
}

interface SearchProps {
  of: Key;
  search: (pattern: string, step: number) => Promise<void>;
  found?: Found;
  inputRef?: Ref<HTMLInputElement>;
  children?: ComponentChildren;
}

/** Steps wait for each other, so none of many quick ones is lost. A result is shown only beside its own pattern. */
export function SearchBox({ of, search, found, inputRef, children }: SearchProps): VNode {
  const queue = useRef(Promise.resolve());
  const [failure, setFailure] = useState<{ pattern: string; message: string }>();
  const step = (by: number) => {
    const pattern = view[of];
    if (!pattern) return;
    queue.current = queue.current
      .then(() => search(pattern, by))
      .then(
        () => setFailure(undefined),
        ({ message }: Error) => setFailure({ pattern, message }),
      );
  };
  const error = failure && failure.pattern === view[of] && failure.message;
  const tally =
    found &&
    found.pattern === view[of] &&
    (found.count > 0 ? `${count(found.position)} / ${count(found.count)}` : t("No match"));
  const status = error || (tally && [tally, found?.scope].filter(Boolean).join(" · "));
  return (
    <>
      <div class="group">
        <Field
          of={of}
          name={t("Search")}
          size={18}
          inputRef={inputRef}
          onEnter={(isBackward) => step(isBackward ? -1 : 1)}
        />
        <IconButton name={t("Previous")} sign="‹" onClick={() => step(-1)} />
        <IconButton name={t("Next")} sign="›" onClick={() => step(1)} />
        {children}
      </div>
      <span
        class={error ? "status alarm" : "status faint"}
        role="status"
        title={status || undefined}
      >
        {status}
      </span>
    </>
  );
}
