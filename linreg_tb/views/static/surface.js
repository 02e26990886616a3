// The loss surface with the paths on it: as contours, in 3D, or as a curve when there is one parameter.

import { Grid } from "./grid.js";
import { axis, colour, dots, here, line, ofRun, sentence, sheet, solidLayout } from "./look.js";
import { dot, extent, linspace, norm, padded, placeOf, short, whole } from "./numbers.js";
import { ringTraces } from "./rings.js";
import { lossName } from "./scales.js";
import { Slice } from "./slice.js";

const LONGEST_ARROW = 75; // pixels
const OVERLAID_POINTS = 16_000; // shared among the runs: a few keep every point, and a large sweep is thinned

const axesIn = (surface, { x, y, units }) => [x, y].map((tag) => surface.spaces[units][tag]);
const descends = ({ loss }) => loss.at(-1) <= loss[0];

export function surfaceFigure(state, size) {
  const { scene, surface, least } = state;
  const [across, up] = axesIn(surface, state.axes);
  const { steps, ceiling, measures } = scene.track;
  const path = { steps, ceiling, x: across.path, y: up.path, loss: measures[0].train };
  const others = overlaidPaths(state, across, up);
  const unseen = others.length < state.overlays.length && "other models left out";
  const rough =
    typeof surface.grid?.rows === "number" &&
    `from ${surface.grid.rows ? whole(surface.grid.rows) : "some"} rows`;
  if (across === up) return { ...oneParameter(state, across, path, others), note: sentence(rough, unseen) };

  const terrain = surface.grid ? new Grid(across, up, surface.grid.loss) : new Slice(across, up, least);
  // Dragged points move the window only if the optimum would leave it. Rising paths would dwarf the rest.
  const [first, second] = axesIn(scene.surface, state.axes);
  const optimum = { x: [across.optimum], y: [up.optimum], loss: [0], ceiling: 0 };
  const framed = [path, ...others.filter(descends), optimum];
  const ranges =
    state.zoom ?? (surface.grid ? terrain : new Slice(first, second, least)).window(framed, size);
  const blank = whyBlank(surface);
  const drawing = { across, up, path, others, terrain, ranges, size };
  return {
    description: `The loss over ${across.label} and ${up.label}, with the path of descent`,
    note: sentence(whichPlane(state, path), rough, unseen),
    captionAt: (frame) => blank || offThePlane(state, drawing, frame),
    ...(state.on("3d") ? solid : flat)(state, drawing),
  };
}

function whichPlane({ surface: { size, tags, grid }, axes }, { x, y }) {
  if (size <= 2) return "";
  const stands = [x, y].every((values) => new Set(values.filter(Number.isFinite)).size < 2);
  const cut = sentence(`a flat cut through ${whole(size)} parameters`, stands && "they never move");
  if (grid || axes.units === "path") return cut;
  const held = tags.filter((tag) => tag !== axes.x && tag !== axes.y);
  const others = held.length > 1 ? `other ${held.length} parameters at their` : `${held[0]} at its`;
  return `${others} optimum`;
}

/** Why a grid has no rings, if it has none. */
function whyBlank({ grid }) {
  if (!grid || new Set(grid.loss.filter(Number.isFinite)).size > 1) return "";
  return `the loss is ${short(grid.loss[0])} all over`;
}

/** Beyond two parameters the path leaves the cut, so the loss under the dot need not be the model's. */
function offThePlane({ scene, surface }, { path, terrain }, frame) {
  const { point } = scene.frames[frame];
  const under = surface.grid?.under?.[frame] ?? terrain.height(path.x[point], path.y[point]);
  const loss = path.loss[point];
  const differs =
    surface.size > 2 && Math.abs(under - loss) > 0.02 * Math.abs(loss) + 1e-9 * Math.abs(path.loss[0]);
  return differs ? `loss ${short(loss)}, but ${short(under)} under the dot` : "";
}

function overlaidPaths({ scene, overlays }, across, up) {
  const alike = overlays.filter(
    ({ path }) => path && path.model === scene.track.path?.model && across.fromPoint,
  );
  return alike.map((other) => {
    const { at, points } = other.path;
    const stride = Math.ceil((at.length * alike.length) / OVERLAID_POINTS);
    const thinned = (values) => values.filter((_, i) => i < 30 || i % stride === 0 || i === at.length - 1);
    const [x, y] = [across, up].map(({ fromPoint, shift }) =>
      thinned(points).map((point) => dot(fromPoint, point) + shift),
    );
    const [steps, loss] = [other.steps, other.measures[0].train].map((all) =>
      thinned(at).map((point) => all[point]),
    );
    return { ...other, steps, x, y, loss };
  });
}

/** The paths that do not change with the step. `place` turns some points of a path into coordinates. */
function wholePaths({ scene, own }, { path, others }, place) {
  // A diverging run's swings would cover the rest.
  const traces = others.map((other) => ({
    ...place(other),
    ...ofRun(other),
    opacity: descends(other) ? 1 : 0.25,
  }));
  const ahead = { ...place(path), ...line(own.colour, 1.5), opacity: 0.35, hoverinfo: "skip" };
  return scene.verdict === "diverged" ? traces : [...traces, ahead];
}

