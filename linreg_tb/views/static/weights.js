// The table of every coefficient: its value at this step, its optimum, how sure that is, and its approach.

import { element, svgElement } from "./dom.js";
import { counted, extent, padded, short } from "./numbers.js";

const [WIDTH, HEIGHT] = [90, 20]; // of each small chart
const FIRST_ROWS = 120; // a thousand would slow every step of the slider, so the rest wait to be asked for

export const weightsPanel = {
  id: "weights",
  title: "Weights",
  place: "later",
  applies: ({ scene }) => Boolean(scene.weights),
  create: (parts) => new Weights(parts),
};

const known = (value, digits = 5) => short(Number.isFinite(value) ? value : null, digits);

class Weights {
  constructor({ body }) {
    this.scroller = element("div", { className: "weights", tabIndex: 0 });
    body.append(this.scroller);
  }

  show(state) {
    if (state.scene !== this.state?.scene) this.build(state.scene);
    this.step(state);
  }

  build({ weights, frames, verdict }) {
    const { tags, values, optimum, stderr, intervals, unlisted } = weights;
    const holdsZero = ([low, high]) => low < 0 && high > 0;
    const interval = (ends) => ends.map((end) => known(end, 4)).join(" to ") + (holdsZero(ends) ? " *" : "");
    const columns = [
      optimum && { title: "optimum", text: (i) => known(optimum[i]) },
      stderr && { title: "std. error", text: (i) => known(stderr[i], 3) },
      intervals && { title: "95% interval", text: (i) => interval(intervals[i]) },
    ].filter(Boolean);
    const inSight = verdict === "diverged" ? values.slice(0, 6) : values; // later swings would flatten these
    const listed = this.listsAll ? tags : tags.slice(0, FIRST_ROWS);
    this.rows = listed.map((tag, i) => {
      const [low, high] = padded(extent([...inSight.map((each) => each[i]), optimum?.[i]]), 0.2);
      const height = (value) =>
        Math.min(Math.max((HEIGHT * (high - value)) / (high - low), -HEIGHT), 2 * HEIGHT);
      const points = values.map((each, frame) => [
        4 + ((WIDTH - 8) * frame) / (frames.length - 1 || 1),
        height(each[i]),
      ]);
      const [now, dot] = [element("td", { className: "now" }), svgElement("circle", { r: 3.5 })];
      const chart = svgElement("svg", { width: WIDTH, height: HEIGHT, "aria-hidden": true });
      if (Number.isFinite(optimum?.[i]))
        chart.append(svgElement("path", { d: `M0,${height(optimum[i])}h${WIDTH}` }));
      chart.append(
        svgElement("polyline", { points: points.filter(([, y]) => !Number.isNaN(y)).join(" ") }),
        dot,
      );
      const cells = [now, element("td", {}, chart), ...columns.map(({ text }) => element("td", {}, text(i)))];
      return {
        now,
        dot,
        points,
        row: element("tr", {}, element("th", { scope: "row", title: tag }, tag), ...cells),
      };
    });
    const titles = ["", "this step", "approach", ...columns.map(({ title }) => title)];
    const head = element("thead", {}, element("tr", {}, ...titles.map((title) => element("th", {}, title))));
    const table = element("table", {}, head, element("tbody", {}, ...this.rows.map(({ row }) => row)));
    const rest = unlisted ? `Not listed: ${counted(unlisted, "more number")}, in larger parameters.` : "";
    const unsure = intervals?.some(holdsZero)
      ? "* The interval holds 0: these rows cannot tell it from 0."
      : "";
    this.scroller.replaceChildren(table, element("small", {}, unsure || rest));
    if (listed.length < tags.length) table.after(this.buttonForAll(tags.length));
  }

  buttonForAll(count) {
    const listAll = () => {
      this.listsAll = true;
      this.build(this.state.scene);
      this.step(this.state);
    };
    return element("button", { onclick: listAll }, `List all ${counted(count, "parameter")}`);
  }

  step(state) {
    this.state = state;
    const { scene, frame } = state;
    for (const [i, { now, dot, points }] of this.rows.entries()) {
      now.textContent = short(scene.weights.values[frame][i], 5);
      dot.setAttribute("cx", points[frame][0]);
      dot.setAttribute("cy", Number.isNaN(points[frame][1]) ? -HEIGHT : points[frame][1]);
    }
  }
}
