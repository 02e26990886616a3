// The rings of a loss surface as traces, with the loss written on some of them.

import { colour, line } from "./look.js";

const LABELLED = [1, 4, 7];
const EDGE = 0.13; // of the chart: a label keeps this far from its sides, and from the caption
const CLEAR = 0.22; // of the chart: this far from the path and from other labels is far enough

/** Each ring adds a tint, so the surface deepens towards its bottom. */
export function ringTraces(rings, ranges, path) {
  const tint = {
    ...line(colour("contour"), 0),
    fill: "toself",
    fillcolor: colour("depth"),
    hoverinfo: "skip",
  };
  const pen = { ...line(colour("contour"), 1), hoverinfo: "text" };
  const textfont = { size: 13, color: colour("muted"), shadow: `0 0 3px ${colour("paper")}` };
  return [
    ...rings.map(({ inside }) => ({ x: inside.x, y: inside.y, ...tint })),
    ...rings.map(({ x, y, text }) => ({ x, y, ...pen, hovertext: `loss ${text}` })),
    { ...labels(rings, ranges, path), mode: "text", textfont, hoverinfo: "skip" },
  ];
}

/** Each at the point of its ring that is furthest from the path and from the other labels. */
function labels(rings, [across, up], path) {
  const share = (value, [low, high]) => (value - low) / (high - low);
  const spots = ({ x, y }) =>
    x.map((_, i) => ({ x: x[i], y: y[i], u: share(x[i], across), v: share(y[i], up) }));
  const isInside = ({ u, v }) => Math.min(u, v) > EDGE && Math.max(u, v) < 1 - EDGE;
  const [taken, found] = [spots(path).filter(isInside), []];
  const room = (spot) => Math.min(CLEAR, ...taken.map(({ u, v }) => Math.hypot(u - spot.u, v - spot.v)));
  for (const ring of rings.filter((_, i) => LABELLED.includes(i))) {
    const choices = spots(ring).filter(isInside);
    const rooms = choices.map(room);
    const best = choices[rooms.indexOf(Math.max(...rooms))];
    if (!best) continue;
    taken.push(best);
    found.push({ ...best, text: ring.text });
  }
  return Object.fromEntries(["x", "y", "text"].map((key) => [key, found.map((label) => label[key])]));
}
