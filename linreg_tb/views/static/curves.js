// The loss, or the learning rate, at every logged step.

import { axis, colour, dots, guide, here, line, ofRun, plain, sentence } from "./look.js";
import { extent, padded, short, whole } from "./numbers.js";
import { alongSteps, lossAxis, lossName } from "./scales.js";

export const measureIn = ({ measures }, { key }) => measures.find((each) => each.key === key);

/** This run's measures of error that every compared run has too. The loss that was descended comes first. */
export function sharedMeasures({ scene, overlays }) {
  return scene.track.measures.filter((measure) => overlays.every((other) => measureIn(other, measure)));
}

/** One axis holds one measure: for training and test rows, for every run, and for What if. */
function chosenMeasure(state) {
  const shared = state.forecast ? [] : sharedMeasures(state);
  return shared.find(({ test }) => test) ?? shared[0] ?? state.scene.track.measures[0];
}

/** The losses to draw: this run's, the other runs', and the least possible if that is the same for all. */
function lossesOf(state) {
  const { scene, overlays, forecast, moved } = state;
  const [[descended], measure] = [scene.track.measures, chosenMeasure(state)];
  const mixed = !forecast && !sharedMeasures(state).length;
  const others = overlays
    .map((other) => ({ ...other, ...(mixed ? other.measures[0] : measureIn(other, measure)) }))
    .filter(({ train }) => train && !moved);
  const penalised = measure.unpenalised && !others.length && descended.train;
  const agreed = others.every(({ least }) => Math.abs(least - state.least) <= 1e-6 * Math.abs(state.least));
  const least = (measure === descended || penalised) && agreed ? state.least : null;
  return { ...measure, title: mixed ? "each run's own loss" : lossName(measure), others, penalised, least };
}

function hover(label) {
  return { text: plain(label), hovertemplate: "%{text}<br>step %{customdata:,}: %{y:.4g}<extra></extra>" };
}

export function curvesFigure(state) {
  const { scene, own, moved } = state;
  const { steps, kept } = scene.track;
  const { title, train, test, others, penalised, least } = lossesOf(state);
  const { curve, end, xaxis } = alongSteps(state);
  const all = [train, test, penalised, ...others.flatMap((other) => [other.train, other.test])];
  const yaxis = lossAxis(title, all.filter(Boolean), least, state);
  const heights = yaxis.range.map((value) => (yaxis.type === "log" ? 10 ** Math.min(value, 308) : value));
  const upright = (step) => ({ ...curve([step, step], heights), hoverinfo: "skip" });

  // A script may work out its test loss only once an epoch.
  const dotted = (at, loss, color) => {
    const known = (values) => values.filter((_, i) => !Number.isNaN(loss[i]));
    return { ...curve(known(at), known(loss)), ...line(color, 2.5, "dot") };
  };
  const named = (name) => ({ name, label: own.label, ...hover(name) });
  const tested = test && dotted(steps, test, others.length ? own.colour : colour("test"));
  const broken = train.findIndex((loss) => !Number.isFinite(loss));
  const ofRuns = [
    ...others.flatMap((other) => [
      { ...curve(other.steps, other.train), ...ofRun(other), ...hover(other.label) },
      other.test && { ...dotted(other.steps, other.test, other.look.line.color), ...hover(other.label) },
    ]),
    penalised && { ...curve(steps, penalised), ...line(colour("muted"), 2), ...named("with penalty") },
    { ...curve(steps, train), ...line(own.colour, 3), ...named("train") },
    tested && { ...tested, ...named("test") },
    kept !== null && { ...upright(kept), ...guide(`kept: step ${whole(kept)}`) },
    broken >= 0 && {
      ...upright(steps[broken]),
      ...line(colour("gradient"), 2, "dash"),
      name: `${short(train[broken])} at step ${whole(steps[broken])}`,
    },
  ];
  const leastName = penalised ? "least with penalty" : "least possible";
  const floor = least !== null && least >= heights[0] && curve([0, end], [least, least]);
  const floorLook = { ...line(colour("best"), 2, "dash"), name: `${leastName}, ${short(least, 4)}` };
  return {
    description: "The loss against the step",
    layout: { xaxis, yaxis },
    traces: [...(moved ? [] : ofRuns), floor && { ...floor, ...floorLook, hoverinfo: "skip" }].filter(
      Boolean,
    ),
    moving(frame) {
      const [{ step, point }, { forecast }] = [scene.frames[frame], state];
      const latest = tested ? tested.customdata.findLastIndex((each) => each <= step) : -1;
      const pen = { ...line(colour("forecast"), 2.5, "dash"), name: forecast?.name, role: "forecast" };
      const now = [
        latest >= 0 && {
          ...curve([tested.customdata[latest]], [tested.y[latest]]),
          ...dots(tested.line.color, 9, { symbol: "diamond" }),
        },
        { ...curve([step], [train[point]]), ...here(own.colour), role: train[point] === 0 ? "" : "model" },
      ];
      return [
        { ...upright(step), ...line(colour("muted"), 1) },
        forecast && { ...curve(forecast.steps, forecast.loss), ...pen },
        ...(moved ? [] : now),
      ].filter(Boolean);
    },
    note: sentence(
      least !== null && !floor && `${leastName}: ${short(least, 4)}, below the chart`,
      yaxis.type === "log" && train.includes(0) && `exactly 0 at step ${whole(steps[train.indexOf(0)])}`,
      moved ? "for the moved points" : others.length < state.overlays.length && "other losses are left out",
    ),
  };
}

export function rateFigure(state) {
  const { scene, own } = state;
  const { curve, xaxis } = alongSteps(state);
  return {
    description: "The learning rate against the step",
    layout: { xaxis, yaxis: axis("learning rate", padded(extent([0, ...scene.rates]))) },
    traces: [
      { ...curve(scene.track.steps, scene.rates), ...line(own.colour, 3), connectgaps: true, hoverinfo: "y" },
    ],
    moving(frame) {
      const { step, point } = scene.frames[frame];
      return [{ ...curve([step], [scene.rates[point]]), ...here(own.colour), role: "rate" }];
    },
  };
}
