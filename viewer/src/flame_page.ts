/** The script of the page that `sonde profile --flame` writes. */

import { type FlameData, FlameGraph } from "./flame";

document.body.style.font = "14px sans-serif";
const data = JSON.parse(document.getElementById("data")?.textContent ?? "") as FlameData;
document.title = data.title;
new FlameGraph(document.body, data);
