/** Building the page. Whatever is given as a string stays text. */

export type Child = Node | string | null | undefined | false;
type Tags = HTMLElementTagNameMap;

export function h<Tag extends keyof Tags>(
  tag: Tag,
  properties: Partial<Tags[Tag]> = {},
  ...children: Child[]
): Tags[Tag] {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

export function fill<Host extends HTMLElement>(host: Host, ...children: Child[]): Host {
  host.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
  return host;
}

export function div(className: string, ...children: Child[]): HTMLDivElement {
  return h("div", { className }, ...children);
}

export function button(text: string, onclick: () => unknown, className = ""): HTMLButtonElement {
  return h("button", { onclick, className }, text);
}

export function choice<Value extends string>(
  name: string,
  options: [Value, string][],
  current: Value,
  change: (value: Value) => unknown,
): HTMLSelectElement {
  const items = options.map(([value, text]) =>
    h("option", { value, selected: value === current }, text),
  );
  const select = h("select", { ariaLabel: name, title: name }, ...items);
  select.onchange = () => {
    select.blur();
    change(select.value as Value);
  };
  return select;
}

export function meter(share: number): HTMLElement {
  const part = h("span");
  part.style.width = `${Math.min(100, 100 * share || 0)}%`;
  return h("span", { className: "meter" }, part);
}

/** A heading, what a row has there, and "text" or "text wide" unless that is a figure. */
export type Column<Row> = [string, (row: Row) => Child, string?];

export function table<Row>(columns: Column<Row>[], rows: Row[]): HTMLTableElement {
  const cell = (row: Row, [, read, className = ""]: Column<Row>) => {
    const content = read(row);
    return h(
      "td",
      { className, title: className && typeof content === "string" ? content : "" },
      content,
    );
  };
  return h(
    "table",
    {},
    h(
      "thead",
      {},
      h("tr", {}, ...columns.map(([name, , className = ""]) => h("th", { className }, name))),
    ),
    h(
      "tbody",
      {},
      ...rows.map((row) => h("tr", {}, ...columns.map((column) => cell(row, column)))),
    ),
  );
}

export function numberedLines(lines: string[], first: number, marked: number): HTMLElement {
  const host = div("lines");
  for (const [index, text] of lines.entries()) {
    const line = host.appendChild(div(first + index === marked ? "marked" : "", text));
    line.dataset.line = String(first + index);
    if (first + index === marked)
      requestAnimationFrame(() => line.scrollIntoView({ block: "center" }));
  }
  return host;
}

export function showDialog(title: string, ...children: Child[]): HTMLDialogElement {
  const dialog = h("dialog", {}, h("h2", {}, title), ...children);
  dialog.onclose = () => dialog.remove();
  (document.fullscreenElement ?? document.body).appendChild(dialog).showModal();
  return dialog;
}

export function toast(message: string): void {
  document.getElementById("toast")?.remove();
  const note = h("div", { id: "toast", role: "alert" }, message);
  (document.fullscreenElement ?? document.body).append(note);
  setTimeout(() => note.remove(), 6000);
}
