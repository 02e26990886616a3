// The loss surface with the paths on it: as contours, in 3D, or as a parabola when there is one parameter.

import { axis, colour, dots, here, line, overlayLine, plain, sheet, solidLayout } from "./look.js";
import { extent, linspace, norm, padded, placeOf, rounded, short } from "./numbers.js";
import { Slice } from "./slice.js";

const RINGS = 11;
const LONGEST_ARROW = 75; // pixels

export function surfaceFigure(state, size) {
  const { scene, axes } = state;
  const [across, up] = [axes.x, axes.y].map((tag) => scene.surface.spaces[axes.units][tag]);
  const path = { steps: scene.curves.steps, x: across.path, y: up.path, loss: scene.curves.train };
  if (across === up) return parabola(state, across, path);
  const slice = new Slice(across, up);
  const descending = state.overlays.filter(({ loss }) => loss.at(-1) <= loss[0]); // the rest would dwarf them
  const ranges = state.zoom ?? slice.window([path, ...descending], size);
  const held = scene.surface.tags.filter((tag) => tag !== axes.x && tag !== axes.y);
  const others = held.length > 1 ? `the other ${held.length} parameters at their` : `${held[0]} at its`;
  return {
    description: `The loss over ${across.label} and ${up.label}, with the path of descent`,
    note: held.length ? `surface with ${others} optimum` : "",
    ...(state.on("3d") ? solid : flat)(state, { across, up, path, slice, ranges, size }),
  };
}

/** The paths that do not change with the step. `place` turns some points of a path into coordinates. */
function wholePaths({ scene, overlays }, path, place) {
  const others = overlays.map((other, i) => ({
    ...place(other),
    ...overlayLine(i, overlays.length),
    opacity: other.loss.at(-1) <= other.loss[0] ? 1 : 0.25, // a diverging run's swings would cover the rest
    meta: other.run,
    hoverinfo: "text",
    hovertext: plain(other.run),
  }));
  const ahead = { ...place(path), ...line(colour("model"), 1.5), opacity: 0.35, hoverinfo: "skip" };
  return scene.verdict === "diverged" ? others : [...others, ahead]; // its swings would cover the chart
}

function pathsSoFar({ scene, overlays, forecast }, path, frame, place) {
  const { point, step } = scene.frames[frame];
  const now = (other) => place(other, placeOf(other.steps, step), placeOf(other.steps, step) + 1);
  const beaded = (color, ...pen) => ({ ...dots(color, 5), ...line(color, ...pen), mode: "lines+markers" });
  const hue = (i) => overlayLine(i, overlays.length).line.color;
  const [model, predicted] = [colour("model"), colour("forecast")];
  return [
    ...overlays.map((other, i) => ({ ...now(other), ...dots(hue(i), 9) })),
    { ...place(path, 0, point + 1), ...beaded(model, 2.5), name: "path" },
    ...(forecast
      ? [
          { ...place(forecast), ...beaded(predicted, 2, "dash"), name: "prediction", role: "forecast" },
          { ...now(forecast), ...here(predicted, 11) },
        ]
      : []),
    { ...now(path), ...here(model), role: "model" },
  ];
}

function optimumMark(x, y) {
  const mark = dots(colour("best"), 15, { symbol: "diamond" });
  return { x: [x], y: [y], ...mark, name: "optimum", hoverinfo: "x+y" };
}

function flat(state, { across, up, path, slice, ranges, size }) {
  const place = ({ x, y }, from, to) => ({ x: x.slice(from, to), y: y.slice(from, to) });
  const plainAxis = { showgrid: false, mirror: true };
  return {
    layout: { xaxis: axis(across.label, ranges[0], plainAxis), yaxis: axis(up.label, ranges[1], plainAxis) },
    traces: [
      ...contours(slice, ranges, state.scene.curves.least),
      ...wholePaths(state, path, place),
      optimumMark(...slice.optimum),
    ],
    moving(frame) {
      const { point } = state.scene.frames[frame];
      const from = [path.x[point], path.y[point]];
      const downhill = [across.downhill[frame], up.downhill[frame]];
      const pixels = (move) => norm(ranges.map(([low, high], i) => (move[i] * size[i]) / (high - low)));
      // The arrow shows a direction only, but it must not point far past the optimum.
      const length = Math.min(LONGEST_ARROW, 0.8 * pixels(from.map((value, i) => value - slice.optimum[i])));
      const stretch = length > 10 ? length / pixels(downhill) : NaN;
      const [x, y] = from.map((value, i) => [value, value + stretch * downhill[i]]);
      const head = { color: colour("gradient"), symbol: "arrow", angleref: "previous", size: 14 };
      const arrow = { x, y, ...line(head.color, 3), mode: "lines+markers", marker: head };
      const traces = pathsSoFar(state, path, frame, place);
      return traces.toSpliced(-1, 0, { ...arrow, name: "−gradient", role: "gradient" });
    },
  };
}

