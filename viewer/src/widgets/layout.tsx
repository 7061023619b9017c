/** Sections, notices and tables. */

import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Answer } from "../api/use_answer";
import { count } from "../format";
import { t } from "../words";

interface Parent {
  children: ComponentChildren;
}

export function Section({
  title,
  tools,
  children,
}: Parent & { title: string; tools?: ComponentChildren }): VNode {
  return (
    <section>
      <div class="bar heading">
        <h2>{title}</h2>
        {tools}
      </div>
      {children}
    </section>
  );
}

export function Notice({ children }: Parent): VNode {
  return (
    <div class="notice" role="note">
      {children}
    </div>
  );
}

export function Empty({ children }: Parent): VNode {
  return <p class="empty">{children}</p>;
}

/** An answer, or in its place the error or a sign of waiting. */
export function Answered<Result>({
  answer,
  children,
}: {
  answer: Answer<Result>;
  children: (data: Result) => ComponentChildren;
}): VNode {
  if (answer.error !== undefined)
    return (
      <p class="empty alarm" role="alert">
        {answer.error}
      </p>
    );
  if (answer.data === undefined) return <p class="empty waiting">{t("Reading…")}</p>;
  return <>{children(answer.data)}</>;
}

/** Its content is made only while it is open. */
export function Fold({
  title,
  isOpen = false,
  class: name,
  children,
}: {
  title: ComponentChildren;
  isOpen?: boolean;
  class?: string;
  children: () => ComponentChildren;
}): VNode {
  const [open, setOpen] = useState(isOpen);
  return (
    <details class={name} open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{title}</summary>
      {open && children()}
    </details>
  );
}

export function Warnings({ all }: { all: string[] }): VNode | null {
  if (all.length === 0) return null;
  if (all.length === 1) return <Notice>{all[0]}</Notice>;
  return (
    <Notice>
      <Fold
        title={
          <>
            {all[0]} <b>{t("({0} more)", all.length - 1)}</b>
          </>
        }
      >
        {() => (
          <ul>
            {all.slice(1).map((text) => (
              <li>{text}</li>
            ))}
          </ul>
        )}
      </Fold>
    </Notice>
  );
}

export function Meter({ share }: { share: number }): VNode {
  return (
    <span class="meter">
      <span style={{ width: `${Math.min(100, 100 * share || 0)}%` }} />
    </span>
  );
}

export function Facts({ all }: { all: [string, ComponentChildren][] }): VNode {
  return (
    <dl class="facts">
      {all
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div>
            <dt>{name}</dt>
            <dd title={typeof value === "string" ? value : undefined}>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** A heading, what a row has there, and "text" or "text wide" unless that is a figure. */
export type Column<Row> = [ComponentChildren, (row: Row) => ComponentChildren, string?];

/** It says how many rows it leaves out, and shows more on request. */
export function Table<Row>({
  columns,
  rows,
  first = 50,
}: {
  columns: Column<Row>[];
  rows: Row[];
  first?: number;
}): VNode {
  const [shown, setShown] = useState(first);
  const cell = (row: Row, [, read, name]: Column<Row>) => {
    const content = read(row);
    return (
      <td class={name} title={name && typeof content === "string" ? content : undefined}>
        {content}
      </td>
    );
  };
  return (
    <>
      <div class="rows">
        <table>
          <thead>
            <tr>
              {columns.map(([title, , name]) => (
                <th class={name}>{title}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice(0, shown).map((row) => (
              <tr>{columns.map((column) => cell(row, column))}</tr>
            ))}
          </tbody>
        </table>
      </div>
      {rows.length > shown && (
        <p class="bar faint more">
          {t("{0} of {1} rows", count(shown), count(rows.length))}
          <button onClick={() => setShown(shown + 500)}>{t("Show more")}</button>
        </p>
      )}
    </>
  );
}
