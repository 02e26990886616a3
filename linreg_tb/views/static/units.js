// What each unit of a network's last hidden layer adds to its output.

import { axis, colour, columnAxis, hue, line, sentence } from "./look.js";
import { chunks, extent, padded, short } from "./numbers.js";
import { curveOf } from "./rows.js";

export function unitsFigure({ fit }) {
  const { shown, count, parts } = fit.units;
  const output = fit.classes.length ? "the log-odds" : fit.target.name;
  const at = (frame) => chunks(parts[frame], shown.length);
  const figure = (fit.inputs.length === 1 ? asCurves : asMaps)(fit, at, output);
  return {
    ...figure,
    description: `What each hidden unit adds to ${output}`,
    note: sentence(figure.note, shown.length < count && `the ${shown.length} largest of ${count}`),
  };
}

function asCurves({ inputs, units: { shown, parts } }, at, output) {
  const last = parts.findLast((each) => each.every(Number.isFinite)) ?? [];
  const range = extent([...parts[0], ...last]);
  const pen = (i) => ({ ...line(hue(i, shown.length), 2), role: "unit" });
  return {
    layout: {
      xaxis: columnAxis(inputs[0], inputs[0].range),
      yaxis: axis(`added to ${output}`, padded(range)),
    },
    traces: [{ x: inputs[0].range, y: [0, 0], ...line(colour("rule"), 1), hoverinfo: "skip" }],
    moving: (frame) => at(frame).map((part, i) => ({ ...curveOf(inputs, part), ...pen(i) })),
    note: "a line for each unit of the last hidden layer: with the bias, they add up to the model",
  };
}

function asMaps({ inputs, units: { shown, parts } }, at, output) {
  const across = Math.ceil(Math.sqrt(shown.length));
  const down = Math.ceil(shown.length / across);
  const reachAt = (frame) => Math.max(...extent(parts[frame]).map(Math.abs));
  const colorscale = [
    [0, hue(0, 2)],
    [0.5, colour("panel")],
    [1, hue(1, 2)],
  ];
  const bare = { showticklabels: false, showgrid: false, showline: false, ticks: "" };
  const tile = (part, i, reach) => {
    const z = chunks(part, Math.sqrt(part.length));
    const [x0, y0] = [i % across, down - 1 - Math.floor(i / across)].map((place) => place + 0.08);
    const place = { x0, y0, dx: 0.92 / z.length, dy: 0.92 / z.length };
    const look = { zmin: -reach, zmax: reach, colorscale, showscale: false, zsmooth: "fast", hoverinfo: "z" };
    return { type: "heatmap", z, ...place, ...look };
  };
  return {
    layout: {
      xaxis: axis(`${inputs[0].name}, in each square`, [0, across], bare),
      yaxis: axis(inputs[1].name, [0, down], bare),
      margin: { l: 30, r: 10, t: 26, b: 26 },
    },
    traces: [],
    replots: true,
    moving: (frame) => at(frame).map((part, i) => tile(part, i, reachAt(frame) || 1)),
    captionAt: (frame) => `deepest colour: ±${short(reachAt(frame), 2)}`,
    note: `each unit of the last hidden layer: orange raises ${output}, blue lowers it`,
  };
}
