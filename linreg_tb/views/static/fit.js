// The data, with the model at this step. A row is [features…, y], and a model is [weights…, b].

import { axis, colour, dots, line, sheet, solidLayout } from "./look.js";
import { extent, linspace, mean, padded } from "./numbers.js";

const FEW_ROWS = 40; // up to here, each row's error is drawn as a stick

export const hasPlane = ({ features, powers }) => features.length === 2 && !powers;

export function fitFigure({ scene: { fit }, on }) {
  const kind = fit.powers || hasPlane(fit) ? againstFeatures : againstActual;
  const figure = (on("residuals") ? residuals : on("plane") && hasPlane(fit) ? plane : kind)(fit);
  const counts = [fit.train.length, fit.rows].map((count) => count.toLocaleString("en"));
  const sampled = fit.train.length < fit.rows && `${counts[0]} of ${counts[1]} rows`;
  return { ...figure, note: [figure.note, sampled].filter(Boolean).join("; ") };
}

function predict(model, row) {
  let sum = model.at(-1);
  for (let i = 0; i < model.length - 1; i++) sum += model[i] * row[i];
  return sum;
}

const actual = (row) => row.at(-1);
const guide = (name) => ({ ...line(colour("ink"), 1.5, "dot"), name, hoverinfo: "skip" });
const allRows = (fit) => [...fit.train, ...(fit.test ?? [])];

/** The training rows and the test rows, each coordinate being a function of the row. */
function clouds(fit, coordinates, color = colour("rows")) {
  const size = fit.train.length <= FEW_ROWS ? 9 : fit.train.length <= 300 ? 6 : 4;
  const opacity = size > 4 ? 0.8 : 0.6;
  const cloud = (rows, name, look) => {
    const columns = Object.entries(coordinates).map(([key, of]) => [key, rows.map(of)]);
    return { ...Object.fromEntries(columns), ...look, name, hoverinfo: "x+y+z" };
  };
  const train = cloud(fit.train, fit.test ? "train" : "data", dots(color, size, { opacity }));
  const testLook = dots(colour("test"), size, { opacity, symbol: "diamond" });
  return fit.test ? [train, cloud(fit.test, "test", testLook)] : [train];
}

/** Wide enough for the data and for the model that descent starts from. */
function targetRange(fit) {
  return padded(extent(allRows(fit).flatMap((row) => [actual(row), predict(fit.models[0], row)])), 0.12);
}

/** One panel for a line or a curve over one column, and two for two features. */
function againstFeatures(fit) {
  const shown = fit.powers ? [fit.powers.indexOf(1)] : [0, 1];
  const means = fit.features.map((_, i) => mean(fit.train.map((row) => row[i])));
  const layout = { yaxis: axis(fit.target, targetRange(fit)) };
  const panels = shown.map((feature, panel) => {
    const range = padded(extent(allRows(fit).map((row) => row[feature])));
    const domain = fit.powers ? [0, 1] : [0.52 * panel, 0.52 * panel + 0.48];
    layout[panel ? "xaxis2" : "xaxis"] = axis(fit.features[feature], range, { domain, anchor: "y" });
    const x = linspace(...range, 120);
    const rows = x.map((value) => fit.powers?.map((power) => value ** power) ?? means.with(feature, value));
    return {
      feature,
      curve: (model) => ({ x, y: rows.map((row) => predict(model, row)), hoverinfo: "skip" }),
      place: (trace) => (panel ? { ...trace, xaxis: "x2", name: undefined } : trace),
    };
  });
  const still = ({ feature, curve }) => [
    ...clouds(fit, { x: (row) => row[feature], y: actual }),
    { ...curve(fit.exact), ...line(colour("best"), 2.5, "dash"), name: fit.exactName },
    ...(fit.truth ? [{ ...curve(fit.truth), ...guide("true") }] : []),
  ];
  const sticks = (model, feature) => ({
    x: fit.train.flatMap((row) => [row[feature], row[feature], NaN]),
    y: fit.train.flatMap((row) => [actual(row), predict(model, row), NaN]),
    ...line(colour("gradient"), 1.5),
    name: "errors",
  });
  const moving = (model, { feature, curve }) => [
    ...(fit.powers && fit.train.length <= FEW_ROWS ? [sticks(model, feature)] : []),
    { ...curve(model), ...line(colour("model"), 3.5), opacity: 0.85, name: "this step", role: "model" },
  ];
  return {
    description: `${fit.target} against ${shown.map((i) => fit.features[i]).join(" and ")}, with the model`,
    layout,
    traces: panels.flatMap((panel) => still(panel).map(panel.place)),
    moving: (frame) => panels.flatMap((panel) => moving(fit.models[frame], panel).map(panel.place)),
    note: fit.powers ? "" : "other feature at its mean",
  };
}

