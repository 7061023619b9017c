/** Requests to the server; src/serve/ has the other side. */

import { t } from "../words";
import { answerOffline, report } from "./offline";

export type Query = Record<string, string | number | undefined>;

export class Unreachable extends Error {
  constructor() {
    super(t("sonde view does not answer. It has been stopped, or its connection is down."));
  }
}

/** The trace has been read again, and the request was about the one before. */
export class Outdated extends Error {}

export function url(name: string, query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return `${name}?${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}`;
}

export async function request<Result>(
  name: string,
  query?: Query,
  options?: RequestInit,
): Promise<Result> {
  const [status, text] = await fetch(url(name, query), options)
    .then(async (response) => [response.status, await response.text()] as const)
    .catch(() => Promise.reject(new Unreachable()));
  if (status === 200) return JSON.parse(text) as Result;
  if (status === 403) throw new Unreachable();
  throw new (status === 409 ? Outdated : Error)(text || `HTTP ${status}`);
}

let recover = (trouble: Error): Promise<void> => Promise.reject(trouble);

/** `handler` resolves once the server has been heard again. */
export function onTrouble(handler: typeof recover): void {
  recover = handler;
}

/** It waits for a server that cannot be reached. */
export async function get<Result>(name: string, query: Query = {}): Promise<Result> {
  if (report) return answerOffline(report, name, query) as Result;
  for (;;) {
    try {
      return await request<Result>(name, query);
    } catch (error) {
      if (error instanceof Unreachable || error instanceof Outdated) await recover(error);
      if (!(error instanceof Unreachable)) throw error;
    }
  }
}

export function post<Result>(name: string, query: Query = {}, body = ""): Promise<Result> {
  return request(name, query, { method: "POST", body });
}
