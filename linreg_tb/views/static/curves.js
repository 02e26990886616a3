// The loss at every logged step, on a log scale.

import { axis, colour, dots, here, line, overlayLine, plain } from "./look.js";
import { extent, padded, placeOf, short } from "./numbers.js";

const HEADROOM = 100; // times the first loss: a curve that goes higher would flatten the others

export function curvesFigure(state) {
  const { scene, overlays, on } = state;
  const { steps, train, test, least, leastText, name } = scene.curves;
  const shift = on("logsteps") ? 1 : 0; // a log scale has no room for step 0
  const curve = (at, loss) => ({ x: at.map((step) => step + shift), y: loss, customdata: at });
  const hover = (label) => ({ text: plain(label), hovertemplate: "%{text}<br>step %{customdata:,}: %{y:.4g}<extra></extra>" });
  const last = Math.max(1, ...[steps, ...overlays.map((other) => other.steps)].map((each) => each.at(-1)));
  const end = on("whatif") ? Math.max(last, scene.whatIf.lastStep) : last;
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
      ...(test ? [{ ...curve(steps, test), ...line(colour("test"), 2.5, "dot"), ...hover("test"), name: "test" }] : []),
      ...(floorShows ? [{ ...floor, name: `least possible, ${leastText}` }] : []),
    ],
    moving(frame) {
      const { step, point } = scene.frames[frame];
      const { forecast } = state;
      const now = ({ steps, loss }) => curve([steps[placeOf(steps, step)]], [loss[placeOf(steps, step)]]);
      const predicted = { ...line(colour("forecast"), 2.5, "dash"), name: "prediction", role: "forecast" };
      return [
        { ...curve([step, step], range.map((power) => 10 ** power)), ...line(colour("muted"), 1) },
        ...(forecast ? [{ ...curve(forecast.steps, forecast.loss), ...predicted }] : []),
        ...(test ? [{ ...curve([step], [test[point]]), ...dots(colour("test"), 9, { symbol: "diamond" }) }] : []),
        { ...now({ steps, loss: train }), ...here(colour("model")), role: "model" },
      ];
    },
    note: floorShows ? "" : `least possible: ${leastText}, below any point of this log scale`,
  };
}

/** In powers of ten. */
function lossRange({ scene: { curves }, overlays, on }) {
  const losses = [curves.train, curves.test ?? [], ...overlays.map((other) => other.loss)].flat();
  let [low, high] = extent(losses.map(Math.log10));
  const [start, least] = [curves.train[0], curves.least].map(Math.log10);
  if (overlays.length || on("whatif")) high = Math.min(high, start + Math.log10(HEADROOM));
  if (on("whatif")) [low, high] = [Math.max(least, low - 3), Math.max(high, start + 1)];
  return padded(extent([least > low - 6 ? least : low, low, high]));
}

function lossTicks([low, high]) {
  if (high - low < 3) return { type: "log", exponentformat: "B", dtick: high - low > 0.8 ? "D2" : undefined, minorloglabels: "complete" };
  return { type: "log", exponentformat: "power", dtick: Math.ceil((high - low) / 7) };
}

function stepAxis(end, shift) {
  if (!shift) return axis("step", padded([0, end], 0.03));
  const ticks = [0, ...Array.from(String(end), (_, power) => 10 ** power)];
  const marks = { type: "log", tickvals: ticks.map((step) => step + 1), ticktext: ticks.map((step) => short(step)) };
  return axis("step (log scale)", padded([0, Math.log10(end + 1)], 0.03), marks);
}
