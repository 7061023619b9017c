/** The stacks of what has failed, and those of all ranks merged. */

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Stacks, TreeNode } from "../api/evidence";
import type { Run } from "../api/state";
import { useEvidence, useOverview } from "../api/use_answer";
import { count, whoText } from "../format";
import { settings } from "../state/settings";
import { Answered, Empty, Fold, Notice, Section } from "../widgets/layout";
import { RankLink, Sentence } from "../widgets/links";
import { Frames, Threads, threadText } from "../widgets/stack";
import { t } from "../words";
import { SnapshotButton, snapshotText } from "./overview/page";

const MOST_OPEN = 8;

/** Calls through which the same threads go are one block, so the tree indents only where it forks. */
interface Branch {
  nodes: TreeNode[];
  children: () => Branch[];
}

function branchesOf(tree: TreeNode[]): (root: number) => Branch[] {
  const children = tree.map((): number[] => []);
  for (const [index, { parent }] of tree.entries())
    if (parent !== null) children[parent]?.push(index);
  const node = (index: number) => tree[index] as TreeNode;
  const below = (parent: number): Branch[] =>
    [...(children[parent] ?? [])]
      .sort(
        (a, b) =>
          Number(node(b).suspect) - Number(node(a).suspect) || node(b).threads - node(a).threads,
      )
      .map((first) => {
        const chain = [first];
        for (let at = first; children[at]?.length === 1; chain.push(at)) {
          at = children[at]?.[0] as number;
          if (node(at).threads !== node(first).threads) break;
        }
        return { nodes: chain.map(node), children: () => below(chain.at(-1) as number) };
      });
  return below;
}

function Branches({ all }: { all: Branch[] }): VNode {
  const block = ({ nodes, children }: Branch, position: number) => {
    const first = nodes[0] as TreeNode;
    const title = (
      <>
        {first.suspect && <span class="badge">{t("Suspect")}</span>}
        {first.ranks && <RankLink ranks={first.ranks} />}
        <span class="faint">
          {" "}
          {first.threads === 1 ? threadText(first) : t("{0} threads", count(first.threads))}
        </span>
      </>
    );
    return (
      <Fold
        key={`${first.function} ${first.offset}`}
        class={first.suspect ? "branch suspect" : "branch"}
        title={title}
        isOpen={position < MOST_OPEN}
      >
        {() => (
          <>
            <Frames frames={nodes} />
            <Branches all={children()} />
          </>
        )}
      </Fold>
    );
  };
  return <>{all.map(block)}</>;
}

function AllStacks({ data: { processes, more, tree } }: { data: Stacks }): VNode {
  const below = useMemo(() => branchesOf(tree), [tree]);
  const [main, others] = [below(0), below(1)];
  if (processes.length + main.length + others.length === 0)
    return (
      <Empty>
        {t("This run has no stacks. They are taken at a crash, a failing exit or a hang.")}
      </Empty>
    );
  return (
    <>
      {processes.map((process) => (
        <section class={process.suspect ? "process suspect" : "process"}>
          <h3>
            {process.suspect && <span class="badge">{t("Suspect")}</span>}
            {whoText(process)}
          </h3>
          <p>
            <Sentence statement={process.statement} />{" "}
            {process.alike > 0 && (
              <span class="faint">
                {t("Other processes at the same place: {0}.", count(process.alike))}
              </span>
            )}
          </p>
          <Threads process={process} />
        </section>
      ))}
      {more > 0 && <p class="faint">{t("{0} more are left out.", more)}</p>}
      {main.length > 0 && (
        <Section
          title={t("Main threads")}
          tools={<span class="faint">{t("merged, outermost frame first")}</span>}
        >
          <Branches all={main} />
        </Section>
      )}
      {others.length > 0 && (
        <Section title={t("Other threads")}>
          <Fold class="thread" title={t("{0} threads", count(tree[1]?.threads ?? 0))}>
            {() => <Branches all={others} />}
          </Fold>
        </Section>
      )}
    </>
  );
}

export function StacksPage({ run }: { run: Run }): VNode {
  const answer = useEvidence<Stacks>("stacks", run, {}, { lang: settings.language });
  const overview = useOverview(run).data;
  return (
    <div class="page">
      {overview?.snapshot?.outlived && <Notice>{snapshotText(overview)}</Notice>}
      <div class="bar">
        {overview?.state === "running" && <SnapshotButton run={run} />}
        {overview?.snapshot?.outlived === false && (
          <span class="faint">{snapshotText(overview)}</span>
        )}
      </div>
      <Answered answer={answer}>{(data) => <AllStacks data={data} />}</Answered>
    </div>
  );
}
