/** Where the cause is: the user's own frames, the line and its variables. */

import type { VNode } from "preact";
import type { Frame, Process } from "../../api/evidence";
import type { Run } from "../../api/state";
import { whoText } from "../../format";
import { SourceText, useSource } from "../../panels/source";
import { Link } from "../../widgets/controls";
import { Section } from "../../widgets/layout";
import { FrameLine, Variables } from "../../widgets/stack";
import { t } from "../../words";

const MOST_FRAMES = 5;

/** The user's innermost frames, and what the first of them has called. */
function tellingFrames(frames: Frame[]): Frame[] {
  const first = frames.findIndex((frame) => frame.own);
  if (first < 0) return frames.slice(0, MOST_FRAMES);
  const isNew = (frame: Frame, i: number) =>
    frame.function !== frames[i - 1]?.function || frame.line !== frames[i - 1]?.line;
  return frames
    .filter(
      (frame, i) =>
        i === first - 1 || (frame.own && frame.function !== "_start" && isNew(frame, i)),
    )
    .slice(0, MOST_FRAMES);
}

export function CauseStack({ run, process }: { run: Run; process: Process }): VNode {
  const frames = tellingFrames(process.threads[0]?.frames ?? []);
  const site = frames.find((frame) => frame.own && frame.line);
  const { data: source, error } = useSource(run, site?.file ?? null, site?.line ?? 0);
  const variables = site?.variables?.filter((variable) => variable.on_line) ?? [];
  return (
    <Section
      title={t("Where it is")}
      tools={
        <>
          <span class="faint grow">{whoText(process)}</span>
          <Link to={{ tab: "Stacks" }}>{t("Whole stacks")}</Link>
        </>
      }
    >
      {frames.map((frame) => (
        <div>
          <FrameLine frame={frame} />
        </div>
      ))}
      {source && <SourceText source={source} line={site?.line ?? 0} around={2} />}
      {error && <p class="faint note">{error}</p>}
      {variables.length > 0 && <Variables all={variables} />}
    </Section>
  );
}
