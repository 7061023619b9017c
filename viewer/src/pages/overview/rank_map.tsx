/** All ranks by host, on one canvas. */

import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Ranks, RankState } from "../../api/evidence";
import { count } from "../../format";
import { has, parseSet, setText } from "../../rank_set";
import { settings } from "../../state/settings";
import { go, view } from "../../state/view";
import { contextOf, isDark, useSize } from "../../widgets/canvas";
import { HeatScale, Swatch, Tip } from "../../widgets/chart";
import { Switch } from "../../widgets/controls";
import { Section } from "../../widgets/layout";
import { RankLink, toRanks } from "../../widgets/links";
import { t } from "../../words";
import { indexAt, layOutMap } from "./map_layout";
import { mostOf, paintMap } from "./map_paint";
import { factsOf, type Figure, FIGURES, STATE_WORDS, stateOf } from "./rank_facts";

function StateLegend({ ranks }: { ranks: Ranks }): VNode {
  const groups = useMemo(
    () =>
      (Object.keys(STATE_WORDS) as RankState[]).map((state) => {
        const members = ranks.rank.filter((_, index) => stateOf(ranks, index) === state);
        return { state, size: members.length, set: setText(members) };
      }),
    [ranks],
  );
  return (
    <>
      {groups
        .filter(({ size }) => size > 0)
        .map(({ state, size, set }) => (
          <span>
            <Swatch colour={`var(--${state})`} />
            <RankLink ranks={set}>
              {t(STATE_WORDS[state])} · {count(size)}
            </RankLink>
          </span>
        ))}
    </>
  );
}

function Finder({ ranks }: { ranks: Ranks }): VNode {
  const find = (event: KeyboardEvent) => {
    const field = event.currentTarget as HTMLInputElement;
    const text = field.value.trim();
    field.setCustomValidity("");
    if (event.key !== "Enter" || !text) return;
    const [set, exact] = [parseSet(text), ranks.hosts.indexOf(text)];
    const isOnHost = (host: number) =>
      exact >= 0 ? host === exact : ranks.hosts[host]?.includes(text);
    const found = ranks.rank.filter((rank, i) =>
      set.length > 0 ? has(set, rank) : isOnHost(ranks.host[i] ?? 0),
    );
    if (found.length > 0) return go(toRanks(setText(found)));
    field.setCustomValidity(t("The job has no such rank or host."));
    field.reportValidity();
  };
  return (
    <input
      type="search"
      size={14}
      placeholder={t("Rank or host")}
      aria-label={t("Rank or host")}
      onKeyDown={find}
    />
  );
}

export function RankMap({ ranks }: { ranks: Ranks }): VNode {
  const [host, width] = useSize<HTMLDivElement>();
  const canvas = useRef<HTMLCanvasElement>(null);
  const [hovered, setHovered] = useState<{ index: number; x: number; y: number }>();
  const figures = useMemo(
    () =>
      (Object.keys(FIGURES) as Figure[]).filter((key) =>
        ranks[key].some((value) => value !== null),
      ),
    [ranks],
  );
  const figure = figures.find((key) => key === view.colour);
  const most = useMemo(() => figure && FIGURES[figure][1](mostOf(ranks, figure)), [ranks, figure]);
  const layout = useMemo(() => layOutMap(ranks, width || 1000), [ranks, width]);
  useLayoutEffect(() => {
    if (canvas.current && width > 0)
      paintMap(contextOf(canvas.current, width, layout.height), ranks, layout, figure, view.rank);
  }, [layout, figure, view.rank, isDark(), settings.language]);
  const hover = ({ offsetX: x, offsetY: y }: MouseEvent) => {
    const index = indexAt(layout, x, y);
    setHovered(index === undefined ? undefined : { index, x, y });
  };
  const choose = ({ offsetX: x, offsetY: y }: MouseEvent) => {
    const rank = ranks.rank[indexAt(layout, x, y) ?? -1];
    if (rank !== undefined) go(toRanks(rank));
  };
  const colours = figures.length > 0 && (
    <Switch
      name={t("Colour by")}
      value={figure ?? ""}
      onChange={(colour) => go({ colour })}
      options={[
        ["", t("State")],
        ...figures.map((key): [string, string] => [key, t(FIGURES[key][0])]),
      ]}
    />
  );
  return (
    <Section
      title={t("Ranks")}
      tools={
        <>
          <div class="grow" />
          {colours}
        </>
      }
    >
      <div class="plot map" ref={host}>
        <canvas
          ref={canvas}
          role="img"
          aria-label={t("Ranks")}
          style={{ height: `${layout.height}px`, cursor: hovered ? "pointer" : "" }}
          onPointerMove={hover}
          onPointerLeave={() => setHovered(undefined)}
          onClick={choose}
        />
        {hovered && (
          <Tip {...hovered} width={width}>
            <b>{t("rank {0}", ranks.rank[hovered.index] ?? "")}</b>
            {factsOf(ranks, hovered.index).map(([name, value]) => (
              <div>
                {name}: {value}
              </div>
            ))}
          </Tip>
        )}
      </div>
      <div class="bar legend">
        {most ? <HeatScale most={most} /> : <StateLegend ranks={ranks} />}
        <div class="grow" />
        {ranks.rank.length > 32 && <Finder ranks={ranks} />}
      </div>
    </Section>
  );
}