/** Evenly spaced rings, highest first. Each adds a tint, so the bowl deepens towards its bottom. */
function contours(slice, ranges, least) {
  const corner = slice.highestCorner(ranges);
  const top = slice.radius(...corner);
  if (!top) return [];
  const nearest = slice.optimum.map((value, i) => Math.min(Math.max(value, ranges[i][0]), ranges[i][1]));
  const radii = linspace(top, slice.radius(...nearest), RINGS + 2).slice(1, -1);
  // Where it moves the ring but little, the loss is a round number.
  const levels = radii.map((radius) => {
    const round = Math.sqrt(rounded(least + radius ** 2, 2) - least);
    return Math.abs(round - radius) < (top - radii[0]) / 5 ? round : radius;
  });
  const text = (radius) => short(least + radius ** 2, radius ** 2 > least / 20 ? 3 : 6);
  const rings = levels.map((radius) => ({
    ...slice.contour(radius, ranges),
    ...line(colour("contour"), 1),
    fill: "toself",
    fillcolor: colour("depth"),
    hoveron: "points",
    hoverinfo: "text",
    hovertext: `loss ${text(radius)}`,
  }));
  const labelled = levels.filter((_, i) => i % 3 === 1 && i < RINGS - 2);
  const shares = labelled.map((radius) => radius / top); // of the way from the optimum to that corner
  const [x, y] = slice.optimum.map((best, i) => shares.map((share) => best + share * (corner[i] - best)));
  const textfont = { size: 12, color: colour("muted"), shadow: `0 0 3px ${colour("paper")}` };
  return [...rings, { x, y, mode: "text", text: labelled.map(text), textfont, hoverinfo: "skip" }];
}

function solid(state, { across, up, path, slice, ranges }) {
  const { least, name } = state.scene.curves;
  const height = (x, y) => least + slice.radius(x, y) ** 2;
  const top = height(...slice.highestCorner(ranges));
  const [xs, ys] = ranges.map((range) => linspace(...range, 36));
  const place = (whole, from, to) => {
    const [x, y] = [whole.x.slice(from, to), whole.y.slice(from, to)];
    const z = x.map((value, i) => height(value, y[i])).map((value) => (value < 100 * top ? value : NaN));
    return { type: "scatter3d", x, y, z, hoverinfo: "skip" };
  };
  // WebGL draws markers larger, and lines thinner, than SVG does.
  const resized = (trace) => ({
    ...trace,
    swatch: trace,
    marker: { ...trace.marker, size: trace.marker?.size / 2, line: { width: 0 } },
    line: { ...trace.line, width: 2 * trace.line?.width },
  });
  const z = ys.map((y) => xs.map((x) => height(x, y)));
  const rings = { show: true, color: colour("muted"), start: least, end: top, size: (top - least) / 14 };
  const bottom = optimumMark(...slice.optimum);
  const axes = [[across.label, ranges[0]], [up.label, ranges[1]], [name, padded([least, top], 0.03)]];
  return {
    layout: solidLayout(axes, { x: 1.25, y: -1.6, z: 0.9 }),
    traces: [
      { x: xs, y: ys, z, ...sheet(colour("contour"), 0.4), contours: { z: rings } },
      ...[...wholePaths(state, path, place), { ...bottom, ...place(bottom) }].map(resized),
    ],
    moving: (frame) => pathsSoFar(state, path, frame, place).map(resized),
  };
}

function parabola(state, { label, column, optimum }, path) {
  const { least, name } = state.scene.curves;
  const reach = 1.5 * Math.abs(path.x[0] - optimum) || 1;
  const x = linspace(optimum - reach, optimum + reach, 101);
  const y = x.map((value) => least + (norm(column) * (value - optimum)) ** 2);
  const place = (whole, from, to) => ({ x: whole.x.slice(from, to), y: whole.loss.slice(from, to) });
  return {
    description: `The loss against ${label}, with the path of descent`,
    layout: { xaxis: axis(label, extent(x)), yaxis: axis(name, padded(extent(y))) },
    traces: [
      { x, y, ...line(colour("contour")), hoverinfo: "x+y" },
      ...wholePaths(state, path, place),
      optimumMark(optimum, least),
    ],
    moving: (frame) => pathsSoFar(state, path, frame, place),
  };
}
