// The loss, or the learning rate, at every logged step.

import { axis, colour, dots, guide, here, line, ofRun, plain, sentence } from "./look.js";
import { extent, linspace, padded, placeOf, short } from "./numbers.js";
import { lossName } from "./surface.js";

const HEADROOM = 100; // times the first loss: a curve that goes higher would flatten the others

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

export function curvesFigure(state) {
  const { scene, overlays, own, forecast, least } = state;
  const { steps, measures, kept } = scene.track;
  const measure = chosenMeasure(state);
  const { train, test } = measure;
  const mixed = !forecast && !sharedMeasures(state).length;
  const others = overlays
    .map((other) => ({ ...other, ...(mixed ? other.measures[0] : measureIn(other, measure)) }))
    .filter((other) => other.train);
  const penalised = measure.unpenalised && !others.length && measures[0].train;
  const floor = (measure === measures[0] || penalised) && !others.length ? least : null;

  const { curve, end, xaxis } = alongSteps(state);
  const known = (at, loss) =>
    curve(
      at.filter((_, i) => !Number.isNaN(loss[i])),
      loss.filter((value) => !Number.isNaN(value)),
    );
  const losses = [train, test, penalised, ...others.flatMap((other) => [other.train, other.test])];
  const yaxis = lossAxis(
    mixed ? "each run's own loss" : lossName(measure),
    losses.filter(Boolean),
    floor,
    state,
  );
  const [bottom, top] =
    yaxis.type === "log" ? yaxis.range.map((power) => 10 ** Math.min(power, 308)) : yaxis.range;
  const upright = (step) => curve([step, step], [bottom, top]);
  const hover = (label) => ({
    text: plain(label),
    hovertemplate: "%{text}<br>step %{customdata:,}: %{y:.4g}<extra></extra>",
  });
  const named = (name) => ({ name, label: own.label, ...hover(name) });
  const testColour = others.length ? own.colour : colour("test");
  const tested = test && known(steps, test);
  const broken = steps[train.findIndex((loss) => !Number.isFinite(loss))];
  const floorShows = floor !== null && floor >= bottom;
  return {
    description: "The loss against the step",
    layout: { xaxis, yaxis },
    traces: [
      ...others.flatMap((other) => [
        { ...curve(other.steps, other.train), ...ofRun(other), ...hover(other.label) },
        other.test && {
          ...known(other.steps, other.test),
          ...line(other.look.line.color, 2, "dot"),
          ...hover(`${other.label}: test`),
        },
      ]),
      penalised && { ...curve(steps, penalised), ...line(colour("muted"), 2), ...named("with penalty") },
      { ...curve(steps, train), ...line(own.colour, 3), ...named("train") },
      test && { ...tested, ...line(testColour, 2.5, "dot"), ...named("test") },
      floorShows && {
        ...curve([0, end], [floor, floor]),
        ...line(colour("best"), 2, "dash"),
        name: `least possible, ${short(floor, 4)}`,
        hoverinfo: "skip",
      },
      kept !== null && { ...upright(kept), ...guide(`kept: step ${short(kept, 15)}`) },
      broken !== undefined && {
        ...upright(broken),
        ...line(colour("gradient"), 2, "dash"),
        name: `${short(train[steps.indexOf(broken)])} at step ${short(broken, 15)}`,
        hoverinfo: "skip",
      },
    ].filter(Boolean),
    moving(frame) {
      const { step, point } = scene.frames[frame];
      const latest = tested && tested.customdata[0] <= step ? placeOf(tested.customdata, step) : -1;
      const predicted = { ...line(colour("forecast"), 2.5, "dash"), name: forecast?.name, role: "forecast" };
      return [
        { ...upright(step), ...line(colour("muted"), 1) },
        forecast && { ...curve(state.forecast.steps, state.forecast.loss), ...predicted },
        latest >= 0 && {
          x: [tested.x[latest]],
          y: [tested.y[latest]],
          ...dots(testColour, 9, { symbol: "diamond" }),
        },
        { ...curve([step], [train[point]]), ...here(own.colour), role: train[point] === 0 ? "" : "model" },
      ].filter(Boolean);
    },
    note: sentence(
      floor !== null && !floorShows && `least possible: ${short(floor, 4)}, below the chart`,
      yaxis.type === "log" && train.includes(0) && `exactly 0 at step ${short(steps[train.indexOf(0)], 15)}`,
      others.length < overlays.length && "runs with other losses are left out",
      state.moved && "train: before the points were moved",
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

function lastStep({ scene, overlays, forecast }) {
  return Math.max(1, ...[scene.track, ...overlays, forecast].map((each) => each?.steps.at(-1) ?? 0));
}

function alongSteps(state) {
  const end = lastStep(state);
  const shift = state.on("logsteps") ? 1 : 0; // a log scale has no room for step 0
  const curve = (at, y) => ({ x: at.map((step) => step + shift), y, customdata: at });
  if (!shift) return { curve, end, xaxis: axis("step", padded([0, end], 0.03), end < 8 ? { dtick: 1 } : {}) };
  const powers = Array.from(String(end), (_, power) => power);
  const ticks = [
    0,
    ...powers.filter((power) => (power + 1) % Math.ceil(powers.length / 4) === 0).map((power) => 10 ** power),
  ];
  const marks = {
    type: "log",
    tickvals: ticks.map((step) => step + 1),
    ticktext: ticks.map((step) => short(step)),
  };
  return { curve, end, xaxis: axis("step (log scale)", padded([0, Math.log10(end + 1)], 0.03), marks) };
}

/** Whether most of what happens would be pressed against the axis, if steps were on an even scale. */
export function fallsEarly(state) {
  const {
    steps,
    measures: [{ train }],
  } = state.scene.track;
  if (state.forecast && 20 * steps.at(-1) < lastStep(state)) return true;
  const fall = (loss) => Math.log(train[0] / loss);
  const early = train[placeOf(steps, lastStep(state) / 20)];
  return fall(train.at(-1)) > 0 && fall(early) > fall(train.at(-1)) / 2;
}

/** On a log scale, unless a loss is negative, or drops to 0 from far above the rounding of an exact fit. */
function lossAxis(title, curves, least, { overlays, forecast }) {
  const [losses, start] = [curves.flat(), curves[0][0]];
  const [lowest, highest] = extent(losses);
  let [low, high] = extent(losses.map(Math.log10));
  if (lowest < 0 || !(highest > 0) || (lowest === 0 && low > high - 6)) {
    return axis(title, padded(extent([lowest, highest, least ?? lowest])));
  }
  const [first, floor] = [start || highest, least ?? 0].map(Math.log10);
  if (overlays.length || forecast) high = Math.min(high, first + Math.log10(HEADROOM));
  if (forecast) {
    // Room for a prediction that does better than the run, or worse.
    low = Math.max(floor || 0, Math.min(low - 2, first - 8));
    high = Math.max(high, first + 1);
  }
  return logAxis(title, padded(extent([floor > low - 6 ? floor : low, low, high])));
}

/** `range` is in powers of ten. */
export function logAxis(title, range) {
  const [low, high] = range;
  const log = (more) => axis(title, range, { type: "log", ...more });
  if (high - low > 6 || (high - low > 2.5 && (low < -5 || high > 6)))
    return log({ exponentformat: "power", dtick: Math.ceil((high - low) / 7) });
  if (high - low < 0.8) return log({ exponentformat: "e", minorloglabels: "complete" });
  const leads = high - low > 2.5 ? [1] : [1, 2, 5];
  const tickvals = linspace(0, 7, 8).flatMap((up) =>
    leads.map((lead) => lead * 10 ** (Math.floor(low) + up)),
  );
  return log({ tickvals, ticktext: tickvals.map((value) => short(value)) });
}
