/** What is open. */

import type { Judged } from "./evidence";

export interface Stored {
  path: string;
  name: string;
  bytes: number;
  cached: number;
}

export interface Run extends Stored {
  id: number;
  /** These three are of its trace. */
  state: "loading" | "ready" | "cancelled" | "failed" | "none";
  progress: number;
  error: string;
  /** The part of its trace that was asked for. */
  from: number;
  to: number | null;
  folder: boolean;
  /** Whether it can have more than a trace. */
  evidence: boolean;
  revision: number;
  trace_revision: number;
  reloading: boolean;
}

export interface Recording {
  command: string[];
  running: boolean;
  stopping: boolean;
  stopped: boolean;
  log: string;
  status: number | null;
  outcome: Judged["outcome"] | null;
  live_run: number | null;
  run: number | null;
}

export interface State {
  runs: Run[];
  recent: Stored[];
  recording: Recording | null;
  settings?: object;
  settings_error?: string;
}
