// Compared runs as they ended, against the setting in which they differ.

import { measureIn, sharedMeasures } from "./curves.js";
import { OF_THE_MODEL, differing, settingText } from "./legend.js";
import { axis, colour, dots, here, hue, line, plain, sentence } from "./look.js";
import { extent, padded, short } from "./numbers.js";
import { logAxis, lossName } from "./scales.js";

const NAMED_WEIGHTS = 8;

/** The setting for the axis, and which of this file's figures are worth showing. */
export function sweepOf({ compared, fit }) {
  const [key, ...more] = compared.length > 1 ? differing(compared) : [];
  const ofModels = OF_THE_MODEL.includes(key);
  const hasWeights =
    ["l1", "l2"].includes(key) && !more.length && fit && compared.every(({ w }) => Object.keys(w).length);
  return key && more.length < 2 && { key, more, hasWeights, leads: ofModels && compared.length > 2 };
}

/** Each run's place across: by its value if that suits a scale, and otherwise evenly. */
function places({ compared }, key) {
  const numeric = compared.every(({ settings }) => typeof settings[key] === "number");
  const runs = numeric ? compared.toSorted((a, b) => a.settings[key] - b.settings[key]) : compared;
  const text = ({ settings }) => settingText(key, settings[key]);
  const texts = [...new Set(runs.map(text))];
  const values = texts.map(Number);
  const wide = values.at(-1) >= 20 * values.find((value) => value > 0);
  const scaled = values.map((value) => (wide ? Math.log10(value) : value));
  const at = numeric && scaled.every(Number.isFinite) ? scaled : texts.map((_, i) => i);
  const marked = (all) => all.filter((_, i) => i % Math.ceil(texts.length / 7) === 0);
  const xaxis = axis(key, padded(extent(at), 0.08), {
    tickvals: marked(at),
    ticktext: marked(texts).map(plain),
  });
  return {
    runs: runs.filter(({ verdict }) => verdict !== "diverged"),
    x: (run) => at[texts.indexOf(text(run))],
    xaxis,
  };
}

const joined = (color, dash, symbol) => ({
  ...dots(color, 8, { symbol }),
  ...line(color, 2.5, dash),
  mode: "lines+markers",
});

/** The error of the model that each run kept, with no penalty in it. */
function finalError(state) {
  const { compared, fit } = state;
  const score = (name) => (run, part) => run.scores[part][name] ?? NaN;
  // Squared error would favour the run that descended it, outliers and all.
  const differ = new Set(compared.map(({ settings }) => settings.loss)).size > 1;
  if (differ && compared.some(({ settings }) => ["mae", "huber"].includes(settings.loss))) {
    return { title: "mean absolute error", of: score("mae") };
  }
  const shared = sharedMeasures(state).find(({ name }) => !name.endsWith("penalty"));
  const last = (run, values) => values?.at(run.kept === null ? -1 : run.steps.indexOf(run.kept)) ?? NaN;
  if (shared) return { title: lossName(shared), of: (run, part) => last(run, measureIn(run, shared)[part]) };
  if (fit?.classes.length)
    return { title: "share wrong", of: (run, part) => 1 - score("accuracy")(run, part) };
  return { title: "MSE", of: score("mse") };
}

export function errorFigure(state) {
  const { key, more } = sweepOf(state);
  const [{ runs, x, xaxis }, { title, of }] = [places(state, key), finalError(state)];
  const rest = ({ settings }) =>
    more.map((each) => `${each}=${settingText(each, settings[each])}`).join(", ");
  const groups = [...new Set(runs.map(rest))];
  const tested = runs.filter((run) => Number.isFinite(of(run, "test")));
  const curve = (some, part) => ({ x: some.map(x), y: some.map((run) => of(run, part)) });
  const traces = groups.flatMap((group, i) =>
    (tested.length ? ["train", "test"] : ["train"]).map((part) => {
      const some = runs.filter((run) => rest(run) === group);
      const color = group ? hue(i, groups.length) : colour(part === "train" ? "model" : "test");
      const look = part === "train" ? joined(color, "solid", "circle") : joined(color, "dot", "diamond");
      const hovertext = some.map((run) => plain(`${run.label}: ${part} ${short(of(run, part), 4)}`));
      return {
        ...curve(some, part),
        ...look,
        name: group ? part === "train" && group : part,
        hovertext,
        hoverinfo: "text",
      };
    }),
  );
  const [best] = tested.toSorted((a, b) => of(a, "test") - of(b, "test"));
  const [low, high] = extent(traces.flatMap(({ y }) => y));
  const roomy = (range) => [padded(range)[0], padded(range, 0.18)[1]]; // for the caption
  const isWide = low > 0 && high > 10 * low;
  const yaxis = isWide ? logAxis(title, roomy([low, high].map(Math.log10))) : axis(title, roomy([low, high]));
  const front = runs.filter(({ run }) => run === state.scene.run);
  return {
    description: `Training and test error against ${key}`,
    layout: { xaxis, yaxis },
    traces,
    moving: () => [{ ...curve(front, "train"), ...here(state.own.colour) }],
    captionAt: () => (best ? `least test error: ${best.label}` : ""),
    note: sentence(
      tested.length ? more.length && "dotted: test" : "no test rows: see --test-fraction",
      runs.length < state.compared.length && `${state.compared.length - runs.length} diverged`,
    ),
  };
}

export function penaltyFigure(state) {
  const { key } = sweepOf(state);
  const { runs, x, xaxis } = places(state, key);
  const paths = Object.keys(state.scene.track.w).map((name, index) => {
    const spread = state.fit.spreads[index];
    const y = runs.map(({ w }) => spread * (w[name] ?? NaN));
    const hovertext = runs.map(({ w, label }) =>
      plain(`${label}: w for ${name} = ${short(w[name] ?? null, 4)}`),
    );
    return { name, y, hovertext, reach: Math.max(...extent(y).map(Math.abs)) };
  });
  const traces = paths
    .toSorted((a, b) => b.reach - a.reach)
    .map(({ name, y, hovertext }, i) => {
      const look =
        i < NAMED_WEIGHTS
          ? { ...joined(hue(i, NAMED_WEIGHTS), "solid", "circle"), name }
          : line(colour("contour"), 1);
      return { x: runs.map(x), y, ...look, hovertext, hoverinfo: "text" };
    });
  const zero = { zeroline: true, zerolinecolor: colour("muted") };
  const range = padded(extent([0, ...paths.flatMap(({ y }) => y)]));
  return {
    description: `Each weight against ${key}`,
    layout: {
      xaxis,
      yaxis: axis("weight × its feature's spread", range, zero),
    },
    traces,
    moving: () => [],
  };
}
