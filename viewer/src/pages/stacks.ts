import { get, type Run } from "../api";
import { button, type Child, div, h } from "../dom";
import { t } from "../words";
import { showSource } from "./source";

interface Frame {
  function: string | null;
  file: string | null;
  line: number | null;
  module: string | null;
}
interface TreeNode extends Frame {
  parent: number | null;
  ranks: string | null;
  threads: number;
}
interface Stacks {
  crashes: { signal: string | null; ranks: string | null; frames: Frame[] }[];
  tree: TreeNode[];
}

function frameLine(run: Run, { function: name, file, line, module }: Frame): HTMLElement {
  const place = file
    ? button(`${file.split("/").pop()}:${line}`, () => showSource(run.id, file, line ?? 1), "link")
    : h("span", { className: "faint" }, module?.split("/").pop());
  return div("frame", name ?? "??", " ", place);
}

function section(title: string, open: boolean, ...children: Child[]): HTMLElement {
  return h("details", { open }, h("summary", {}, title), ...children);
}

/** A chain of calls is one block, and the tree indents only where it branches. */
function branches(run: Run, tree: TreeNode[]): HTMLElement[] {
  const children = tree.map((): number[] => []);
  for (const [index, node] of tree.entries())
    if (node.parent !== null) children[node.parent]?.push(index);
  const branch = (first: number): HTMLElement => {
    const { ranks, threads } = tree[first] as TreeNode;
    const title =
      first < 2
        ? t(first === 0 ? "Main threads" : "Other threads")
        : `${ranks === null ? "" : `rank ${ranks} · `}×${threads}`;
    const block = section(title, first !== 1);
    for (let at = first; ;) {
      const [node, next = []] = [tree[at] as TreeNode, children[at]];
      if (at >= 2) block.append(frameLine(run, node));
      if (next.length === 1 && tree[next[0] as number]?.threads === node.threads) {
        at = next[0] as number;
        continue;
      }
      block.append(...next.map(branch));
      return block;
    }
  };
  return [0, 1].filter((root) => children[root]?.length).map(branch);
}

export async function stacksPage(run: Run): Promise<Child[]> {
  const { crashes, tree } = await get<Stacks>("stacks", { run: run.id });
  const blocks = [
    ...crashes.map(({ signal, ranks, frames }) =>
      section(
        [signal, ranks && `rank ${ranks}`].filter(Boolean).join(" · "),
        true,
        ...frames.map((frame) => frameLine(run, frame)),
      ),
    ),
    ...branches(run, tree),
  ];
  if (blocks.length === 0) throw new Error(t("This run has no stacks."));
  return blocks;
}
