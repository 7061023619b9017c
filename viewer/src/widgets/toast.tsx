/** What has gone wrong in something that the user did. */

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Outdated } from "../api/client";

export function Toast(): VNode | null {
  const [error, setError] = useState<Error>();
  useEffect(() => {
    addEventListener("unhandledrejection", (event) => {
      event.preventDefault();
      if (!(event.reason instanceof Outdated)) setError(event.reason as Error);
    });
  }, []);
  useEffect(() => {
    const timer = setTimeout(() => setError(undefined), 8000);
    return () => clearTimeout(timer);
  }, [error]);
  return error ? (
    <div id="toast" role="alert" onClick={() => setError(undefined)}>
      {error.message}
    </div>
  ) : null;
}
