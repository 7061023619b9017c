/** A source file beside the page, read-only. */

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Source } from "../api/evidence";
import { report } from "../api/offline";
import type { Run } from "../api/state";
import { type Answer, useAnswer } from "../api/use_answer";
import { baseName } from "../format";
import { settings } from "../state/settings";
import { go, numberIn } from "../state/view";
import { changeSettings } from "../state/workspace";
import { Choice, IconButton } from "../widgets/controls";
import { Answered, Notice } from "../widgets/layout";
import { NumberedLines } from "../widgets/lines";
import { t } from "../words";

const EDITORS: [string, string][] = [
  ["vscode://file{path}:{line}", "VS Code"],
  ["vscodium://file{path}:{line}", "VSCodium"],
  ["zed://file{path}:{line}", "Zed"],
  ["idea://open?file={path}&line={line}", "JetBrains"],
  ["subl://open?url=file://{path}&line={line}", "Sublime Text"],
];

/** It is read anew each time, since the user may be editing it. */
export function useSource(run: Run, file: string | null, line: number): Answer<Source> {
  return useAnswer("source", file === null ? null : { run: run.id, file, line }, {
    revision: run.revision,
  });
}

/** In a file that has changed, no line is marked: its number may now be another's. */
export function SourceText({
  source,
  line,
  around = 3000,
}: {
  source: Source;
  line: number;
  around?: number;
}): VNode {
  const all = useMemo(() => source.text.replace(/^\uFEFF|\r?\n$/g, "").split(/\r?\n/), [source]);
  const start = source.first ?? 1;
  const skipped = Math.max(0, Math.min(line - start, all.length) - around);
  return (
    <>
      {source.changed && (
        <Notice>
          {t(
            "This file has changed since the job was built or started. Line {0} may no longer be the one that ran.",
            line,
          )}
        </Notice>
      )}
      <NumberedLines
        isCode
        lines={all.slice(skipped, skipped + 2 * around + 1)}
        first={start + skipped}
        target={line}
        marks={new Map(source.changed ? [] : [[line, "marked"]])}
      />
    </>
  );
}

function EditorLink({ path, line }: { path: string; line: number }): VNode {
  const { editor } = settings;
  const encoded = path.split("/").map(encodeURIComponent).join("/");
  const isListed = EDITORS.some(([pattern]) => pattern === editor);
  return (
    <>
      <a href={editor.replace("{line}", String(line)).replace("{path}", () => encoded)}>
        {t("Open in editor")}
      </a>
      <Choice
        name={t("Editor")}
        options={isListed ? EDITORS : [...EDITORS, [editor, editor.split(":")[0] ?? ""]]}
        value={editor}
        onChange={(chosen) => changeSettings({ editor: chosen })}
      />
    </>
  );
}

export function SourcePanel({ run, file }: { run: Run; file: string }): VNode {
  const line = numberIn("line") ?? 0;
  const answer = useSource(run, file, line);
  return (
    <div class="panel source">
      <div class="bar">
        <strong class="grow" title={file}>
          {baseName(file)}
          {line > 0 && `:${line}`}
        </strong>
        {answer.data?.path && <EditorLink path={answer.data.path} line={line || 1} />}
        {report && <span class="faint">{t("An excerpt")}</span>}
        <IconButton
          name={t("Close")}
          sign="×"
          onClick={() => go({ file: undefined, line: undefined })}
        />
      </div>
      <Answered answer={answer}>{(source) => <SourceText source={source} line={line} />}</Answered>
    </div>
  );
}
