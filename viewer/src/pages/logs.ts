import { get, type Run } from "../api";
import { button, type Child, choice, div, fill, h, numberedLines, table } from "../dom";
import { count } from "../format";
import { t } from "../words";

interface Finding {
  category: string;
  code: string | null;
  meaning: string;
  file: string;
  line: number;
  text: string;
  advice: string;
  count: number;
  ranks: string | null;
}

interface Logs {
  cause: Finding | null;
  follow_on: Finding[];
  files: string[];
}

export async function logsPage(run: Run): Promise<Child[]> {
  const { cause, follow_on: rest, files } = await get<Logs>("logs", { run: run.id });
  if (files.length === 0) throw new Error(t("This run has no logs."));
  const short = (file: string) => file.slice(run.path.length + 1);
  const host = div("");
  const show = async (
    file: string,
    first: number,
    marked = file === cause?.file ? cause.line : 0,
  ) => {
    const page = await get<{ first: number; lines: string[]; more: boolean }>("lines", {
      run: run.id,
      file,
      first,
    });
    const turn = (name: string, to: number, disabled: boolean) =>
      h("button", { disabled, onclick: () => show(file, to) }, t(name));
    fill(
      host,
      h("h2", {}, t("File")),
      div(
        "bar",
        choice(
          t("File"),
          files.map((path) => [path, short(path)]),
          file,
          (path) => show(path, 1),
        ),
        turn("Earlier", page.first - 400, page.first === 1),
        turn("Later", page.first + page.lines.length, !page.more),
      ),
      numberedLines(page.lines, page.first, marked),
    );
  };
  const link = (finding: Finding) =>
    button(
      `${short(finding.file)}:${finding.line}`,
      () => show(finding.file, finding.line - 10, finding.line),
      "link",
    );
  await show(cause?.file ?? (files[0] as string), (cause?.line ?? 0) - 10);
  return [
    cause
      ? div(
          "card",
          h("h1", {}, `${cause.category} ${cause.code ?? ""}`),
          `${cause.meaning}. ${cause.advice} `,
          link(cause),
        )
      : div("card ok", t("No cause was found.")),
    rest.length > 0 &&
      h(
        "details",
        { open: rest.length < 8 },
        h("summary", {}, t("Follow-on errors")),
        table<Finding>(
          [
            [t("Count"), (row) => count(row.count)],
            [t("ranks"), (row) => row.ranks],
            [t("Where"), link, "text"],
            ["", (row) => row.text, "text wide"],
          ],
          rest.slice(0, 200),
        ),
      ),
    host,
  ];
}
