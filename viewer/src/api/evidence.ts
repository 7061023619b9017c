/** The answers about a job. Times are ns from its start, and sets of ranks are as "0-2,4". */

export interface Place {
  function: string | null;
  file: string | null;
  line: number | null;
}

export interface Statement {
  text: string;
  links: { text: string; ranks?: string; file?: string; line?: number }[];
  ranks: string | null;
  log: { log: string; line: number } | null;
}

export interface Variable {
  name: string;
  type: string;
  value: string | null;
  is_argument: boolean;
  on_line: boolean;
}

export interface Frame extends Place {
  module: string | null;
  offset: string | null;
  own: boolean;
  note: "signal" | "guessed" | "inlined" | null;
  number?: number;
  variables?: Variable[];
}

export interface Thread {
  tid: number | null;
  name: string | null;
  crashed: boolean;
  holds_gil: boolean;
  wait_channel: string | null;
  cut_off: string | null;
  frames: Frame[];
  exception?: string;
  link?: "uncaught" | "handled" | "cause";
}

export interface Who {
  rank: number | null;
  is_helper: boolean;
  host: string | null;
  pid: number | null;
  program: string;
}

export interface Process extends Who {
  why_no_stacks: string | null;
  threads: Thread[];
  more_threads?: number;
}

export interface TreeNode extends Frame {
  parent: number | null;
  ranks: string | null;
  threads: number;
  suspect?: boolean;
  tid?: number | null;
  name?: string | null;
}

export interface Stacks {
  processes: (Process & { statement: Statement; alike: number; suspect: boolean })[];
  more: number;
  tree: TreeNode[];
}

export type RankState =
  | "unknown"
  | "unremarkable"
  | "running"
  | "finished"
  | "waiting"
  | "stuck"
  | "failed"
  | "slow"
  | "suspect";

/** Each array but the first two has an element for each rank. */
export interface Ranks extends Record<
  "step" | "step_ns" | "waiting" | "peak_bytes",
  (number | null)[]
> {
  states: RankState[];
  hosts: string[];
  rank: number[];
  host: number[];
  state: number[];
}

export interface WaitGroup {
  statement: Statement;
  ranks: string | null;
  suspect: boolean;
  mixed: boolean;
  awaited: number[];
  inferred: boolean;
}

export type Points = [time: number, value: number][];

export interface Moment {
  what: "restarted" | "slowed" | "hung" | "failed" | "stopped";
  at: number;
}

export interface Judged {
  outcome: "ok" | "crash" | "hang" | "error" | "killed";
  state: "running" | "ended" | "unknown";
}

export interface Overview
  extends Judged, Record<"summary" | "victims" | "remarks" | "context" | "advice", Statement[]> {
  title: string;
  confidence: "certain" | "likely" | "unknown";
  slow: { ranks: string | null } | null;
  profiled: boolean;
  job: { program: string | null; started_ms: number | null; duration: number };
  snapshot: { at: number; outlived: boolean } | null;
  stack: Process | null;
  ranks: Ranks;
  waits: { groups: WaitGroup[]; more: number };
  steps: {
    source: "count" | "collectives" | "progress" | "marks" | null;
    points: Points;
    moments: Moment[];
  };
  warnings: string[];
}

export interface Matrix extends Record<"size" | "span" | "sender" | "receiver" | "cell", number> {
  cells: [row: number, column: number, messages: number, bytes: number][];
}

export interface Call extends Record<"calls" | "bytes" | "total_ns" | "wait_ns", number> {
  name: string;
}

export interface Communication {
  matrix: Matrix;
  sites: (Call & Place & { ranks: string })[];
  pending: (Place & {
    ranks: string;
    call: string;
    peer: number | null;
    tag: number | null;
    waits_for: string | null;
  })[];
  more_pending: number;
  groups: Record<string, string | number | null>[];
  warnings: string[];
}

export interface Series extends Who {
  suspect: boolean;
  peak: number;
  growth: Record<"bytes" | "from" | "to", number>;
  points: Points;
}

export interface Memory {
  series: Series[];
  processes: number;
  median: Points;
  limit: number | null;
  heap: {
    rows: (Place & { bytes: number; highest: number; highest_rank: number | null })[];
    doubts: string[];
  } | null;
}

export interface LogEvent {
  meaning: string;
  file: string;
  line: number;
  text: string;
}

export interface Logs extends Judged {
  cause: (LogEvent & { category: string; confidence: string }) | null;
  follow_on: (LogEvent & { count: number; ranks: string | null })[];
  files: string[];
  /** Links to files elsewhere. */
  outside: string[];
}

export interface Lines {
  first: number;
  lines: string[];
  more: boolean;
}

export interface Source {
  /** Absent in an excerpt. */
  path?: string;
  first?: number;
  text: string;
  changed: boolean;
}
