/** The answers about a trace. Times are ns from the whole trace's start. */

export interface Tracks {
  /** Of the part that is loaded. */
  from: number;
  duration: number;
  whole: number;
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
  /** The lanes that were asked for. */
  keys: string;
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

export interface Pairing {
  number: number;
  count: number;
  other_count: number;
  step: number | null;
  other_step: number | null;
  within_step: boolean;
  same_track: boolean;
}

export interface Member extends Placed {
  who: string;
}

export interface Collectives {
  tracks: number[];
  count: number;
  drawn: Point[][];
}

export interface Total {
  name: string;
  label: number;
  kernel: boolean;
  count: number;
  time: number;
  longest: number;
  unfinished: number;
}

export interface Totals {
  events: number;
  kernels: number;
  names: number;
  rows: Total[];
}

export type Times<Key extends string> = Record<`${Key}_ns`, number>;

export interface Timed extends Times<"total" | "avg" | "p50" | "p99" | "max" | "cpu"> {
  name: string;
  calls: number;
  bytes: number | null;
  gb_per_s: number | null;
}

export type Example = { name: string } | (Times<"at" | "duration"> & { event?: number | null });

export interface Summary extends Record<"kernels" | "apis" | "copies" | "ranges", Timed[]> {
  devices: (Times<"span" | "busy" | "idle" | "compute" | "communication" | "overlap"> & {
    name: string;
  })[];
  gaps: (Times<"at" | "duration"> & { device: string; host: string | null })[];
  steps: (Times<"at" | "duration" | "compute" | "communication" | "idle"> & {
    step: number;
    straggler: number | null;
    stands_out: boolean;
  })[];
  members: (Times<"waiting" | "delay"> & { name: string; late: number; activity: string | null })[];
  collectives: {
    type: string;
    bytes: number | null;
    calls: number;
    total_ns: number;
    waiting_ns: number | null;
    gb_per_s: number | null;
  }[];
  operators: { name: string; shapes: string | null; calls: number; device_ns: number }[];
  findings: string[];
  examples: (Example | null)[];
  warnings: string[];
}
