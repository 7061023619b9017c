/** Draws the map of ranks. */

import type { Ranks } from "../../api/evidence";
import { has, parseSet, sizeOf } from "../../rank_set";
import { heat, isDark, themeColour } from "../../widgets/canvas";
import { t } from "../../words";
import type { MapLayout } from "./map_layout";
import { type Figure, stateOf } from "./rank_facts";

const SHADES = 32;
const MOST_RINGS = 64;
const DIMMED = 0.3;

/** The scale starts at 0, so that ranks which hardly differ look alike. */
export function mostOf(ranks: Ranks, figure: Figure): number {
  return figure === "waiting"
    ? 1
    : ranks[figure].reduce((most: number, value) => Math.max(most, value ?? 0), 0);
}

interface Palette {
  /** Of a cell and of its number. */
  colours: [back: string, ink: string][];
  numberOf: (index: number) => number;
}

function paletteOf(ranks: Ranks, figure?: Figure): Palette {
  const text = themeColour("text");
  if (!figure) {
    const inks: Record<string, string> = {
      suspect: "white",
      failed: "white",
      unknown: text,
      unremarkable: text,
    };
    return {
      colours: ranks.states.map((state) => [themeColour(state), inks[state] ?? "black"]),
      numberOf: (index) => ranks.state[index] ?? 0,
    };
  }
  const [values, most] = [ranks[figure], mostOf(ranks, figure) || 1];
  const shades = Array.from({ length: SHADES + 1 }, (_, i): [string, string] => [
    heat(i / SHADES),
    i > SHADES / 2 !== isDark() ? "white" : "black",
  ]);
  const numberOf = (index: number) =>
    values[index] === null ? SHADES + 1 : Math.round(((values[index] ?? 0) / most) * SHADES);
  return { colours: [...shades, [themeColour("unknown"), text]], numberOf };
}

function forEachCell(
  { blocks, cell }: MapLayout,
  visit: (index: number, x: number, y: number) => void,
): void {
  for (const { members, columns, left, top } of blocks)
    members.forEach((index, i) =>
      visit(index, left + (i % columns) * cell, top + Math.floor(i / columns) * cell),
    );
}

/** Each colour as a pixel, plain in the first row and dimmed in the second. */
function pixelsOf(colours: Palette["colours"]): Uint32Array {
  const context = document
    .createElement("canvas")
    .getContext("2d", { willReadFrequently: true }) as CanvasRenderingContext2D;
  for (const [row, alpha] of [1, DIMMED].entries()) {
    context.globalAlpha = alpha;
    for (const [i, [back]] of colours.entries())
      Object.assign(context, { fillStyle: back }).fillRect(i, row, 1, 1);
  }
  return new Uint32Array(context.getImageData(0, 0, colours.length, 2).data.buffer);
}

/** Pixel by pixel, which for 100,000 cells is many times faster than a rectangle for each. */
function paintCells(
  context: CanvasRenderingContext2D,
  layout: MapLayout,
  side: number,
  palette: Palette,
  isDim: (index: number) => boolean,
): void {
  const { width, height } = layout;
  const [image, shades] = [new ImageData(width, height), pixelsOf(palette.colours)];
  const pixels = new Uint32Array(image.data.buffer);
  forEachCell(layout, (index, x, y) => {
    const pixel =
      shades[palette.numberOf(index) + (isDim(index) ? palette.colours.length : 0)] ?? 0;
    for (let row = y; row < y + side; row++)
      for (let column = x; column < x + side; column++) pixels[row * width + column] = pixel;
  });
  const sheet = Object.assign(document.createElement("canvas"), { width, height });
  sheet.getContext("2d")?.putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(sheet, 0, 0);
}

function paintHosts(context: CanvasRenderingContext2D, ranks: Ranks, { blocks }: MapLayout): void {
  Object.assign(context, { textAlign: "left", fillStyle: themeColour("faint") });
  for (const { host, width, left, top } of blocks) {
    const [name, room] = [ranks.hosts[host] || t("unknown"), Math.floor(width / 6.2)];
    // A cluster's hosts differ at the end of the name before its domain.
    const short = name.length > room ? (name.split(".")[0] ?? name) : name;
    context.fillText(short.length > room ? `…${short.slice(1 - room)}` : short, left, top - 8);
  }
}

/** One cell among thousands would not be seen. */
function paintRings(
  context: CanvasRenderingContext2D,
  layout: MapLayout,
  isSingled: (index: number) => boolean,
): void {
  const corners: [number, number][] = [];
  forEachCell(
    layout,
    (index, x, y) =>
      void (corners.length <= MOST_RINGS && isSingled(index) && corners.push([x, y])),
  );
  Object.assign(context, { strokeStyle: themeColour("suspect"), lineWidth: 2 });
  for (const [x, y] of corners.length <= MOST_RINGS ? corners : []) {
    context.beginPath();
    context.arc(x + layout.cell / 2, y + layout.cell / 2, layout.cell / 2 + 6, 0, 2 * Math.PI);
    context.stroke();
  }
}

/** Ranks outside a `chosen` set are dimmed. */
export function paintMap(
  context: CanvasRenderingContext2D,
  ranks: Ranks,
  layout: MapLayout,
  figure?: Figure,
  chosen?: string,
): void {
  const { cell, label } = layout;
  const [palette, set] = [paletteOf(ranks, figure), parseSet(chosen ?? "")];
  const side = cell - (cell >= 18 ? 2 : cell >= 4 ? 1 : 0);
  const isDim = (index: number) => set.length > 0 && !has(set, ranks.rank[index] ?? 0);
  paintCells(context, layout, side, palette, isDim);
  if (label === 0) {
    const isFew = set.length > 0 && sizeOf(set) <= 8;
    return paintRings(context, layout, (index) =>
      isFew
        ? !isDim(index)
        : stateOf(ranks, index) === "suspect" || stateOf(ranks, index) === "slow",
    );
  }
  paintHosts(context, ranks, layout);
  if (cell < 18 || 6.6 * String(ranks.rank.at(-1)).length > side) return;
  context.textAlign = "center";
  forEachCell(layout, (index, x, y) => {
    context.fillStyle = isDim(index)
      ? themeColour("text")
      : (palette.colours[palette.numberOf(index)]?.[1] ?? "");
    context.fillText(String(ranks.rank[index]), x + side / 2, y + side / 2 + 1);
  });
}
