/** One rank of a set beside the page: its figures, what the verdict says of it, and its stacks. */

import type { VNode } from "preact";
import type { Overview, Process } from "../api/evidence";
import type { Run } from "../api/state";
import { useEvidence, useOverview } from "../api/use_answer";
import { ranksText, whoText } from "../format";
import { factsOf } from "../pages/overview/rank_facts";
import { has, parseSet, type Ranges, sizeOf } from "../rank_set";
import { adjust, go, numberIn } from "../state/view";
import { tabs } from "../tabs";
import { IconButton, Link } from "../widgets/controls";
import { Answered, Facts } from "../widgets/layout";
import { Sentences } from "../widgets/links";
import { Threads } from "../widgets/stack";
import { t } from "../words";

/** The next in the set in that direction, around its end. */
function neighbour(ranges: Ranges, rank: number, step: 1 | -1): number | undefined {
  if (has(ranges, rank + step)) return rank + step;
  if (step > 0) return (ranges.find(([first]) => first > rank) ?? ranges[0])?.[0];
  return (ranges.filter(([, last]) => last < rank).at(-1) ?? ranges.at(-1))?.[1];
}

function About({ data, rank }: { data: Overview; rank: number }): VNode {
  const index = data.ranks.rank.indexOf(rank);
  const said = [...data.summary, ...data.victims, ...data.context].filter(({ ranks }) =>
    has(parseSet(ranks ?? ""), rank),
  );
  if (index < 0) return <p class="faint">{t("Nothing is known of this rank.")}</p>;
  return (
    <>
      <Facts all={factsOf(data.ranks, index)} />
      <Sentences all={said} />
    </>
  );
}

function Shortcuts({ rank, isProfiled }: { rank: number; isProfiled?: boolean }): VNode {
  return (
    <p class="bar shortcuts">
      {isProfiled && (
        <Link
          to={{
            tab: "Flame graph",
            ranks: rank,
            against: "others",
            focus: undefined,
            rank: undefined,
          }}
        >
          {t("Profile against its peers")}
        </Link>
      )}
      {tabs().includes("Memory") && (
        <Link to={{ tab: "Memory", whose: rank, rank: undefined }}>{t("Memory over time")}</Link>
      )}
      {tabs().includes("Timeline") && (
        <Link to={{ tab: "Timeline", only: rank, rank: undefined }}>{t("Show on timeline")}</Link>
      )}
    </p>
  );
}

export function RankPanel({ run, set }: { run: Run; set: string }): VNode {
  const ranges = parseSet(set);
  const rank = numberIn("member") ?? ranges[0]?.[0] ?? 0;
  const overview = useOverview(run);
  const stacks = useEvidence<{ processes: Process[]; more: number }>("rank", run, { rank });
  return (
    <div class="panel rank">
      <div class="bar">
        <strong>{t("rank {0}", rank)}</strong>
        {sizeOf(ranges) > 1 && (
          <>
            <span class="faint">{t("of {0}", ranksText(set))}</span>
            <div class="group">
              <IconButton
                name={t("Previous")}
                sign="‹"
                onClick={() => adjust({ member: neighbour(ranges, rank, -1) })}
              />
              <IconButton
                name={t("Next")}
                sign="›"
                onClick={() => adjust({ member: neighbour(ranges, rank, 1) })}
              />
            </div>
          </>
        )}
        <div class="grow" />
        <IconButton
          name={t("Close")}
          sign="×"
          onClick={() => go({ rank: undefined, member: undefined })}
        />
      </div>
      <div class="scrolling">
        <Answered answer={overview}>{(data) => <About data={data} rank={rank} />}</Answered>
        <Shortcuts rank={rank} isProfiled={overview.data?.profiled} />
        <Answered answer={stacks}>
          {({ processes, more }) => (
            <>
              {processes.length === 0 && <p class="faint">{t("This rank has left no stacks.")}</p>}
              {processes.map((process) => (
                <div class="process">
                  <h3>{whoText(process)}</h3>
                  <Threads process={process} />
                </div>
              ))}
              {more > 0 && <p class="faint">{t("{0} more are left out.", more)}</p>}
            </>
          )}
        </Answered>
      </div>
    </div>
  );
}
