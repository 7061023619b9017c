import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

interface LinesProps {
  lines: string[];
  first: number;
  /** The class of some lines, by their numbers. */
  marks: Map<number, string>;
  /** The line to bring into view whenever this or `name` changes. "end" is followed as lines come. */
  target?: number | "end";
  name?: string;
  /** Long lines scroll, and do not wrap. */
  isCode?: boolean;
}

/** Numbered lines that scroll by themselves. They stand still while the user reads above their end. */
export function NumberedLines({ marks, target, name, isCode, ...latest }: LinesProps): VNode {
  const host = useRef<HTMLDivElement>(null);
  const [held, setHeld] = useState<typeof latest>();
  const { lines, first } = (target === "end" && held) || latest;
  useLayoutEffect(() => {
    const box = host.current as HTMLDivElement;
    const line = box.querySelector<HTMLElement>(`[data-line="${Number(target)}"]`);
    box.scrollTop = line
      ? line.offsetTop - Math.max(0, box.clientHeight - line.offsetHeight) / 2
      : 0;
    setHeld(undefined);
  }, [target, name, target === "end" || first]);
  useLayoutEffect(() => {
    if (target === "end" && !held) host.current?.scrollTo(0, host.current.scrollHeight);
  }, [target, name, held, first, lines.length, lines.at(-1)]);
  const note = ({ currentTarget: box }: { currentTarget: HTMLElement }) =>
    target === "end" &&
    setHeld(box.scrollHeight - box.scrollTop - box.clientHeight < 8 ? undefined : (held ?? latest));
  return (
    <div
      class={isCode ? "lines code" : "lines"}
      ref={host}
      tabIndex={0}
      onScroll={note}
      style={{ "--digits": `${String(first + lines.length).length + 1}ch` }}
    >
      {lines.map((text, i) => (
        <div key={first + i} class={marks.get(first + i)} data-line={first + i}>
          {text}
        </div>
      ))}
    </div>
  );
}
