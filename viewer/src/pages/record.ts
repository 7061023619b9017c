import type { Query, Recording } from "../api";
import { type Child, div, h } from "../dom";
import { t } from "../words";

const kinds = { trace: true, profile: false };

export function recordPage(
  recording: Recording,
  act: (name: string, query?: Query) => void,
): Child[] {
  const tick = (kind: keyof typeof kinds, name: string) =>
    h(
      "label",
      {},
      h("input", {
        type: "checkbox",
        checked: kinds[kind],
        onchange: () => (kinds[kind] = !kinds[kind]),
      }),
      ` ${t(name)}`,
    );
  const start = () => act("record", { trace: Number(kinds.trace), profile: Number(kinds.profile) });
  return [
    h(
      "pre",
      { className: "card ok" },
      recording.command
        .map((word) => (/^[\w./=:,-]+$/.test(word) ? word : JSON.stringify(word)))
        .join(" "),
    ),
    div(
      "bar",
      h("button", { className: "primary", disabled: recording.running, onclick: start }, t("Run")),
      h("button", { disabled: !recording.running, onclick: () => act("stop") }, t("Stop")),
      tick("trace", "Calls, kernels and copies"),
      tick("profile", "CPU profile"),
      recording.status !== null &&
        h(
          "span",
          { className: recording.status ? "alarm" : "faint" },
          `${t("Exit status")}: ${recording.status}`,
        ),
    ),
    h("pre", { role: "log" }, recording.log),
  ];
}
