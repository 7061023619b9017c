/** Where each rank's cell is on the map. A host's ranks form a block, and blocks fill rows. */

import type { Ranks } from "../../api/evidence";

export interface Block {
  host: number;
  /** Indexes into the ranks' arrays. */
  members: number[];
  columns: number;
  left: number;
  top: number;
  width: number;
}

export interface MapLayout {
  cell: number;
  /** The height of the hosts' names; 0 if there is no room for them. */
  label: number;
  width: number;
  height: number;
  blocks: Block[];
}

const CELLS = [38, 26, 18, 13, 9, 6, 4, 3, 2];
const MOST_HEIGHT = 300;

function arrange(hosts: number[][], cell: number, room: number): MapLayout {
  const label = cell >= 13 ? 17 : 0;
  const gap = label > 0 ? 12 : Math.max(1, Math.floor(cell / 2));
  const blocks: Block[] = [];
  let [left, top, height] = [0, 0, 0];
  for (const [host, members] of hosts.entries()) {
    const square = 2 ** Math.ceil(Math.log2(members.length) / 2);
    const wanted =
      hosts.length === 1 || members.length > 1024
        ? members.length
        : Math.max(square, label > 0 ? 8 : 1);
    const fitting = Math.max(1, Math.floor(room / cell));
    const columns = Math.min(
      members.length,
      wanted,
      fitting > 8 ? fitting - (fitting % 8) : fitting,
    );
    const width = Math.max(columns * cell, label > 0 ? 84 : 0);
    if (left > 0 && left + width > room) [left, top] = [0, height + gap - (label > 0 ? 6 : 0)];
    blocks.push({ host, members, columns, left, top: top + label, width });
    left += width + gap;
    height = Math.max(height, top + label + Math.ceil(members.length / columns) * cell);
  }
  return { cell, label, width: room, height, blocks };
}

/** With the largest cells that fit. */
export function layOutMap(ranks: Ranks, room: number): MapLayout {
  const hosts = ranks.hosts.map((): number[] => []);
  for (const [index, host] of ranks.host.entries()) hosts[host]?.push(index);
  for (const cell of CELLS.filter(
    (size) => size * size * ranks.rank.length <= room * MOST_HEIGHT,
  )) {
    const layout = arrange(hosts, cell, room);
    if (layout.height <= MOST_HEIGHT) return layout;
  }
  return arrange(hosts, 2, room);
}

/** The index of the rank at a point. */
export function indexAt({ cell, blocks }: MapLayout, x: number, y: number): number | undefined {
  for (const { left, top, columns, members } of blocks) {
    if (top > y) break;
    const column = Math.floor((x - left) / cell);
    const member =
      column >= 0 && column < columns
        ? members[Math.floor((y - top) / cell) * columns + column]
        : undefined;
    if (member !== undefined) return member;
  }
  return undefined;
}
