/** Who waits for whom: a row for each group of ranks, and arrows beside the rows. */

import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { WaitGroup } from "../../api/evidence";
import { useSize } from "../../widgets/canvas";
import { Section } from "../../widgets/layout";
import { RankLink, Sentence } from "../../widgets/links";
import { t } from "../../words";

const LANE = 11;

/** Arrows to one group share a lane. The shortest get the inner lanes, so that few cross. */
function lanesOf(groups: WaitGroup[]): Map<number, number> {
  const spans = groups.flatMap((_, target) => {
    const rows = groups.flatMap(({ awaited }, row) => (awaited.includes(target) ? [row] : []));
    return rows.length > 0
      ? [{ target, low: Math.min(target, ...rows), high: Math.max(target, ...rows), lane: 0 }]
      : [];
  });
  spans.sort((a, b) => a.high - a.low - (b.high - b.low));
  for (const [i, span] of spans.entries()) {
    const crossed = spans
      .slice(0, i)
      .filter(({ low, high }) => low <= span.high && high >= span.low);
    while (crossed.some(({ lane }) => lane === span.lane)) span.lane++;
  }
  return new Map(spans.map(({ target, lane }) => [target, lane]));
}

function arrowPath(edge: number, lane: number, from: number, to: number): string {
  const [x, turn] = [edge - 18 - lane * LANE, 5 * Math.sign(to - from)];
  return `M${edge} ${from}H${x + 5}Q${x} ${from} ${x} ${from + turn}V${to - turn}Q${x} ${to} ${x + 5} ${to}H${edge - 6}`;
}

export function WaitGraph({ groups, more }: { groups: WaitGroup[]; more: number }): VNode {
  const [host, width, height] = useSize<HTMLDivElement>();
  const [middles, setMiddles] = useState<number[]>([]);
  useLayoutEffect(() => {
    const rows = host.current?.querySelectorAll<HTMLElement>(".party") ?? [];
    setMiddles([...rows].map((row) => row.offsetTop + row.offsetHeight / 2));
  }, [groups, width, height]);
  const lanes = lanesOf(groups);
  const edge = lanes.size > 0 ? 22 + LANE * Math.max(...lanes.values()) : 0;
  return (
    <Section title={t("Who waits for whom")}>
      <div class="waits" ref={host} style={{ paddingLeft: `${edge}px` }}>
        <svg width={edge} height={height} aria-hidden="true">
          {groups.flatMap(({ awaited, inferred }, row) =>
            awaited.map((target) => {
              const [from, to] = [(middles[row] ?? 0) + 7, (middles[target] ?? 0) - 7];
              return (
                <g class={inferred ? "inferred" : ""}>
                  <path class="shaft" d={arrowPath(edge, lanes.get(target) ?? 0, from, to)} />
                  <path d={`M${edge} ${to}l-8 -4.5v9z`} />
                </g>
              );
            }),
          )}
        </svg>
        {groups.map(({ ranks, statement, suspect, mixed }) => (
          <div class={suspect ? "party suspect" : "party"}>
            {suspect && <span class="badge">{t("Suspect")}</span>}
            {mixed && ranks && (
              <>
                <RankLink ranks={ranks} />
                {t(", each for its own peer. For example: ")}
              </>
            )}
            <Sentence statement={statement} />
          </div>
        ))}
      </div>
      <p class="faint note">
        {lanes.size > 0 && `${t("An arrow points to whom a group waits for.")} `}
        {groups.some(({ inferred, awaited }) => inferred && awaited.length > 0) &&
          `${t("A dashed one is inferred, not recorded.")} `}
        {groups.some(({ inferred, awaited }) => inferred && awaited.length === 0) &&
          `${t("Where there is no arrow, nothing records for whom.")} `}
        {more > 0 && t("{0} more are left out.", more)}
      </p>
    </Section>
  );
}
