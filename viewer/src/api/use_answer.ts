/** The server's answers, for components. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { settings } from "../state/settings";
import { get, Outdated, type Query, url } from "./client";
import type { Overview } from "./evidence";
import type { Run } from "./state";

export interface Answer<Result> {
  data?: Result;
  error?: string;
  /** A newer one has been asked for. */
  isPending: boolean;
}

type Fetch = <Result>(name: string, query: Query) => Promise<Result>;

/**
 * The answer is always to this `query`, and there is none while it is null. While only `loosely`
 * changes, the one before stands, and one request is made at a time.
 */
export function useAnswer<Result>(
  name: string,
  query: Query | null,
  loosely: Query = {},
  fetch: Fetch = get,
): Answer<Result> {
  const subject = query && url(name, query);
  const wanted = query && url(name, { ...query, ...loosely });
  const [got, setGot] = useState<{
    subject: string;
    wanted: string;
    data?: Result;
    error?: string;
  }>();
  const asking = useRef<string | null>(null);
  useLayoutEffect(() => {
    if (!subject || !wanted || got?.wanted === wanted) asking.current = null;
    if (!subject || !wanted || got?.wanted === wanted || asking.current === subject) return;
    asking.current = subject;
    const settle = (result: { data?: Result; error?: string }) => {
      if (asking.current !== subject) return;
      asking.current = null;
      setGot({ subject, wanted, ...result });
    };
    fetch<Result>(name, { ...query, ...loosely }).then(
      (data) => settle({ data }),
      (error: Error) =>
        settle(
          error instanceof Outdated
            ? { data: got?.subject === subject ? got.data : undefined }
            : { error: error.message },
        ),
    );
  });
  const own = got?.subject === subject ? got : undefined;
  return {
    data: own?.data,
    error: own?.error,
    isPending: wanted !== null && own?.wanted !== wanted,
  };
}

const recent = new Map<string, Promise<unknown>>();

/** One revision always gives the same answer, and a large job's take seconds. */
function getOnce<Result>(name: string, query: Query): Promise<Result> {
  const key = url(name, query);
  const answer = recent.get(key) ?? get(name, query);
  recent.delete(key);
  recent.set(key, answer);
  for (const old of [...recent.keys()].slice(0, -8)) recent.delete(old);
  return answer as Promise<Result>;
}

/** It follows the run's files. */
export function useEvidence<Result>(
  name: string,
  run: Run,
  query: Query | null = {},
  loosely: Query = {},
): Answer<Result> {
  return useAnswer(
    name,
    query && { run: run.id, ...query },
    { revision: run.revision, ...loosely },
    getOnce,
  );
}

export function useOverview(run: Run): Answer<Overview> {
  return useEvidence("overview", run, {}, { lang: settings.language });
}

export function useTrace<Result>(
  name: string,
  run: Run | undefined,
  query: Query | null = {},
  loosely: Query = {},
): Answer<Result> {
  return useAnswer(name, run && query ? { run: run.id, ...query } : null, {
    revision: run?.trace_revision,
    ...loosely,
  });
}
