// The data, with the model at this step, where the target is a class.
//
// At each row of the probe, a run stores the log-odds of the second of two classes, or else the logarithm of
// every class's probability.

import { border, region } from "./isolines.js";
import { area, axis, colour, columnAxis, dots, hue, line, ofRun, plain, sentence } from "./look.js";
import { chunks, linspace, short, sigmoid } from "./numbers.js";
import { actual, bandOf, curveOf, dotLook, fittedOverlays, onProbe, optimumLook } from "./rows.js";

const SYMBOLS = ["circle", "triangle-up", "square", "diamond"];
const TINTS = [1, 3, 9].map(Math.log); // a shade more where a class is this many times as likely as any other
const NUMBERED_CLASSES = 12; // a larger table has only colours

export function classesFigure(state) {
  const { fit, on } = state;
  const tabled = on("confusion") || !fit.inputs.length;
  const share = (right) => `${short(100 * right)}%`;
  const captionAt = (frame) =>
    `${share(fit.right[frame])} right${fit.right_test ? `, test ${share(fit.right_test[frame])}` : ""}`;
  if (tabled) return { captionAt, ...confusion(state) };
  return { captionAt, ...(fit.inputs.length === 1 ? chances(state) : boundary(state)) };
}

const hueOf = ({ classes }, index) => hue(index, classes.length);

/** Each class's rows, with the test rows hollow. `place` gives a row's x and y. */
function classDots(fit, place) {
  const { size, opacity } = dotLook(fit);
  return fit.classes.flatMap((name, index) => {
    const cloud = (rows, ending) => {
      const points = rows.filter((row) => actual(row) === index).map(place);
      const look = dots(hueOf(fit, index), size + 1, {
        opacity,
        symbol: SYMBOLS[index % SYMBOLS.length] + ending,
      });
      return { x: points.map(([x]) => x), y: points.map(([, y]) => y), ...look, hoverinfo: "x+y" };
    };
    return [{ ...cloud(fit.train, ""), name }, ...(fit.test ? [cloud(fit.test, "-open")] : [])];
  });
}

/** One list of scores for each class. */
function byClass(values, count) {
  if (count === 2) return [values.map(() => 0), values];
  return Array.from({ length: count }, (_, index) => values.filter((_, i) => i % count === index));
}

function chances(state) {
  const { fit, own } = state;
  const { inputs, classes } = fit;
  const [two, others] = [classes.length === 2, classes.length === 2 ? fittedOverlays(state) : []];
  const height = (index) => (two ? index : -0.05 * (index + 1));
  const sCurve = (over, scores) => curveOf(over, scores.map(sigmoid));
  const title = two ? `probability of ${classes[1]}` : "probability";
  const range = [two ? -0.08 : height(classes.length), 1.2];
  return {
    description: `The ${title} against ${inputs[0].name}`,
    layout: {
      xaxis: columnAxis(inputs[0], inputs[0].range),
      yaxis: axis(title, range, { tickvals: [0, 0.5, 1] }),
    },
    traces: [
      ...(fit.band && !others.length ? [bandOf(fit)] : []),
      ...classDots(fit, (row) => [row[inputs[0].column], height(actual(row))]),
      ...others.map((other) => ({ ...sCurve(other.fitted.inputs, other.fitted.values), ...ofRun(other) })),
      ...(fit.exact && two && !others.length
        ? [{ ...sCurve(inputs, onProbe(fit, fit.exact)), ...optimumLook(fit) }]
        : []),
    ],
    moving(frame) {
      const pen = {
        ...line(own.label ? own.colour : colour("ink"), 3.5),
        name: "this step",
        label: own.label,
      };
      if (two) return [{ ...sCurve(inputs, fit.onProbe[frame]), ...pen, role: "model" }];
      return byClass(fit.onProbe[frame], classes.length).map((scores, index) => ({
        ...curveOf(inputs, scores.map(Math.exp)),
        ...line(hueOf(fit, index), 3),
        role: "model",
      }));
    },
    note: sentence(fit.test && "hollow: test", others.length && "other runs as they ended"),
  };
}

