/** Below the timeline: which tracks it shows, and how. */

import type { VNode } from "preact";
import { settings } from "../state/settings";
import { go, view } from "../state/view";
import { changeSettings } from "../state/workspace";
import { Choice, Field, IconButton } from "../widgets/controls";
import { t } from "../words";
import { activeSide, type Side } from "./side";

function Filters({ sides }: { sides: Side[] }): VNode {
  const options: [string, string][] = [["", t("All tracks")]];
  if (
    view.rows === "devices" ||
    sides.some(({ data }) => data.processes.some(({ order }) => order === 1))
  )
    options.push(["devices", t("Devices")]);
  if (view.rows === "collectives" || sides.some(({ collectives }) => collectives?.tracks.length))
    options.push(["collectives", t("Collectives")]);
  return (
    <>
      {options.length > 1 && (
        <Choice
          name={t("Tracks")}
          value={view.rows ?? ""}
          options={options}
          onChange={(rows) => go({ rows })}
        />
      )}
      {(view.only || sides.some(({ hasRanks }) => hasRanks)) && (
        <Field of="only" name={t("Ranks")} size={6} />
      )}
    </>
  );
}

function toggleFullScreen(): unknown {
  return document.fullscreenElement
    ? document.exitFullscreen()
    : document.querySelector("main")?.requestFullscreen();
}

function hintFor(sides: Side[]): string {
  const { collectives } = activeSide(sides);
  if (sides.length > 1) return t("Search and Ctrl+A act on the run that was last clicked.");
  if (!collectives?.count)
    return t("Click an event for its details, or drag over an area for its totals.");
  return collectives.drawn.length > 0
    ? t("Dotted lines join the ranks of one collective.")
    : t("Zoom in to see which ranks' collectives belong together.");
}

export function Footer({ sides }: { sides: Side[] }): VNode {
  return (
    <div class="bar toolbar footer">
      <Filters sides={sides} />
      <span class="hint faint" title={hintFor(sides)}>
        {hintFor(sides)}
      </span>
      <Choice
        name={t("Unit")}
        value={settings.unit}
        onChange={(unit) => changeSettings({ unit })}
        options={[
          ["auto", t("Auto units")],
          ["s", "s"],
          ["ms", "ms"],
          ["µs", "µs"],
          ["ns", "ns"],
        ]}
      />
      <Choice
        name={t("Row height")}
        value={settings.rowHeight}
        onChange={(rowHeight) => changeSettings({ rowHeight })}
        options={[
          ["14", t("Small")],
          ["20", t("Medium")],
          ["32", t("Large")],
        ]}
      />
      <IconButton name={t("Full screen")} sign="⤢" onClick={toggleFullScreen} />
    </div>
  );
}