function pathsSoFar({ scene, forecast, own, moved }, { path, others }, frame, place) {
  const { step } = scene.frames[frame];
  const now = (other) => place(other, placeOf(other.steps, step), placeOf(other.steps, step) + 1);
  const beaded = (color, ...pen) => ({ ...dots(color, 5), ...line(color, ...pen), mode: "lines+markers" });
  const predicted = colour("forecast");
  const sofar = { ...place(path, 0, placeOf(path.steps, step) + 1), ...beaded(own.colour, 2.5) };
  return [
    ...others.map((other) => ({ ...now(other), ...dots(other.look.line.color, 7 + other.look.line.width) })),
    ...(moved ? [] : [{ ...sofar, name: "path", label: own.label }]),
    ...(forecast
      ? [
          { ...place(forecast), ...beaded(predicted, 2, "dash"), name: forecast.name, role: "forecast" },
          { ...now(forecast), ...here(predicted, 11) },
        ]
      : []),
    ...(moved ? [] : [{ ...now(path), ...here(own.colour), role: "model" }]),
  ];
}

function optimumMarks(optimum) {
  const mark = { ...dots(colour("best"), 18, { symbol: "diamond" }), name: "optimum", hoverinfo: "x+y" };
  return optimum ? [{ x: [optimum[0]], y: [optimum[1]], ...mark }] : [];
}

function flat(state, drawing) {
  const { across, up, terrain, ranges } = drawing;
  const place = ({ x, y }, from, to) => ({ x: x.slice(from, to), y: y.slice(from, to) });
  const plainAxis = { showgrid: false, mirror: true };
  return {
    layout: { xaxis: axis(across.label, ranges[0], plainAxis), yaxis: axis(up.label, ranges[1], plainAxis) },
    traces: [
      ...ringTraces(terrain.rings(ranges), ranges, drawing.path),
      ...wholePaths(state, drawing, place),
      ...optimumMarks(terrain.optimum),
    ],
    moving(frame) {
      const traces = pathsSoFar(state, drawing, frame, place);
      if (!across.downhill || state.moved) return traces;
      return traces.toSpliced(-1, 0, arrow(drawing, state.scene.frames[frame].point, frame));
    },
  };
}

/** It shows a direction only, but it must not point far past the end. */
function arrow({ across, up, path, terrain, ranges, size }, point, frame) {
  const [from, end] = [[path.x[point], path.y[point]], terrain.optimum ?? [path.x.at(-1), path.y.at(-1)]];
  const downhill = [across.downhill[frame], up.downhill[frame]];
  const pixels = (move) => norm(ranges.map(([low, high], i) => (move[i] * size[i]) / (high - low)));
  const length = Math.min(LONGEST_ARROW, 0.8 * pixels(from.map((value, i) => value - end[i])) || 0);
  const stretch = length > 10 ? length / pixels(downhill) : NaN;
  const [x, y] = from.map((value, i) => [value, value + stretch * downhill[i]]);
  const marker = { color: colour("gradient"), symbol: "arrow", angleref: "previous", size: 14 };
  return {
    x,
    y,
    ...line(marker.color, 3),
    mode: "lines+markers",
    marker,
    name: "−gradient",
    role: "gradient",
  };
}

function solid(state, drawing) {
  const { across, up, terrain, ranges } = drawing;
  const mesh = terrain.mesh(ranges);
  const [least, top] = extent([terrain.least, ...mesh.z.flat()]);
  const place = (route, from, to) => {
    const [x, y] = [route.x.slice(from, to), route.y.slice(from, to)];
    const z = x
      .map((value, i) => terrain.height(value, y[i]))
      .map((value) => (value < top + 99 * (top - least) ? value : NaN));
    return { type: "scatter3d", x, y, z, hoverinfo: "skip" };
  };
  // WebGL draws markers larger, and lines thinner, than SVG does.
  const resized = (trace) => ({
    ...trace,
    swatch: trace,
    marker: { ...trace.marker, size: trace.marker?.size / 2, line: { width: 0 } },
    line: { ...trace.line, width: 2 * trace.line?.width },
  });
  const rings = { show: true, color: colour("muted"), start: least, end: top, size: (top - least) / 14 };
  const bottom = optimumMarks(terrain.optimum).map((mark) => ({ ...mark, ...place(mark) }));
  const names = [across.label, up.label, lossName(state.scene.track.measures[0])];
  const axes = [...ranges, padded([least, top], 0.03)].map((range, i) => [{ name: names[i] }, range]);
  return {
    layout: solidLayout(axes, { x: 1.25, y: -1.6, z: 0.9 }),
    traces: [
      { ...mesh, ...sheet(colour("contour"), 0.4), contours: { z: rings } },
      ...[...wholePaths(state, drawing, place), ...bottom].map(resized),
    ],
    moving: (frame) => pathsSoFar(state, drawing, frame, place).map(resized),
  };
}

function oneParameter(state, { label, column, optimum, ticks }, path, overlaid) {
  const { least, surface, scene } = state;
  const reach = 1.5 * Math.abs(path.x[0] - optimum) || 1;
  const x = ticks ?? linspace(optimum - reach, optimum + reach, 101);
  const parabola = (value) => least + (norm(column) * (value - optimum)) ** 2;
  const y = surface.grid?.loss ?? x.map(parabola);
  const drawing = {
    path,
    others: overlaid.map((other) => (column ? { ...other, loss: other.x.map(parabola) } : other)),
  };
  const place = (route, from, to) => ({ x: route.x.slice(from, to), y: route.loss.slice(from, to) });
  return {
    description: `The loss against ${label}, with the path of descent`,
    layout: {
      xaxis: axis(label, extent(x)),
      yaxis: axis(lossName(scene.track.measures[0]), padded(extent(y))),
    },
    traces: [
      { x, y, ...line(colour("contour")), hoverinfo: "x+y" },
      ...wholePaths(state, drawing, place),
      ...optimumMarks(optimum !== null && least !== null && [optimum, least]),
    ],
    moving: (frame) => pathsSoFar(state, drawing, frame, place),
  };
}
