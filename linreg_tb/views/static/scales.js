// The axes of the loss curves.

import { axis } from "./look.js";
import { extent, linspace, padded, placeOf, short } from "./numbers.js";

const LEAST_SPAN = 0.02; // powers of ten
const HEADROOM = 100; // times the first loss: a curve that goes higher would flatten the others

export function lossName({ name }) {
  if (!name) return "loss";
  return name.includes("loss") ? name : `loss (${name})`;
}

function lastStep({ scene, overlays, forecast }) {
  return Math.max(1, ...[scene.track, ...overlays, forecast].map((each) => each?.steps.at(-1) ?? 0));
}

/** The axis of steps, its `end`, and `curve(steps, values)` for a trace on it. */
export function alongSteps(state) {
  const end = lastStep(state);
  const shift = state.on("logsteps") ? 1 : 0; // a log scale has no room for step 0
  const curve = (at, y) => ({ x: at.map((step) => step + shift), y, customdata: at });
  const wholeSteps = end < 8 ? { dtick: 1 } : { separatethousands: true };
  if (!shift) return { curve, end, xaxis: axis("step", padded([0, end], 0.03), wholeSteps) };
  const powers = Array.from(String(end), (_, power) => power);
  const stride = Math.ceil(powers.length / 4);
  const ticks = [0, ...powers.filter((power) => (power + 1) % stride === 0).map((power) => 10 ** power)];
  const marks = {
    type: "log",
    tickvals: ticks.map((step) => step + 1),
    ticktext: ticks.map((step) => short(step)),
  };
  return { curve, end, xaxis: axis("step (log scale)", padded([0, Math.log10(end + 1)], 0.03), marks) };
}

/** Whether most of what happens would be pressed against the axis, if steps were on an even scale. */
export function fallsEarly(state) {
  const { steps, measures } = state.scene.track;
  const { train } = measures[0];
  if (state.forecast && 20 * steps.at(-1) < lastStep(state)) return true;
  const fall = (loss) => Math.log(train[0] / loss);
  const early = train[placeOf(steps, lastStep(state) / 20)];
  return fall(train.at(-1)) > 0 && fall(early) > fall(train.at(-1)) / 2;
}

/** On a log scale, unless a loss is negative, or drops to 0 from far above the rounding of an exact fit. */
export function lossAxis(title, curves, least, { overlays, forecast }) {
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
  // A loss that hardly moves must look flat.
  const bottom = Math.min(floor > low - 6 ? floor : low, low, high - LEAST_SPAN);
  return logAxis(title, padded([bottom, high]));
}

/** `range` is in powers of ten. */
export function logAxis(title, range) {
  const [low, high] = range;
  const log = (more) => axis(title, range, { type: "log", ...more });
  const needsPowers = high - low > 6 || (high - low > 2.5 && (low < -5 || high > 6));
  if (needsPowers) return log({ exponentformat: "power", dtick: Math.ceil((high - low) / 7) });
  if (high - low < 0.8) return log({ exponentformat: "e", minorloglabels: "complete" });
  const leads = high - low > 2.5 ? [1] : [1, 2, 5];
  const tickvals = linspace(0, 7, 8).flatMap((up) =>
    leads.map((lead) => lead * 10 ** (Math.floor(low) + up)),
  );
  return log({ tickvals, ticktext: tickvals.map((value) => short(value)) });
}
