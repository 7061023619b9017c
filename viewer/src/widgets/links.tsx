/** Links to ranks, source and logs, and sentences that have them. */

import type { ComponentChildren, VNode } from "preact";
import type { Place, Statement } from "../api/evidence";
import { baseName, ranksText } from "../format";
import type { Changes } from "../state/view";
import { t } from "../words";
import { Link } from "./controls";

export function toRanks(ranks: string | number): Changes {
  return { rank: ranks, member: undefined, file: undefined, line: undefined };
}

export function toLog(log: string, line: number): Changes {
  return { tab: "Logs", log, at: line, first: undefined };
}

export function RankLink({
  ranks,
  children,
}: {
  ranks: string | number;
  children?: ComponentChildren;
}): VNode {
  return <Link to={toRanks(ranks)}>{children ?? ranksText(String(ranks))}</Link>;
}

export function SourceLink({
  place,
}: {
  place: Omit<Place, "function"> & { own?: boolean };
}): VNode | null {
  const { file, line, own: isOwn = true } = place;
  if (!file) return null;
  const text = line ? `${baseName(file)}:${line}` : baseName(file);
  // A library's debug file has such paths, and its source is not there.
  if (/^(\.\.?\/|<)/.test(file) && !isOwn)
    return (
      <span class="faint" title={file}>
        {text}
      </span>
    );
  return (
    <Link to={{ file, line: line ?? undefined }} title={file} class="place">
      {text}
    </Link>
  );
}

/** "rank 1" must not be found in "rank 12" or "rank 1-3". A sentence may give it a capital. */
function patternOf(links: Statement["links"]): RegExp {
  const texts = links.map(({ text }) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return new RegExp(`\\b(${texts.sort((a, b) => b.length - a.length).join("|")})(?![,-]?\\d)`, "i");
}

export function Sentence({ statement: { text, links, log } }: { statement: Statement }): VNode {
  const part = (words: string, index: number, parts: string[]) => {
    const link =
      index % 2 === 1 && links.find((one) => one.text.toLowerCase() === words.toLowerCase());
    if (!link) return words;
    // A rank in a quoted message may be one of any group.
    const isQuoted = parts.slice(0, index).join("").split(/["“”]/).length % 2 === 0;
    if (link.ranks) return isQuoted ? words : <RankLink ranks={link.ranks}>{words}</RankLink>;
    return (
      <Link to={{ file: link.file, line: link.line }} title={link.file}>
        {words}
      </Link>
    );
  };
  return (
    <>
      {links.length > 0 ? text.split(patternOf(links)).map(part) : text}
      {log && " "}
      {log && (
        <Link to={toLog(log.log, log.line)} class="chip" title={t("Show in the log")}>
          {baseName(log.log)}:{log.line}
        </Link>
      )}
    </>
  );
}

export function Sentences({ all }: { all: Statement[] }): VNode {
  return (
    <ul>
      {all.map((statement) => (
        <li>
          <Sentence statement={statement} />
        </li>
      ))}
    </ul>
  );
}
