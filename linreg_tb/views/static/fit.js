// The data, with the model at this step, where the target is a number.

import { classesFigure } from "./classes.js";
import { axis, colour, columnAxis, guide, line, ofRun, sentence, sheet, solidLayout } from "./look.js";
import { extent, padded, placeOf, whole } from "./numbers.js";
import {
  FEW_ROWS,
  actual,
  allRows,
  bandOf,
  clouds,
  curveOf,
  fittedOverlays,
  onProbe,
  onRows,
  optimumLook,
  predict,
  predictedAt,
  probedAt,
} from "./rows.js";
import { unitsFigure } from "./units.js";

const FIRST_SWINGS = 8; // frames of a run that diverged, which the chart tries to hold
const FURTHEST = 4; // spans of the data: a model that starts further away begins off the chart

/** The other ways to show this fit, by their keys in the link. */
export function fitViews({ classes, inputs, models, units }) {
  return {
    residuals: !classes.length,
    plane: inputs.length === 2 && models?.[0].length === 3,
    confusion: Boolean(classes.length && inputs.length),
    hidden: Boolean(units),
  };
}

export function fitFigure(state) {
  const { fit, on } = state;
  const chosen = Object.entries(fitViews(fit)).find(([key, offered]) => offered && on(key))?.[0];
  if (chosen === "hidden") return unitsFigure(state);
  // A network's surface over two inputs may look like anything between two cuts through it.
  const isCurve = fit.inputs.length === 1 || (fit.inputs.length === 2 && fit.models);
  const ofNumbers = isCurve ? againstInputs : againstActual;
  const usual = fit.classes.length ? classesFigure : ofNumbers;
  const figure = ({ residuals, plane }[chosen] ?? usual)(state);
  const [shown, all] = figure.ofTestRows ? [fit.test.length, fit.testRows] : [fit.train.length, fit.rows];
  return { ...figure, note: sentence(figure.note, shown < all && `${whole(shown)} of ${whole(all)} rows`) };
}

/** Wide enough for the data, and for the first and the last model unless they would flatten the data. */
function targetRange({ scene: { fit, frames, verdict } }) {
  const [low, high] = extent(allRows(fit).map(actual));
  const room = FURTHEST * (high - low) || Infinity;
  const shown = verdict === "diverged" ? [...frames.keys()].slice(0, FIRST_SWINGS) : [0, frames.length - 1];
  const reaches = shown
    .map((frame) => predictedAt(fit, frame).filter(Number.isFinite))
    .filter(({ length }) => length);
  const near = reaches.map(extent).filter(([least, most]) => least >= low - room && most <= high + room);
  return padded(extent([low, high, ...near.flat()]), 0.12);
}

/** One panel for a curve over one input, and two for two. */
function againstInputs(state) {
  const { fit, own, scene } = state;
  const { inputs } = fit;
  const [rows, others] = [allRows(fit), fittedOverlays(state)];
  const layout = { yaxis: columnAxis(fit.target, targetRange(state)) };
  for (const [i, input] of inputs.entries()) {
    const domain = inputs.length === 1 ? [0, 1] : [0.52 * i, 0.52 * i + 0.48];
    layout[i ? "xaxis2" : "xaxis"] = columnAxis(input, input.range, { domain, anchor: "y" });
  }
  const inPanels = (traces) => [
    ...traces(0),
    ...(inputs[1]
      ? traces(1).map((trace) => ({ ...trace, xaxis: "x2", name: undefined, label: undefined }))
      : []),
  ];
  const curve = (model, i) => curveOf(inputs, onProbe(fit, model), i);
  const still = (i) => [
    ...(fit.band && !others.length ? [bandOf(fit, i)] : []),
    ...clouds(fit, { x: rows.map((row) => row[inputs[i].column]), y: rows.map(actual) }),
    ...others.map((other) => ({ ...curveOf(other.fitted.inputs, other.fitted.values, i), ...ofRun(other) })),
    ...(fit.exact && !others.length ? [{ ...curve(fit.exact, i), ...optimumLook(fit) }] : []),
    ...(fit.truth ? [{ ...curve(fit.truth, i), ...guide("true") }] : []),
  ];
  const sticks = (predicted) => ({
    x: fit.train.flatMap((row) => [row[inputs[0].column], row[inputs[0].column], NaN]),
    y: fit.train.flatMap((row, i) => [actual(row), predicted[i], NaN]),
    ...line(colour("gradient"), 1.5),
    name: "errors",
  });
  const hasSticks = inputs.length === 1 && fit.train.length <= FEW_ROWS && !others.length;
  const moving = (frame, i) => {
    const { forecast } = state;
    const predicted = forecast?.lines?.[placeOf(forecast.steps, scene.frames[frame].step)];
    const pen = { ...line(colour("forecast"), 3, "dash"), name: forecast?.name, role: "forecast" };
    const model = {
      ...line(own.colour, 3.5),
      opacity: 0.85,
      name: "this step",
      label: own.label,
      role: "model",
    };
    return [
      ...(hasSticks ? [sticks(state.moved ? onRows(fit, predicted) : predictedAt(fit, frame))] : []),
      ...(state.moved ? [] : [{ ...curveOf(inputs, probedAt(fit, frame), i), ...model }]),
      ...(predicted ? [{ ...curve(predicted, i), ...pen }] : []),
    ];
  };
  return {
    description: `${fit.target.name} against ${inputs.map(({ name }) => name).join(" and ")}, with the model`,
    layout,
    traces: inPanels(still),
    moving: (frame) => inPanels((i) => moving(frame, i)),
    captionAt: () => (state.draggable && !state.moved ? "Drag a point" : ""),
    note: sentence(inputs[1] && "other feature at its mean", others.length && "other runs as they ended"),
  };
}

