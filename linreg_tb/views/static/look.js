// How traces and axes look, for every figure. The colours are the style sheets'.

export const MARGIN = { l: 66, r: 10, t: 6, b: 42 };

const known = {}; // to ask for a style in the middle of a step would make the browser work it all out again

export function colour(name) {
  const root = document.documentElement;
  known[root.className + name] ??= getComputedStyle(root).getPropertyValue(`--${name}`).trim();
  return known[root.className + name];
}

/** Plotly reads tags and entities in its texts, and a column's name must stay as it is. */
export const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export const line = (color, width = 2, dash = "solid") => ({ mode: "lines", line: { color, width, dash } });

export function dots(color, size, more = {}) {
  return { mode: "markers", marker: { color, size, symbol: "circle", ...more } };
}

/** The dot that marks the present step. */
export const here = (color, size = 13) => dots(color, size, { line: { color: colour("paper"), width: 2 } });

export const guide = (name) => ({ ...line(colour("ink"), 1.5, "dot"), name, hoverinfo: "skip" });

/** A see-through fill inside closed outlines. */
export function area(color, opacity) {
  return { ...line(color, 0), fill: "toself", fillcolor: color, opacity, hoverinfo: "skip" };
}

/** The colour of one among `count` runs, classes or weights. Many get the rainbow, in their order. */
export function hue(index, count) {
  const hues = colour("hues").split(/\s+/);
  if (count <= hues.length) return hues[index];
  return `hsl(${Math.round(270 * (1 - index / (count - 1)))}, 75%, ${colour("lightness")})`;
}

/** A trace of a compared run, which a download names in its legend. */
export function ofRun({ run, label, look }) {
  return { ...look, meta: run, label, hoverinfo: "text", hovertext: plain(label) };
}

export const sentence = (...notes) => notes.filter(Boolean).join("; ");

/** The axis of a column, whose numbers may be days since 1970. */
export const columnAxis = ({ name, date }, range, more = {}) =>
  axis(name, range, date ? { type: "date", nticks: 5, ...more } : more);

/** @returns {any} */
export function axis(title, range, more = {}) {
  return {
    title: { text: plain(title.length > 44 ? `${title.slice(0, 43)}…` : title), standoff: 6 },
    range,
    gridcolor: colour("grid"),
    linecolor: colour("rule"),
    showline: true,
    zeroline: false,
    exponentformat: Math.max(...range.map(Math.abs)) < 1e9 && range[1] - range[0] > 1e-2 ? "B" : "e",
    tickfont: { size: 13 },
    ...more,
  };
}

/** The layout of a figure in 3D, from the column and range of each axis. */
export function solidLayout(axes, eye) {
  const look = { gridcolor: colour("rule"), showspikes: false, tickfont: { size: 11 }, nticks: 5 };
  const [xaxis, yaxis, zaxis] = axes.map(([column, range]) => columnAxis(column, range, look));
  for (const { title } of [xaxis, yaxis, zaxis]) title.font = { size: 12 };
  const camera = { eye, center: { x: 0, y: 0, z: -0.28 } };
  const shape = { aspectmode: "manual", aspectratio: { x: 1.15, y: 1.15, z: 0.8 } };
  return { scene: { xaxis, yaxis, zaxis, camera, ...shape }, margin: { l: 0, r: 0, t: 0, b: 0 } };
}

/** A see-through surface of one colour. */
export function sheet(color, opacity) {
  const colorscale = [0, 1].map((end) => [end, color]);
  return { type: "surface", colorscale, opacity, showscale: false, hoverinfo: "skip" };
}

export function baseLayout() {
  return {
    margin: MARGIN,
    font: { family: "Helvetica, Arial, sans-serif", size: 13, color: colour("ink") },
    paper_bgcolor: colour("paper"),
    plot_bgcolor: colour("paper"),
    showlegend: false,
    hovermode: "closest",
  };
}
