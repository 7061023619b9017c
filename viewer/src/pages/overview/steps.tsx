/** Steps over time, with the moment at which the job went wrong. */

import type { VNode } from "preact";
import type { Overview, Points } from "../../api/evidence";
import { count, duration, roundStep } from "../../format";
import { Chart, momentText } from "../../widgets/chart";
import { Notice, Section } from "../../widgets/layout";
import { t } from "../../words";

/** From the first step on. A count is read between steps, so a stretch of few would be far off. */
function stepTimes(points: Points): Points {
  const times: Points = [];
  let last = points.find(([, steps]) => steps > 0);
  const longest = ((points.at(-1)?.[0] ?? 0) - (last?.[0] ?? 0)) / 12;
  for (const point of points) {
    if (!last || point[1] <= last[1]) continue;
    if (point[1] - last[1] < 6 && point[0] - last[0] < longest) continue;
    const each = (point[0] - last[0]) / (point[1] - last[1]);
    times.push([last[0], each], [point[0], each]);
    last = point;
  }
  return times;
}

export function Steps({ data }: { data: Overview }): VNode {
  const { source, points, moments } = data.steps;
  const last = points.at(-1);
  if (!source || !last?.[1]) {
    return (
      <Section title={t("Steps")}>
        {moments.length > 0 && (
          <p>{t("From the job's start: {0}.", moments.map(momentText).join(t(", ")))}</p>
        )}
        <p class="faint">
          {t(
            "No steps were counted. sonde run counts collectives, lines that match --progress, or calls of sonde_step().",
          )}
        </p>
      </Section>
    );
  }
  const sources = {
    count: t("all collectives, so a step may count several times"),
    collectives: t("counted by collectives"),
    progress: t("lines that match --progress"),
    marks: t("calls of sonde_step()"),
  };
  const end = Math.max(data.job.duration, last[0]);
  const done: Points =
    data.outcome === "ok" && data.state !== "running" ? points : [...points, [end, last[1]]];
  const times = stepTimes(points);
  // A node's records are a few seconds old.
  const standstill = end - (points.find(([, steps]) => steps === last[1])?.[0] ?? end);
  const isStill =
    data.state === "running" &&
    standstill > Math.max(6e9, 5 * Math.max(...times.map(([, each]) => each)));
  const shared = { end, moments };
  return (
    <Section
      title={t("Steps")}
      tools={
        <span class="faint">
          {count(last[1])} · {sources[source]}
        </span>
      }
    >
      {isStill && <Notice>{t("No step has been counted for {0}.", duration(standstill))}</Notice>}
      <Chart
        {...shared}
        name={t("Steps")}
        height={105}
        format={count}
        step={(least) => roundStep(Math.max(least, 1))}
        lines={[{ name: t("Steps"), points: done, colour: "var(--accent)" }]}
      />
      {times.length > 0 && <h3 class="faint">{t("Step time")}</h3>}
      {times.length > 0 && (
        <Chart
          {...shared}
          hidesLabels
          name={t("Step time")}
          height={85}
          format={duration}
          lines={[{ name: t("Step time"), points: times, colour: "var(--series-1)" }]}
        />
      )}
    </Section>
  );
}
