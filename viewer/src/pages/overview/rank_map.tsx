/** All ranks by host, on one canvas. */

import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Ranks, RankState } from "../../api/evidence";
import { count } from "../../format";
import { has, parseSet, setText } from "../../rank_set";
import { settings } from "../../state/settings";
import { go, view } from "../../state/view";
import { contextOf, heat, isDark, themeColour, useSize } from "../../widgets/canvas";
import { HeatScale, Swatch, Tip } from "../../widgets/chart";
import { Switch } from "../../widgets/controls";
import { Section } from "../../widgets/layout";
import { RankLink, toRanks } from "../../widgets/links";
import { t } from "../../words";
import { cornerOf, indexAt, layOutMap, type MapLayout } from "./map_layout";
import { factsOf, type Figure, FIGURES, STATE_WORDS, stateOf } from "./rank_facts";

const SHADES = 32;
const MOST_RINGS = 64;

/** The scale starts at 0, so that ranks which hardly differ look alike. */
function mostOf(ranks: Ranks, figure: Figure): number {
  return figure === "waiting"
    ? 1
    : ranks[figure].reduce((most: number, value) => Math.max(most, value ?? 0), 0);
}

/** A rank's colour, and that of its number. */
function palette(ranks: Ranks, figure?: Figure): (index: number) => [string, string] {
  const states = ranks.states.map((state): [string, string] => [
    themeColour(state),
    ["suspect", "failed"].includes(state)
      ? "white"
      : state === "unknown" || state === "unremarkable"
        ? themeColour("text")
        : "black",
  ]);
  const none: [string, string] = [themeColour("unknown"), themeColour("text")];
  if (!figure) return (index) => states[ranks.state[index] ?? 0] ?? none;
  const most = mostOf(ranks, figure) || 1;
  const shades = Array.from({ length: SHADES + 1 }, (_, i): [string, string] => [
    heat(i / SHADES),
    i / SHADES > 0.5 !== isDark() ? "white" : "black",
  ]);
  return (index) => shades[Math.round(((ranks[figure][index] ?? NaN) / most) * SHADES)] ?? none;
}

function paint(
  context: CanvasRenderingContext2D,
  ranks: Ranks,
  layout: MapLayout,
  figure?: Figure,
): void {
  const { cell, label } = layout;
  const side = cell - (cell >= 18 ? 2 : cell >= 4 ? 1 : 0);
  const [colourOf, chosen, faint] = [
    palette(ranks, figure),
    parseSet(view.rank ?? ""),
    themeColour("faint"),
  ];
  const singled: [number, number][] = [];
  let current = "";
  const use = (colour: string) =>
    void (colour !== current && (context.fillStyle = current = colour));
  for (const block of layout.blocks) {
    for (const [position, index] of block.members.entries()) {
      const [[x, y], [back, ink], rank] = [
        cornerOf(layout, block, position),
        colourOf(index),
        ranks.rank[index] ?? 0,
      ];
      const state = stateOf(ranks, index);
      const isChosen = has(chosen, rank);
      if (chosen.length > 0) context.globalAlpha = isChosen ? 1 : 0.3;
      if (state === "suspect" || state === "slow" || (isChosen && /^\d+$/.test(view.rank ?? "")))
        singled.push([x, y]);
      use(back);
      context.fillRect(x, y, side, side);
      if (cell < 18 || 6.6 * String(rank).length > side) continue;
      use(ink);
      context.textAlign = "center";
      context.fillText(String(rank), x + side / 2, y + side / 2 + 1);
    }
    if (label === 0) continue;
    use(faint);
    Object.assign(context, { textAlign: "left", globalAlpha: 1 });
    const [name, room] = [ranks.hosts[block.host] || t("unknown"), Math.floor(block.width / 6.2)];
    context.fillText(
      name.length > room ? `…${name.slice(1 - room)}` : name,
      block.left,
      block.top - 8,
    );
  }
  // One cell among thousands would not be seen.
  Object.assign(context, { strokeStyle: themeColour("suspect"), lineWidth: 2, globalAlpha: 1 });
  for (const [x, y] of cell < 13 && singled.length <= MOST_RINGS ? singled : []) {
    context.beginPath();
    context.arc(x + side / 2, y + side / 2, side / 2 + 6, 0, 2 * Math.PI);
    context.stroke();
  }
}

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
      paint(contextOf(canvas.current, width, layout.height), ranks, layout, figure);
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
