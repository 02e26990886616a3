// What the figures of the fit share. A row is [features…, y], and a linear model is [weights…, b].

import { area, colour, dots, line } from "./look.js";
import { chunks, extent, linspace } from "./numbers.js";

const FEW_RUNS = 3;
export const FEW_ROWS = 40; // up to here, dots are large and each row's error is drawn as a stick

export const actual = (row) => row.at(-1);
export const allRows = (fit) => [...fit.train, ...(fit.test ?? [])];

export function predict(model, row) {
  let sum = model.at(-1);
  for (let i = 0; i < model.length - 1; i++) sum += model[i] * row[i];
  return sum;
}

/** A line's value for each training row, and then each test row. */
export const onRows = (fit, model) => allRows(fit).map((row) => predict(model, row));
export const onProbe = (fit, model) => fit.probe.map((row) => predict(model, row));

/** The model's predictions for each training row, and then each test row. */
export function predictedAt(fit, frame) {
  if (fit.models) return onRows(fit, fit.models[frame]);
  return [...fit.predicted[frame], ...(fit.predicted_test?.[frame] ?? [])];
}

export const probedAt = (fit, frame) => (fit.models ? onProbe(fit, fit.models[frame]) : fit.onProbe[frame]);

/** Values at the probe's rows, as a curve along one input. */
export function curveOf(inputs, values, index = 0) {
  const y = chunks(values, inputs.length)[index];
  return { x: linspace(inputs[index].range[0], inputs[index].range[1], y.length), y, hoverinfo: "skip" };
}

/** The 95% band about the optimum, along one input. */
export function bandOf(fit, index = 0) {
  const [low, high] = fit.band.map((values) => curveOf(fit.inputs, values, index));
  const outline = { x: [...low.x, ...high.x.toReversed()], y: [...low.y, ...high.y.toReversed()] };
  return { ...outline, ...area(colour("best"), 0.18), name: "95% band" };
}

export const optimumLook = (fit) => ({ ...line(colour("best"), 2.5, "dash"), name: fit.exactName });

export function dotLook({ train }) {
  if (train.length > 300) return { size: 4, opacity: 0.6 };
  return { size: train.length <= FEW_ROWS ? 9 : 6, opacity: 0.8 };
}

/** The training rows and the test rows. Each coordinate is a list for all the rows. */
export function clouds(fit, coordinates, color = colour("rows")) {
  const { size, opacity } = dotLook(fit);
  const cloud = (from, to, name, look) => {
    const columns = Object.entries(coordinates).map(([key, values]) => [key, values.slice(from, to)]);
    return { ...Object.fromEntries(columns), ...look, name, hoverinfo: "x+y+z" };
  };
  const train = cloud(0, fit.train.length, fit.test ? "train" : "data", dots(color, size, { opacity }));
  const testLook = dots(colour("test"), size, { opacity, symbol: "diamond" });
  return fit.test ? [train, cloud(fit.train.length, undefined, "test", testLook)] : [train];
}

/** The compared runs whose last model is stored over the same inputs. Of a few that end alike, each shows. */
export function fittedOverlays({ scene, fit, overlays }) {
  const names = ({ inputs }) => JSON.stringify(inputs.map(({ name }) => name));
  const shown = overlays.filter(
    ({ fitted, verdict }) => fitted && verdict !== "diverged" && names(fitted) === names(fit),
  );
  return shown.map((other, i) => {
    const { values } = other.fitted;
    const [low, high] = extent(values);
    const covers = ({ fitted }) =>
      values.every((value, j) => Math.abs(value - fitted?.values[j]) < (high - low) / 50);
    const above = shown.length > FEW_RUNS ? [] : [...shown.slice(i + 1), scene.track].filter(covers);
    return { ...other, look: line(other.look.line.color, 2.5 + 5 * above.length, other.look.line.dash) };
  });
}
