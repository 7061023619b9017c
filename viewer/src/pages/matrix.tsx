/** Who sent how much to whom, as a heat map. */

import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Matrix } from "../api/evidence";
import { report } from "../api/offline";
import { count, ranksText, roundStep, size } from "../format";
import { settings } from "../state/settings";
import { go, view } from "../state/view";
import { contextOf, heat, isDark, themeColour } from "../widgets/canvas";
import { HeatScale, Tip } from "../widgets/chart";
import { Switch } from "../widgets/controls";
import { Section, Table } from "../widgets/layout";
import { RankLink, toRanks } from "../widgets/links";
import { t } from "../words";

type Cell = Matrix["cells"][number];

const [LEFT, TOP] = [64, 38];

function ranksOf({ cell, span }: Matrix, start: number, index: number): string {
  const [first, last] = [start + index * cell, start + Math.min((index + 1) * cell, span) - 1];
  return first === last ? String(first) : `${first}-${last}`;
}

function paint(
  context: CanvasRenderingContext2D,
  matrix: Matrix,
  side: number,
  shareOf: (cell: Cell) => number,
): void {
  const cells = Math.ceil(matrix.span / matrix.cell);
  const gap = side >= 8 ? 1 : 0;
  context.fillStyle = themeColour("panel");
  context.fillRect(LEFT, TOP, cells * side, cells * side);
  for (const cell of matrix.cells) {
    // The least message must still differ from none.
    context.fillStyle = heat(0.08 + 0.92 * shareOf(cell));
    context.fillRect(LEFT + cell[1] * side, TOP + cell[0] * side, side - gap, side - gap);
  }
  context.fillStyle = themeColour("faint");
  const step = roundStep(Math.max(1, (10 + 7 * String(matrix.size).length) / side));
  for (let i = 0; i < cells; i += step) {
    context.textAlign = "center";
    context.fillText(String(matrix.receiver + i * matrix.cell), LEFT + (i + 0.5) * side, TOP - 9);
    context.textAlign = "right";
    context.fillText(String(matrix.sender + i * matrix.cell), LEFT - 6, TOP + (i + 0.5) * side);
  }
  context.textAlign = "center";
  context.fillText(t("Receiver"), LEFT + (cells * side) / 2, 8);
  context.rotate(-Math.PI / 2);
  context.fillText(t("Sender"), -TOP - (cells * side) / 2, 10);
}

/** A click on a cell of many ranks zooms in on it. */
function open(matrix: Matrix, row: number, column: number): void {
  if (matrix.cell === 1 || report) return go(toRanks(ranksOf(matrix, matrix.sender, row)));
  const span = Math.max(64, 2 * matrix.cell);
  const around = (start: number, index: number) =>
    Math.round(start + (index + 0.5) * matrix.cell - span / 2);
  go({ square: [around(matrix.sender, row), around(matrix.receiver, column), span].join() });
}

export function MatrixSection({ matrix }: { matrix: Matrix }): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [pointer, setPointer] = useState<{ x: number; y: number }>();
  const cells = Math.ceil(matrix.span / matrix.cell);
  const side = Math.min(56, Math.floor(400 / cells));
  const [width, height] = [LEFT + cells * side + 16, TOP + cells * side + 6];
  const [field, format] =
    view.measure === "messages" ? ([2, count] as const) : ([3, size] as const);
  const ranked = [...matrix.cells].sort((a, b) => b[field] - a[field]);
  const most = ranked[0]?.[field] ?? 0;
  useLayoutEffect(() => {
    if (canvas.current)
      paint(
        contextOf(canvas.current, width, height),
        matrix,
        side,
        (cell) => cell[field] / (most || 1),
      );
  }, [matrix, field, isDark(), settings.language]);
  const cellAt = (x: number, y: number): Cell | undefined => {
    const [row, column] = [Math.floor((y - TOP) / side), Math.floor((x - LEFT) / side)];
    if (Math.min(row, column) < 0 || Math.max(row, column) >= cells) return undefined;
    return (
      matrix.cells.find((cell) => cell[0] === row && cell[1] === column) ?? [row, column, 0, 0]
    );
  };
  const click = ({ offsetX, offsetY }: MouseEvent) => {
    const cell = cellAt(offsetX, offsetY);
    if (cell) open(matrix, cell[0], cell[1]);
  };
  const hovered = pointer && cellAt(pointer.x, pointer.y);
  const from = (cell: Cell) => ranksOf(matrix, matrix.sender, cell[0]);
  const to = (cell: Cell) => ranksOf(matrix, matrix.receiver, cell[1]);
  const tools = (
    <>
      <Switch
        name={t("Colour by")}
        value={field === 2 ? "messages" : ""}
        onChange={(measure) => go({ measure })}
        options={[
          ["", t("Bytes")],
          ["messages", t("Messages")],
        ]}
      />
      <HeatScale most={format(most)} />
      {matrix.cell > 1 && (
        <span class="faint">{t("Each cell sums {0} by {0} ranks.", matrix.cell)}</span>
      )}
      {matrix.span < matrix.size && (
        <button onClick={() => go({ square: undefined })}>{t("Show all ranks")}</button>
      )}
    </>
  );
  return (
    <Section title={t("Messages between ranks")} tools={tools}>
      <div class="beside">
        <div class="plot" style={{ width: `${width}px` }}>
          <canvas
            ref={canvas}
            role="img"
            aria-label={t("Messages between ranks")}
            style={{ height: `${height}px`, cursor: hovered ? "pointer" : "" }}
            onPointerMove={({ offsetX: x, offsetY: y }) => setPointer({ x, y })}
            onPointerLeave={() => setPointer(undefined)}
            onClick={click}
          />
          {hovered && (
            <Tip {...pointer} width={width}>
              <b>
                {ranksText(from(hovered))} → {ranksText(to(hovered))}
              </b>
              <div>
                {t("Messages")}: {count(hovered[2])}
              </div>
              <div>
                {t("Bytes")}: {size(hovered[3])}
              </div>
            </Tip>
          )}
        </div>
        <div class="pairs">
          <Table
            rows={ranked}
            first={12}
            columns={[
              [t("Sender"), (cell) => <RankLink ranks={from(cell)} />, "text"],
              [t("Receiver"), (cell) => <RankLink ranks={to(cell)} />, "text"],
              [t("Messages"), (cell) => count(cell[2])],
              [t("Bytes"), (cell) => size(cell[3])],
            ]}
          />
        </div>
      </div>
    </Section>
  );
}
