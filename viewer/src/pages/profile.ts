import { get, type Run } from "../api";
import { type Child, div, fill, h } from "../dom";
import { type FlameData, FlameGraph } from "../flame";
import { t } from "../words";
import { showSource } from "./source";

export async function profilePage(run: Run): Promise<Child[]> {
  const host = div("");
  const ranks = h("input", { placeholder: t("Ranks, as 0,8-15") });
  const load = async () => {
    const data = await get<FlameData>("flame", { run: run.id, ranks: ranks.value.trim() });
    new FlameGraph(fill(host), data, t, (file, line) => void showSource(run.id, file, line));
  };
  ranks.onchange = load;
  await load();
  return [h("p", {}, ranks), host];
}
