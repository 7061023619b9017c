/** A profile's calls, and what is computed from them. */

import { hash } from "../hash";

export interface FlameData {
  title: string;
  program: string;
  measure: "cpu" | "wall" | "memory";
  members: number;
  /** Name, module, file and line. */
  functions: [string, string, string, number][];
  /** Parent, function and amount of each call. Call 0, the root, is not listed. */
  calls: [number, number, number][];
}

export interface Call {
  name: string;
  module: string;
  file: string;
  line: number;
  /** It stands for the path from the root, and so is the same in another profile. */
  key: number;
  /** Seconds or bytes, for each rank. */
  amount: number;
  start: number;
  depth: number;
  parent?: Call;
  children: Call[];
}

/** Parents come before their children. */
export function callsOf(data: FlameData): Call[] {
  const root: Call = {
    name: "all",
    module: "",
    file: "",
    line: 0,
    key: 0,
    amount: 0,
    start: 0,
    depth: 0,
    children: [],
  };
  const calls = [root];
  for (const [number, index, amount] of data.calls) {
    const parent = calls[number] ?? root;
    const [name, module, file, line] = data.functions[index] ?? ["", "", "", 0];
    const key = hash(name, Math.imul(parent.key ^ (parent.key >>> 15), 0x2c1b3c6d) >>> 0);
    const call = {
      name,
      module,
      file,
      line,
      key,
      amount,
      start: 0,
      depth: parent.depth + 1,
      parent,
      children: [],
    };
    if (parent === root) root.amount += amount;
    parent.children.push(call);
    calls.push(call);
  }
  for (const call of calls) {
    let start = call.start;
    for (const child of call.children.sort((a, b) => b.amount - a.amount)) {
      child.start = start;
      start += child.amount;
    }
  }
  return calls;
}

export interface Matches {
  calls: Set<Call>;
  /** A match inside another counts once. */
  amount: number;
  isBadPattern: boolean;
}

function expressionOf(pattern: string): RegExp | undefined {
  try {
    return new RegExp(pattern);
  } catch {
    return undefined;
  }
}

/** As it stands if any name has that text, since step() is a regular expression too. */
export function search(calls: Call[], pattern: string): Matches {
  const [named, expression] = [pattern ? calls.slice(1) : [], expressionOf(pattern)];
  const literal = named.filter(({ name }) => name.includes(pattern));
  const found = new Set(
    literal.length > 0 ? literal : named.filter(({ name }) => expression?.test(name)),
  );
  const covered = new Set<Call | undefined>();
  let amount = 0;
  for (const call of calls) {
    if (found.has(call) && !covered.has(call.parent)) amount += call.amount;
    if (found.has(call) || covered.has(call.parent)) covered.add(call);
  }
  return { calls: found, amount, isBadPattern: !expression && found.size === 0 };
}

export function amountsByPath(calls: Call[]): Map<number, number> {
  const amounts = new Map<number, number>();
  for (const { key, amount } of calls) amounts.set(key, (amounts.get(key) ?? 0) + amount);
  return amounts;
}

export interface Difference {
  call: Call;
  here: number;
  there: number;
}

/** Of each function's own amount, without what it calls. The largest come first. */
export function differences(here: Call[], there: Call[]): Difference[] {
  const rows = new Map<string, Difference>();
  for (const [side, calls] of [
    ["here", here],
    ["there", there],
  ] as const) {
    for (const call of calls.slice(1)) {
      const row = rows.get(call.name) ?? { call, here: 0, there: 0 };
      row[side] += Math.max(
        0,
        call.children.reduce((rest, child) => rest - child.amount, call.amount),
      );
      rows.set(call.name, row);
    }
  }
  const least = Math.max(here[0]?.amount ?? 0, there[0]?.amount ?? 0) / 100;
  const gap = (row: Difference) => Math.abs(row.here - row.there);
  return [...rows.values()].filter((row) => gap(row) >= least).sort((a, b) => gap(b) - gap(a));
}
