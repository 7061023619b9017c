/** An interactive flame graph on a canvas. Names reach the page only as text. */

import { hash } from "./hash";

export interface FlameData {
  title: string;
  /** Name, module, file and line. */
  functions: [string, string, string, number][];
  /** Parent, function and seconds of each call. Call 0, the root, is not listed. */
  calls: [number, number, number][];
}

interface Call {
  name: string;
  module: string;
  source?: [file: string, line: number];
  seconds: number;
  start: number;
  depth: number;
  parent: Call | null;
  children: Call[];
}

const ROW = 18;

function buildTree(data: FlameData): Call[] {
  const root: Call = {
    name: "all",
    module: "",
    seconds: 0,
    start: 0,
    depth: 0,
    parent: null,
    children: [],
  };
  const calls = [root];
  for (const [number, index, seconds] of data.calls) {
    const parent = calls[number] ?? root;
    const [name, module, file, line] = data.functions[index] ?? ["", "", "", 0];
    const call: Call = {
      name,
      module,
      seconds,
      start: 0,
      depth: parent.depth + 1,
      parent,
      children: [],
    };
    if (file !== "") call.source = [file, line];
    if (parent === root) root.seconds += seconds;
    parent.children.push(call);
    calls.push(call);
  }
  for (const call of calls) {
    let start = call.start;
    for (const child of call.children.sort((a, b) => b.seconds - a.seconds)) {
      child.start = start;
      start += child.seconds;
    }
  }
  return calls;
}

/** Functions of one module share a hue. */
function colour(call: Call): string {
  if (call.module === "") return "hsl(0 0% 85%)";
  const hue = call.module.endsWith(".py") ? 120 : (hash(call.module) * 47) % 230;
  return `hsl(${hue + (hash(call.name) % 12)} 70% ${68 + (hash(call.name) % 11)}%)`;
}

export class FlameGraph {
  private readonly calls: Call[];
  private readonly root: Call;
  private focus: Call;
  private matches = new Set<Call>();
  private readonly canvas = document.createElement("canvas");
  private readonly status = document.createElement("div");

  constructor(
    host: HTMLElement,
    data: FlameData,
    private readonly translate: (text: string) => string = (text) => text,
    private readonly showSource?: (file: string, line: number) => void,
  ) {
    this.calls = buildTree(data);
    this.root = this.focus = this.calls[0] as Call;
    const title = document.createElement("strong");
    title.textContent = `${data.title} `;
    const search = document.createElement("input");
    search.type = "search";
    search.placeholder = search.ariaLabel = translate("Search (regular expression)");
    search.size = 30;
    search.oninput = () => this.search(search.value);
    this.status.role = "status";
    this.status.style.cssText = "height:20px;margin:6px 0;overflow:hidden;white-space:nowrap";
    this.status.textContent = translate(
      "Click a function to zoom in, and one above it to zoom out.",
    );
    this.canvas.style.cssText = "width:100%;display:block;cursor:pointer";
    this.canvas.onmousemove = (event) => this.describe(this.callAt(event));
    this.canvas.onclick = (event) => this.zoom(this.callAt(event));
    host.append(title, search, this.status, this.canvas);
    new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(this.status);
    this.draw();
  }

  private share(seconds: number): string {
    return `${((100 * seconds) / (this.root.seconds || 1)).toFixed(2)}%, ${seconds.toFixed(3)} s`;
  }

  private describe(call: Call | undefined): void {
    if (!call) return;
    const where = call.module === "" ? "" : ` in ${call.module}`;
    this.status.textContent = `${this.share(call.seconds)}: ${call.name}${where}`;
  }

  private zoom(call: Call | undefined): void {
    this.focus = call ?? this.focus;
    if (call?.source) this.showSource?.(...call.source);
    this.draw();
  }

  private search(pattern: string): void {
    let test = (name: string) => name.includes(pattern);
    try {
      const expression = new RegExp(pattern);
      test = (name) => expression.test(name);
    } catch {
      // Half-typed or not meant as an expression, such as "f(".
    }
    this.matches = new Set(this.calls.filter((call) => pattern !== "" && test(call.name)));
    const covered = new Set<Call | null>();
    let seconds = 0;
    for (const call of this.calls) {
      if (this.matches.has(call) && !covered.has(call.parent)) seconds += call.seconds;
      if (this.matches.has(call) || covered.has(call.parent)) covered.add(call);
    }
    this.status.textContent =
      pattern === "" ? "" : `${this.translate("Matched")}: ${this.share(seconds)}`;
    this.draw();
  }

  private callAt(event: MouseEvent): Call | undefined {
    const time = this.focus.start + (event.offsetX / this.canvas.clientWidth) * this.focus.seconds;
    let call: Call | undefined = this.root;
    for (let depth = Math.floor(event.offsetY / ROW); call && depth > 0; depth--) {
      call = call.children.find(
        (child) => time >= child.start && time < child.start + child.seconds,
      );
    }
    return call;
  }

  private draw(): void {
    const width = this.status.clientWidth;
    const scale = width / (this.focus.seconds || 1);
    const boxes = this.calls
      .map((call) => {
        const left = (call.start - this.focus.start) * scale;
        return {
          call,
          left: Math.max(left, 0),
          right: Math.min(left + call.seconds * scale, width),
        };
      })
      .filter(({ call, left, right }) => right - left >= 0.5 && call.depth < 800);
    const height = ROW * boxes.reduce((rows, { call }) => Math.max(rows, call.depth + 1), 1);
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    const context = this.canvas.getContext("2d") as CanvasRenderingContext2D;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "12px monospace";
    const letter = context.measureText("m").width;
    for (const { call, left, right } of boxes) {
      context.globalAlpha = call.depth < this.focus.depth ? 0.5 : 1;
      context.fillStyle = this.matches.has(call) ? "hsl(305 85% 70%)" : colour(call);
      context.fillRect(left, call.depth * ROW, Math.max(right - left - 1, 0.5), ROW - 1);
      const room = Math.floor((right - left - 6) / letter);
      if (room < 3) continue;
      context.fillStyle = "black";
      const label = call.name.length > room ? `${call.name.slice(0, room - 1)}…` : call.name;
      context.fillText(label, left + 3, call.depth * ROW + 13);
    }
  }
}
