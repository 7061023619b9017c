/** The script of the page that `sonde profile --flame` writes. */

import { render, type VNode } from "preact";
import { useChanges } from "../state/changes";
import { Field } from "../widgets/controls";
import { t } from "../words";
import { FlameGraph, titleOf } from "./graph";
import { callsOf, type FlameData } from "./tree";

const data = JSON.parse(document.getElementById("data")?.textContent ?? "") as FlameData;
const calls = callsOf(data);

function Page(): VNode {
  useChanges();
  return (
    <>
      <strong>{titleOf(data)}</strong> <Field of="search" name={t("Search")} size={30} />
      <FlameGraph data={data} calls={calls} />
    </>
  );
}

document.title = titleOf(data);
document.body.style.font = "14px sans-serif";
render(<Page />, document.body.appendChild(document.createElement("div")));