/** Where each class leads all the others, and by how much, on the grid over two inputs. */
function leads(inputs, values, count) {
  const scores = byClass(values, count);
  const [xs, ys] = inputs.map(({ range }) => linspace(range[0], range[1], Math.sqrt(scores[0].length)));
  const lead = (own) =>
    own.map((score, i) => score - Math.max(...scores.map((each) => (each === own ? -Infinity : each[i]))));
  return { xs, ys, margins: scores.map(lead) };
}

function bordersOf({ xs, ys, margins }) {
  // Where a class only ties with another, and never loses, it has no border.
  const contested = margins.slice(1).filter((margin) => margin.some((lead) => lead < 0));
  const lines = contested.map((margin) => border(xs, ys, margin, 0));
  return { x: lines.flatMap(({ x }) => x), y: lines.flatMap(({ y }) => y), hoverinfo: "skip" };
}

function boundary(state) {
  const { fit, own } = state;
  const { inputs, classes } = fit;
  const others = fittedOverlays(state);
  const borders = (over, values) => bordersOf(leads(over, values, classes.length));
  const [xaxis, yaxis] = inputs.map((input) =>
    columnAxis(input, input.range, { showgrid: false, mirror: true }),
  );
  return {
    description: `The classes over ${inputs[0].name} and ${inputs[1].name}, with the model's boundary`,
    layout: { xaxis, yaxis },
    traces: [
      ...classDots(fit, (row) => inputs.map(({ column }) => row[column])),
      ...others.map((other) => ({ ...borders(other.fitted.inputs, other.fitted.values), ...ofRun(other) })),
      ...(fit.exact && !others.length
        ? [{ ...borders(inputs, onProbe(fit, fit.exact)), ...optimumLook(fit) }]
        : []),
    ],
    moving(frame) {
      const grid = leads(inputs, fit.onProbe[frame], classes.length);
      const tints = grid.margins.flatMap((margin, index) =>
        TINTS.map((level) => ({
          ...region(grid.xs, grid.ys, margin, level),
          ...area(hueOf(fit, index), 0.075),
        })),
      );
      const pen = { ...line(own.label ? own.colour : colour("ink"), 3), name: "boundary", label: own.label };
      return [...tints, { ...bordersOf(grid), ...pen, role: "boundary" }];
    },
    note: sentence(
      others.length ? "other runs as they ended" : "deeper is surer",
      fit.test && "hollow: test",
    ),
  };
}

function confusion({ fit }) {
  const tables = fit.confusion_test ?? fit.confusion;
  const side = Math.sqrt(tables[0].length);
  const names = side < fit.classes.length ? [...fit.classes.slice(0, side - 1), "others"] : fit.classes;
  const ticktext = names.map((name) => plain(name.length > 9 ? `${name.slice(0, 8)}…` : name));
  const ticks = {
    tickvals: names.map((_, i) => i),
    ticktext,
    showgrid: false,
    automargin: true,
    fixedrange: true,
  };
  const textfont = { size: Math.min(24, 110 / side), color: colour("ink") };
  const colorscale = [
    [0, colour("wrong")],
    [0.5, colour("paper")],
    [1, colour("right")],
  ];
  return {
    description: "How many rows of each class are predicted as each class",
    layout: {
      xaxis: axis("predicted", [-0.5, side - 0.5], ticks),
      yaxis: axis(`actual ${fit.target.name}`, [side - 0.5, -0.5], ticks),
      margin: { l: 66, r: 10, t: 26, b: 42 },
    },
    traces: [],
    replots: true,
    ofTestRows: Boolean(fit.confusion_test),
    moving(frame) {
      const counts = chunks(tables[frame], side);
      const z = counts.map((row, i) => {
        const total = row.reduce((sum, count) => sum + count, 0) || 1;
        return row.map((count, j) => (i === j ? 1 : -1) * Math.sqrt(count / total));
      });
      const text = counts.map((row) => row.map((count) => (count || side < 5 ? String(count) : "")));
      const numbers = {
        text,
        texttemplate: side <= NUMBERED_CLASSES ? "%{text}" : "",
        textfont,
        hoverinfo: "text",
      };
      return [
        { type: "heatmap", z, zmin: -1, zmax: 1, colorscale, showscale: false, xgap: 1, ygap: 1, ...numbers },
      ];
    },
    note: `${fit.confusion_test ? "test" : "training"} rows; the diagonal is right`,
  };
}
