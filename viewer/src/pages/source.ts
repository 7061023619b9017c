/** A source file beside the page, read-only. */

import { get } from "../api";
import { button, choice, div, h, numberedLines } from "../dom";
import { saveSettings, settings } from "../settings";
import { t } from "../words";

const EDITORS: [string, string][] = [
  ["vscode://file{path}:{line}", "VS Code"],
  ["vscodium://file{path}:{line}", "VSCodium"],
  ["zed://file{path}:{line}", "Zed"],
  ["idea://open?file={path}&line={line}", "JetBrains"],
  ["subl://open?url=file://{path}&line={line}", "Sublime Text"],
];

export async function showSource(run: number, file: string, line: number): Promise<void> {
  const source = await get<{ path: string; text: string }>("source", { run, file }).catch(
    (error: Error) => error,
  );
  const panel = div("source");
  const bar = div(
    "bar",
    h("strong", { className: "grow", title: file }, `${file.split("/").pop()}:${line}`),
  );
  if (source instanceof Error) {
    panel.append(bar, h("p", { className: "faint" }, source.message));
  } else {
    const path = source.path.split("/").map(encodeURIComponent).join("/");
    const target = () => settings.editor.replace("{line}", String(line)).replace("{path}", path);
    const link = h("a", { href: target() }, t("Open in editor"));
    bar.append(
      link,
      choice(t("Editor"), EDITORS, settings.editor, (editor) =>
        saveSettings({ editor }).finally(() => (link.href = target())),
      ),
    );
    panel.append(bar, numberedLines(source.text.split(/\r?\n/), 1, line));
  }
  bar.append(button(t("Close"), () => panel.remove()));
  document.querySelector(".source")?.remove();
  document.querySelector("main")?.append(panel);
}
