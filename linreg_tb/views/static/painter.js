// Paints a plotly trace as one or two SVG paths. Plotly redraws a whole chart for any change, which is too
// slow for a slider, so the traces that move are painted over it by this.

import { svgElement } from "./dom.js";

const DASHES = { solid: "none", dash: "8 5", dot: "2 4", dashdot: "8 3 2 3", longdash: "14 5" };
const at = ([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`;

/** `points` are in pixels, and whatever lies outside the box of this `size` is left out. */
export function paint({ mode, line, marker, fillcolor, opacity = 1 }, points, size) {
  const paths = [];
  if (fillcolor) paths.push({ d: outlines(points), fill: fillcolor });
  if (mode.includes("lines") && line.width) {
    const pen = { stroke: line.color, "stroke-width": line.width, "stroke-dasharray": DASHES[line.dash] };
    paths.push({ d: polyline(points, size), fill: "none", "stroke-linejoin": "round", ...pen });
  }
  if (mode.includes("markers")) {
    const inside = points.filter((point) => point.every((value, i) => value >= 0 && value <= size[i]));
    const d = marker.symbol === "arrow" ? arrowhead(...points) : inside.map(stamp(marker)).join("");
    const pen = { stroke: marker.line?.color ?? "none", "stroke-width": marker.line?.width ?? 0 };
    paths.push({ d, fill: marker.color, opacity: marker.opacity ?? 1, ...pen });
  }
  const drawn = paths.filter(({ d }) => d).map((attributes) => svgElement("path", attributes));
  return svgElement("g", { opacity }, ...drawn);
}

/** A small picture of a trace, for a key. */
export function swatch(trace) {
  const marker = trace.marker && { ...trace.marker, size: 9, opacity: 1 };
  const stroke = trace.fill ? [[0, 1], [20, 1], [20, 11], [0, 11]] : [[0, 6], [20, 6]];
  const points = trace.mode === "markers" ? [[6, 6]] : stroke;
  const width = points.length === 1 ? 12 : 20;
  const mode = trace.mode.split("+")[0];
  const picture = paint({ ...trace, mode, marker, opacity: trace.fill ? 0.35 : 1 }, points, [width, 12]);
  return svgElement("svg", { class: "swatch", width, height: 12 }, picture);
}

function stamp({ symbol, size }) {
  const r = size / 2;
  const d = 1.3 * r;
  const shapes = {
    circle: `m${-r},0a${r},${r} 0 1 0 ${size},0a${r},${r} 0 1 0 ${-size},0`,
    diamond: `m${-d},0l${d},${d} ${d},${-d} ${-d},${-d}z`,
    square: `m${-r},${-r}h${size}v${size}h${-size}z`,
    "triangle-up": `m0,${-d}l${d},${d + r}h${-2 * d}z`,
  };
  return (point) => `M${at(point)}${shapes[symbol.replace("-open", "")]}`;
}

function arrowhead([fromX, fromY], [x, y]) {
  const angle = Math.atan2(y - fromY, x - fromX);
  const corner = (turn, back) => at([x - back * Math.cos(angle + turn), y - back * Math.sin(angle + turn)]);
  return Number.isFinite(angle) ? `M${corner(0, -4)}L${corner(0.6, 11)}L${corner(-0.6, 11)}z` : "";
}

/** A point that is not a number ends one outline, and the next begins. */
function outlines(points) {
  const isPoint = (point) => point?.every(Number.isFinite);
  return points
    .map((point, i) => (isPoint(point) ? (isPoint(points[i - 1]) ? "L" : "M") + at(point) : ""))
    .join("");
}

function polyline(points, size) {
  let [d, pen] = ["", ""];
  for (let i = 1; i < points.length; i++) {
    const [from, to] = clipped(points[i - 1], points[i], size)?.map(at) ?? [];
    if (to) [d, pen] = [`${d}${from === pen ? "" : `M${from}`}L${to}`, to];
  }
  return d;
}

/** The part of a segment inside the box (Liang and Barsky). A diverging path is too long for a browser. */
function clipped(from, to, size) {
  let [enter, leave] = [0, 1];
  for (const i of [0, 1]) {
    const ends = [-from[i], size[i] - from[i]].map((gap) => gap / (to[i] - from[i]));
    [enter, leave] = [Math.max(enter, Math.min(...ends)), Math.min(leave, Math.max(...ends))];
  }
  if (!(enter < leave)) return null;
  return [enter, leave].map((share) => from.map((value, i) => value + share * (to[i] - value)));
}
