/** The server's answers; src/serve/api.h has the other side. Times are ns from a trace's start. */

export type Query = Record<string, string | number>;

export interface Stored {
  path: string;
  name: string;
  bytes: number;
  cached: number;
}

export interface Run extends Stored {
  id: number;
  state: "loading" | "ready" | "cancelled" | "failed" | "none";
  progress: number;
  error: string;
  folder: boolean;
}

export interface Recording {
  command: string[];
  running: boolean;
  log: string;
  status: number | null;
  run: number | null;
}

export interface State {
  runs: Run[];
  recent: Stored[];
  recording: Recording | null;
}

export interface Tracks {
  duration: number;
  events: number;
  processes: { name: string; rank: number | null; group: string; order: number }[];
  tracks: { name: string; process: number; lanes: number; counter: boolean }[];
  warnings: string[];
}

export interface Point {
  track: number;
  depth: number;
  start: number;
}

export interface Slices {
  lanes: number[][];
  names: Record<number, string>;
  arrows: [Point, Point][];
}

export interface Placed extends Point {
  id: number;
  name: string;
  duration: number;
}

export interface TraceEvent extends Placed {
  kind: string;
  state: string;
  where: string;
  cpu: number | null;
  bytes: number | null;
  value: number | null;
  args: [string, string][];
  linked: Placed[];
  counters?: { name: string; unit: string; cores: string[]; values: (number | null)[] }[];
}

export interface Total {
  name: string;
  label: number;
  kernel: boolean;
  count: number;
  time: number;
  longest: number;
}

export function url(name: string, query: Query = {}): string {
  return `${name}?${new URLSearchParams(Object.entries(query).map(([key, value]) => [key, String(value)]))}`;
}

async function answer<Result>(request: Promise<Response>): Promise<Result> {
  const response = await request;
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as Result;
}

export function get<Result>(name: string, query: Query = {}): Promise<Result> {
  return answer(fetch(url(name, query)));
}

export function post(name: string, query: Query = {}, body = ""): Promise<State> {
  return answer(fetch(url(name, query), { method: "POST", body }));
}
