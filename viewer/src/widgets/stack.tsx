/** Frames with their variables, threads and processes. */

import type { VNode } from "preact";
import type { Frame, Process, Thread, Variable } from "../api/evidence";
import { baseName, count } from "../format";
import { t } from "../words";
import { Fold } from "./layout";
import { SourceLink } from "./links";

const LONGEST_CYCLE = 32;

function isSame(a?: Frame, b?: Frame): boolean {
  return a?.function === b?.function && a?.line === b?.line && a?.offset === b?.offset;
}

/** The length of the cycle at `start` that covers most frames, and how often it repeats. */
function cycleAt(frames: Frame[], start: number): [length: number, repeats: number] {
  let best: [number, number] = [1, 0];
  for (let length = 1; length <= Math.min(LONGEST_CYCLE, (frames.length - start) / 3); length++) {
    let end = start + length;
    while (
      end < frames.length &&
      isSame(frames[end], frames[end - length]) &&
      gapBefore(frames, end) === 0
    )
      end++;
    const repeats = Math.floor((end - start) / length) - 1;
    if (repeats >= 2 && (repeats + 1) * length > (best[1] + 1) * best[0]) best = [length, repeats];
  }
  return best;
}

function gapBefore(frames: Frame[], index: number): number {
  return (frames[index]?.number ?? 0) - (frames[index - 1]?.number ?? -1) - 1;
}

export function Variables({ all }: { all: Variable[] }): VNode {
  return (
    <div class="variables">
      {all.map(({ name, type, value, is_argument, on_line }) => (
        <div class={on_line ? "on-line" : ""}>
          <span
            title={is_argument ? t("Argument") : undefined}
            class={is_argument ? "name argument" : "name"}
          >
            {name}
          </span>
          <span class={value === null ? "faint" : ""}>{value ?? t("optimized out")}</span>
          <span class="type" title={type}>
            {type}
          </span>
        </div>
      ))}
    </div>
  );
}

export function FrameLine({ frame }: { frame: Frame }): VNode {
  const notes = {
    inlined: t("inlined"),
    guessed: t("found without unwind tables"),
    signal: t("signal handler called"),
  };
  const address = [frame.module && baseName(frame.module), frame.offset].filter(Boolean).join("+");
  return (
    <span class={frame.own ? "frame own" : "frame"}>
      {frame.number !== undefined && <span class="number">#{frame.number}</span>}
      <span>
        <span class="function" title={frame.function ?? undefined}>
          {frame.function?.replace(/^(.{240}).+/s, "$1…") ?? "??"}
        </span>{" "}
        <SourceLink place={frame} />{" "}
        {!frame.line && (
          <span class="faint" title={frame.module ?? undefined}>
            {address}
          </span>
        )}
        {frame.note && <span class="faint"> ({notes[frame.note]})</span>}
      </span>
    </span>
  );
}

/** With recursion folded. The variables of `opened` are shown at once. */
export function Frames({ frames, opened }: { frames: Frame[]; opened?: Frame }): VNode {
  const row = (frame: Frame) =>
    frame.variables?.length ? (
      <Fold class="scope" title={<FrameLine frame={frame} />} isOpen={frame === opened}>
        {() => <Variables all={frame.variables ?? []} />}
      </Fold>
    ) : (
      <div class="scope">
        <FrameLine frame={frame} />
      </div>
    );
  const rows: VNode[] = [];
  for (let at = 0; at < frames.length;) {
    const [length, repeats] = cycleAt(frames, at);
    const rest = frames.slice(at + length, at + length * (repeats + 1));
    const gap = gapBefore(frames, at);
    if (gap > 0)
      rows.push(<div class="scope faint">{t("{0} frames were not recorded", count(gap))}</div>);
    rows.push(...frames.slice(at, at + length).map(row));
    const words =
      length === 1
        ? t("recursion: the frame above is repeated {0} more times", count(repeats))
        : t("recursion: the {0} frames above are repeated {1} more times", length, count(repeats));
    if (repeats > 0)
      rows.push(
        <Fold class="scope recursion" title={words}>
          {() => rest.map(row)}
        </Fold>,
      );
    at += length * (repeats + 1);
  }
  return <>{rows}</>;
}

export function threadText({ tid, name }: { tid?: number | null; name?: string | null }): string {
  return [t("Thread"), tid, name && `(${name})`].filter(Boolean).join(" ");
}

function titleOf(thread: Thread): string {
  const { exception = "", link } = thread;
  if (link)
    return link === "cause"
      ? t("Caused by {0}", exception)
      : link === "handled"
        ? t("While handling {0}", exception)
        : exception;
  const notes = [
    thread.crashed && t("crashed"),
    thread.holds_gil && t("holds the GIL"),
    thread.wait_channel,
  ];
  return [threadText(thread), ...notes].filter(Boolean).join(" · ");
}

function ThreadStack({ thread, isOpen }: { thread: Thread; isOpen: boolean }): VNode {
  return (
    <Fold class="thread" title={titleOf(thread)} isOpen={isOpen}>
      {() => (
        <>
          <Frames
            frames={thread.frames}
            opened={thread.frames.find((frame) => frame.own && frame.variables?.length)}
          />
          {thread.cut_off && (
            <div class="scope faint">{t("The stack is cut off: {0}", thread.cut_off)}</div>
          )}
        </>
      )}
    </Fold>
  );
}

export function Threads({ process }: { process: Process }): VNode {
  const shown = process.threads.filter((thread, i) => i === 0 || thread.link || thread.crashed);
  const others = process.threads.filter((thread) => !shown.includes(thread));
  const stacks = (threads: Thread[], isOpen: boolean) =>
    threads.map((thread) => <ThreadStack thread={thread} isOpen={isOpen} />);
  return (
    <>
      {process.why_no_stacks && <p class="faint">{t("No stacks: {0}", process.why_no_stacks)}</p>}
      {stacks(shown, true)}
      {others.length > 0 && (
        <Fold
          class="thread"
          title={t("Other threads ({0})", others.length + (process.more_threads ?? 0))}
        >
          {() => (
            <>
              {stacks(others, others.length <= 3)}
              {Boolean(process.more_threads) && (
                <p class="faint">{t("{0} more are left out.", process.more_threads ?? 0)}</p>
              )}
            </>
          )}
        </Fold>
      )}
    </>
  );
}
