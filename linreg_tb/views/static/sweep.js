// Compared runs as they ended, against the setting in which they differ.

import { measureIn, sharedMeasures } from "./curves.js";
import { OF_THE_MODEL, differing, settingText } from "./legend.js";
import { axis, colour, dots, here, hue, line, plain, sentence } from "./look.js";
import { extent, mean, padded, short } from "./numbers.js";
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
  const shared = sharedMeasures(state).find(({ name }) => !name.endsWith("penalty"));
  if (shared) {
    const last = (run, values) => (run.kept === null ? values.at(-1) : values[run.steps.indexOf(run.kept)]);
    return {
      title: lossName(shared),
      of: (run, part) => last(run, measureIn(run, shared)[part] ?? []) ?? NaN,
    };
  }
  if (state.fit?.classes.length)
    return { title: "share wrong", of: ({ scores }, part) => 1 - (scores[part].accuracy ?? NaN) };
  return { title: "MSE", of: ({ scores }, part) => scores[part].mse ?? NaN };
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
  const front = runs.filter(({ run }) => run === state.scene.run);
  return {
    description: `Training and test error against ${key}`,
    layout: {
      xaxis,
      yaxis:
        low > 0 && high > 10 * low
          ? logAxis(title, padded([low, high].map(Math.log10), 0.12))
          : axis(title, padded([low, high], 0.12)),
    },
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
  const paths = Object.keys(state.scene.track.w).map((name) => {
    const column = state.fit.train.map((row) => row[state.fit.features.indexOf(name)]);
    const centre = mean(column);
    const spread = Math.sqrt(mean(column.map((value) => (value - centre) ** 2)));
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
  const range = padded(extent([0, ...paths.flatMap(({ y }) => y)]));
  return {
    description: `Each weight against ${key}`,
    layout: {
      xaxis,
      yaxis: axis("weight × its feature's spread", range, { zeroline: true, zerolinecolor: colour("muted") }),
    },
    traces,
    moving: () => [],
  };
}
