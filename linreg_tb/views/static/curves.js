// The loss at every logged step, on a log scale.

import { axis, colour, dots, here, line, overlayLine, plain } from "./look.js";
import { extent, padded, placeOf, short } from "./numbers.js";

const HEADROOM = 100; // times the first loss: a curve that goes higher would flatten the others

export function curvesFigure(state) {
  const { scene, overlays, on } = state;
  const { steps, train, test, least, leastText, name } = scene.curves;
  const shift = on("logsteps") ? 1 : 0; // a log scale has no room for step 0
  const curve = (at, loss) => ({ x: at.map((step) => step + shift), y: loss, customdata: at });
  const hovertemplate = "%{text}<br>step %{customdata:,}: %{y:.4g}<extra></extra>";
  const hover = (label) => ({ text: plain(label), hovertemplate });
  const tested = test && { ...curve(steps, test), ...line(colour("test"), 2.5, "dot"), ...hover("test") };
  const end = Math.max(lastStep(state), on("whatif") ? scene.whatIf.lastStep : 1);
  const range = lossRange(state);
  const floorShows = Math.log10(least) >= range[0];
  const floor = { ...curve([0, end], [least, least]), ...line(colour("best"), 2, "dash"), hoverinfo: "skip" };
  return {
    description: "The loss against the step",
    layout: { xaxis: stepAxis(end, shift), yaxis: axis(name, range, lossTicks(range)) },
    traces: [
      ...overlays.map(({ run, steps, loss }, i) => ({
        ...curve(steps, loss),
        ...overlayLine(i, overlays.length),
        ...hover(run),
        meta: run,
      })),
      { ...curve(steps, train), ...line(colour("model"), 3), ...hover("train"), name: "train" },
      ...(test ? [{ ...tested, name: "test" }] : []),
      ...(floorShows ? [{ ...floor, name: `least possible, ${leastText}` }] : []),
    ],
    moving(frame) {
      const { step, point } = scene.frames[frame];
      const { forecast } = state;
      const testDot = dots(colour("test"), 9, { symbol: "diamond" });
      const predicted = { ...line(colour("forecast"), 2.5, "dash"), name: "prediction", role: "forecast" };
      return [
        { ...curve([step, step], range.map((power) => 10 ** power)), ...line(colour("muted"), 1) },
        ...(forecast ? [{ ...curve(forecast.steps, forecast.loss), ...predicted }] : []),
        ...(test ? [{ ...curve([step], [test[point]]), ...testDot }] : []),
        { ...curve([step], [train[point]]), ...here(colour("model")), role: "model" },
      ];
    },
    note: floorShows ? "" : `least possible: ${leastText}, below the chart`,
  };
}

function lastStep({ scene, overlays }) {
  return Math.max(...[scene.curves, ...overlays].map(({ steps }) => steps.at(-1)));
}

/** Whether most of the fall would be pressed against the axis, if steps were on an even scale. */
export function fallsEarly(state) {
  const { steps, train } = state.scene.curves;
  const fall = (loss) => Math.log(train[0] / loss);
  const early = train[placeOf(steps, lastStep(state) / 20)];
  return fall(train.at(-1)) > 0 && fall(early) > fall(train.at(-1)) / 2;
}

/** In powers of ten. */
function lossRange({ scene: { curves }, overlays, on }) {
  const losses = [curves.train, curves.test ?? [], ...overlays.map((other) => other.loss)].flat();
  let [low, high] = extent(losses.map(Math.log10));
  const [start, least] = [curves.train[0], curves.least].map(Math.log10);
  if (overlays.length || on("whatif")) high = Math.min(high, start + Math.log10(HEADROOM));
  if (on("whatif")) {
    // Room for a prediction that does better than the run, or worse.
    low = Math.max(least, Math.min(low - 2, start - 8));
    high = Math.max(high, start + 1);
  }
  return padded(extent([least > low - 6 ? least : low, low, high]));
}

function lossTicks(range) {
  const [low, high] = range;
  if (high - low > 2.5) return { type: "log", exponentformat: "power", dtick: Math.ceil((high - low) / 7) };
  if (high - low < 0.8) return { type: "log", exponentformat: "e" };
  const tickvals = [0, 1, 2, 3].flatMap((up) => [1, 2, 5].map((lead) => lead * 10 ** (Math.floor(low) + up)));
  return { type: "log", tickvals, ticktext: tickvals.map((value) => short(value)) };
}

function stepAxis(end, shift) {
  if (!shift) return axis("step", padded([0, end], 0.03), end < 8 ? { dtick: 1 } : {});
  const ticks = [0, ...Array.from(String(end), (_, power) => 10 ** power)];
  const marks = { tickvals: ticks.map((step) => step + 1), ticktext: ticks.map((step) => short(step)) };
  return axis("step (log scale)", padded([0, Math.log10(end + 1)], 0.03), { type: "log", ...marks });
}