function againstActual(fit) {
  const range = padded(extent(allRows(fit).map(actual)));
  const cloudsOf = (model, color) => clouds(fit, { x: actual, y: (row) => predict(model, row) }, color);
  const [best] = cloudsOf(fit.exact, colour("contour"));
  return {
    description: `Predicted against actual ${fit.target}`,
    layout: { xaxis: axis(`actual ${fit.target}`, range), yaxis: axis("predicted", targetRange(fit)) },
    traces: [
      { x: range, y: range, ...guide("perfect") },
      { ...best, opacity: 0.5, name: fit.exactName },
    ],
    moving(frame) {
      const [train, ...test] = cloudsOf(fit.models[frame], colour("model"));
      return [{ ...train, name: "this step", role: "model" }, ...test];
    },
  };
}

function residuals(fit) {
  const column = fit.powers?.indexOf(1);
  const x = fit.powers ? (row) => row[column] : (row) => predict(fit.exact, row);
  const title = fit.powers ? fit.features[column] : `${fit.exactName} prediction`;
  const range = padded(extent(allRows(fit).map(x)));
  const residual = (frame) => (row) => predict(fit.models[frame], row) - actual(row);
  return {
    description: `Residuals against ${title}`,
    layout: { xaxis: axis(title, range) },
    traces: [{ x: range, y: [0, 0], ...guide("no error") }],
    moving(frame) {
      const [train, ...test] = clouds(fit, { x, y: residual(frame) }, colour("model"));
      return [{ ...train, name: "this step", role: "model" }, ...test];
    },
    // Residuals shrink by orders of magnitude. The axis follows in jumps, so that the shrinking shows.
    yaxisAt(frame) {
      const largest = Math.max(...extent(allRows(fit).map(residual(frame))).map(Math.abs)) || 1;
      const reach = 1.05 * 3 ** Math.ceil(Math.log(largest) / Math.log(3));
      return axis("predicted − actual", [-reach, reach]);
    },
  };
}

function plane(fit) {
  const [x, y] = [0, 1].map((i) => padded(extent(allRows(fit).map((row) => row[i]))));
  const corners = [[x[0], y[0]], [x[1], y[0]], [x[1], y[1]], [x[0], y[1]], [x[0], y[0]]];
  const rim = (model, name, look) => ({
    type: "scatter3d",
    x: corners.map((corner) => corner[0]),
    y: corners.map((corner) => corner[1]),
    z: corners.map((corner) => predict(model, corner)),
    hoverinfo: "skip",
    name,
    ...look,
  });
  const points = clouds(fit, { x: (row) => row[0], y: (row) => row[1], z: actual });
  const heights = [fit.exact, fit.models[0]].flatMap((model) => rim(model).z);
  const range = padded(extent([...heights, ...allRows(fit).map(actual)]));
  const axes = [[fit.features[0], x], [fit.features[1], y], [fit.target, range]];
  return {
    description: `${fit.target} over ${fit.features.join(" and ")}, with the model's plane`,
    layout: solidLayout(axes, { x: 1.1, y: -1.75, z: 0.6 }),
    traces: [
      ...points.map((each) => ({ ...each, type: "scatter3d", marker: { ...each.marker, size: 3 } })),
      rim(fit.exact, fit.exactName, line(colour("best"), 4, "dash")),
      ...(fit.truth ? [rim(fit.truth, "true", line(colour("ink"), 2, "dot"))] : []),
    ],
    moving(frame) {
      const z = y.map((second) => x.map((first) => predict(fit.models[frame], [first, second])));
      const edge = rim(fit.models[frame], "this step", line(colour("model"), 4));
      return [{ x, y, z, ...sheet(colour("model"), 0.35) }, edge];
    },
    note: "drag to turn",
  };
}