function againstActual(state) {
  const { fit, own } = state;
  const x = allRows(fit).map(actual);
  const range = padded(extent(x));
  const best =
    fit.exact && fit.models ? clouds(fit, { x, y: onRows(fit, fit.exact) }, colour("contour")) : [];
  return {
    description: `Predicted against actual ${fit.target.name}`,
    layout: {
      xaxis: columnAxis({ ...fit.target, name: `actual ${fit.target.name}` }, range),
      yaxis: columnAxis({ ...fit.target, name: "predicted" }, targetRange(state)),
    },
    traces: [
      { x: range, y: range, ...guide("perfect") },
      ...best.slice(0, 1).map((cloud) => ({ ...cloud, opacity: 0.5, name: fit.exactName })),
    ],
    moving: (frame) => thisStep(clouds(fit, { x, y: predictedAt(fit, frame) }, own.colour)),
  };
}

const thisStep = (both) => both.with(0, { ...both[0], name: "this step", role: "model" });

function residuals({ fit, own }) {
  const rows = allRows(fit);
  const [input] = fit.inputs.length === 1 ? fit.inputs : [];
  const fixed = input
    ? rows.map((row) => row[input.column])
    : fit.models && fit.exact && onRows(fit, fit.exact);
  const across = input ?? { ...fit.target, name: fixed ? `${fit.exactName} prediction` : "predicted" };
  const range = padded(extent(fixed || rows.map(actual)));
  const missed = (frame) => predictedAt(fit, frame).map((value, i) => fit.sign * (value - actual(rows[i])));
  return {
    description: `Residuals against ${across.name}`,
    layout: { xaxis: columnAxis(across, range) },
    traces: [{ x: range, y: [0, 0], ...guide("no error") }],
    moving: (frame) =>
      thisStep(clouds(fit, { x: fixed || predictedAt(fit, frame), y: missed(frame) }, own.colour)),
    // Residuals shrink by orders of magnitude. The axis follows in jumps, so that the shrinking shows.
    yaxisAt(frame) {
      const largest = Math.max(...extent(missed(frame)).map(Math.abs)) || 1;
      const reach = 1.05 * 3 ** Math.ceil(Math.log(largest) / Math.log(3));
      const title = fit.sign > 0 ? "predicted − actual" : "actual − predicted";
      return axis(fit.target.date ? `${title}, in days` : title, [-reach, reach]);
    },
  };
}

function plane({ fit, own }) {
  const rows = allRows(fit);
  const [x, y] = fit.inputs.map(({ range }) => range);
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
  const points = clouds(fit, {
    x: rows.map((row) => row[0]),
    y: rows.map((row) => row[1]),
    z: rows.map(actual),
  });
  const heights = [fit.exact ?? fit.models[0], fit.models[0]].flatMap((model) => rim(model).z);
  const axes = [
    [fit.inputs[0], x],
    [fit.inputs[1], y],
    [fit.target, padded(extent([...heights, ...rows.map(actual)]))],
  ];
  return {
    description: `${fit.target.name} over both features, with the model's plane`,
    layout: solidLayout(axes, { x: 1.1, y: -1.75, z: 0.6 }),
    traces: [
      ...points.map((each) => ({ ...each, type: "scatter3d", marker: { ...each.marker, size: 3 } })),
      ...(fit.exact ? [rim(fit.exact, fit.exactName, line(colour("best"), 4, "dash"))] : []),
      ...(fit.truth ? [rim(fit.truth, "true", line(colour("ink"), 2, "dot"))] : []),
    ],
    moving(frame) {
      const z = y.map((second) => x.map((first) => predict(fit.models[frame], [first, second])));
      return [
        { x, y, z, ...sheet(own.colour, 0.35) },
        rim(fit.models[frame], "this step", line(own.colour, 4)),
      ];
    },
    note: "drag to turn",
  };
}
