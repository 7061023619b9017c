/** Runs in the page, and lists the controls that are clipped, wrapped or out of reach. */
export function findFlaws() {
  const flaws = [];
  const note = (what, element) => flaws.push(`${what}: ${element.outerHTML.slice(0, 120)}`);
  const linesOf = (element) => {
    const range = document.createRange();
    range.selectNodeContents(element);
    return range.getBoundingClientRect().height / parseFloat(getComputedStyle(element).fontSize);
  };
  const isCutAtSide = (element) => {
    const box = element.getBoundingClientRect();
    const frame = element
      .closest(".panel, .page, .details, aside, dialog, body")
      .getBoundingClientRect();
    return box.left < frame.left - 1 || box.right > frame.right + 1;
  };
  const controls =
    "button:not(.row, .title, .name), select, input, th, td:not(.wide), label, h2, .badge, .chip";
  for (const element of document.querySelectorAll(controls)) {
    if (!element.checkVisibility()) continue;
    if (element.textContent && !element.matches("select") && linesOf(element) > 2.4)
      note("wrapped", element);
    if (element.scrollWidth > element.clientWidth + 1 && !element.matches("select, input, dd > *"))
      note("clipped", element);
    if (isCutAtSide(element)) note("out of its frame", element);
  }
  for (const element of document.querySelectorAll(
    "html, .page, .rows, .details, .scrolling, aside",
  )) {
    if (element.scrollWidth > element.clientWidth + 1) note("scrolls sideways", element);
  }
  for (const bar of document.querySelectorAll("header, .toolbar")) {
    if (bar.clientHeight > 48) note("on two rows", bar);
  }
  if (document.documentElement.scrollHeight > innerHeight)
    note("the window scrolls", document.body);
  return flaws;
}

/** Each page and panel, for the runs of tests/serve/test_layout.py, and what shows that it is drawn. */
export const VIEWS = [
  ["run=0&tab=Overview", ".waits"],
  ["run=0&tab=Overview&rank=0-1&colour=waiting", ".panel .frame"],
  ["run=0&tab=Stacks", ".variables"],
  [
    `run=0&tab=Stacks&line=24&file=${encodeURIComponent(`${process.cwd()}/stencil.c`)}`,
    ".source .marked",
  ],
  ["run=0&tab=Logs&grep=step", ".errors td"],
  ["run=0&tab=Communication", ".pairs td"],
  ["run=0&tab=Communication&rank=1", ".panel .frame"],
  ["run=0&tab=Memory", "td"],
  ["run=0&tab=Flame graph&ranks=2&against=others", "h2"],
  ["run=1&tab=Timeline&find=nccl&event=first", ".facts"],
  ["run=1&tab=Timeline&vs=2&area=0,1000000", ".details td"],
  ["run=1&tab=Summary", "td"],
  ["tab=Record", ".output"],
];
