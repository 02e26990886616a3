// The panels and controls that the page has, and what they share.
//
// A panel is { id, title, place, applies(state), create(parts, page) }. What `create` gives has
// `show(state)`, and may have `step(state)` for when only the slider has moved. A control has `show(state)`.

import { Chart, DOUBLE_CLICK } from "./chart.js";
import { Compare, peersOf } from "./compare.js";
import { AxisPickers, axesOf, isOn, switchButton } from "./controls.js";
import { curvesFigure, rateFigure } from "./curves.js";
import { element, fillSelect } from "./dom.js";
import { allowDragging, refitted } from "./drag.js";
import { fitFigure, fitViews } from "./fit.js";
import { forecastOf } from "./forecast.js";
import { graphPanel } from "./graph.js";
import { labelled } from "./legend.js";
import { colour } from "./look.js";
import { remembering, rounded } from "./numbers.js";
import { sourcePanel } from "./source.js";
import { surfaceFigure } from "./surface.js";
import { errorFigure, penaltyFigure, sweepOf } from "./sweep.js";
import { weightsPanel } from "./weights.js";
import { NO_CHANGES, WhatIf, whatIfSettings } from "./whatif.js";

class ChartPanel {
  constructor({ section, tools, body }, page, figure) {
    this.tools = tools;
    this.figure = figure;
    this.chart = new Chart(body, section.id, page.plotly);
    this.chart.onZoom = (ranges) => ranges || page.redraw();
  }

  /** The prediction's sliders change only what moves. All else needs the chart to be drawn anew. */
  show(state) {
    for (const button of this.tools.querySelectorAll("[data-switch]")) {
      button.ariaPressed = state.on(button.dataset.switch);
    }
    const { scene, compared, view, zoom, dark, frame, forecast } = state;
    const settings = { ...view, lr: undefined, momentum: undefined, start: undefined, step: undefined };
    const { size, resets } = this.chart;
    const drawnFor = JSON.stringify([settings, zoom, dark, forecast?.steps.at(-1), size, resets]);
    if (drawnFor === this.drawnFor && scene === this.state.scene && compared === this.state.compared) {
      this.state.forecast = forecast;
      return this.chart.show(frame);
    }
    this.drawnFor = drawnFor;
    this.state = { ...state };
    return this.chart.draw(this.figure(this.state, size), frame);
  }

  step({ frame }) {
    return this.chart.show(frame);
  }
}

class FitPanel extends ChartPanel {
  constructor(parts, page) {
    super(parts, page, fitFigure);
    const also = { residuals: "", plane: "", confusion: "", hidden: "" };
    this.switches = [
      switchButton("residuals", "Residuals", page.change, { also }),
      switchButton("confusion", "Table", page.change, { also, ariaLabel: "The confusion table" }),
      switchButton("hidden", "Units", page.change, { also, ariaLabel: "What each hidden unit adds" }),
      switchButton("plane", "3D", page.change, { also, ariaLabel: "The fit in 3D" }),
    ];
    parts.tools.append(...this.switches);
    allowDragging(this.chart, () => this.state, page);
  }

  show(state) {
    const offered = fitViews(state.fit);
    for (const button of this.switches) button.hidden = !offered[button.dataset.switch];
    return super.show(state);
  }
}

class SurfacePanel extends ChartPanel {
  constructor(parts, page) {
    super(parts, page, surfaceFigure);
    this.pickers = new AxisPickers(parts.tools, page);
    this.solid = switchButton("3d", "3D", page.change, { ariaLabel: "The surface in 3D" });
    parts.tools.append(this.solid);
    this.chart.onZoom = (ranges) => {
      clearTimeout(this.clicked);
      this.zoomed = ranges && { ranges, subject: this.subject };
      page.redraw();
    };
    // A click moves the start only once it is clear that no second click follows.
    this.chart.plot.addEventListener("click", (event) => {
      clearTimeout(this.clicked);
      const start = this.state.forecast && this.chart.valuesAt(event)?.map((value) => rounded(value, 4));
      const { resets } = this.chart;
      const move = () => resets === this.chart.resets && page.change({ start });
      if (start) this.clicked = setTimeout(move, DOUBLE_CLICK);
    });
  }

  show(state) {
    this.pickers.show(state);
    this.solid.hidden = state.axes.x === state.axes.y;
    this.subject = JSON.stringify([state.scene.run, state.axes, state.view["3d"]]);
    return super.show({ ...state, zoom: this.zoomed?.subject === this.subject ? this.zoomed.ranges : null });
  }
}

const CURVES = { loss: curvesFigure, rate: rateFigure, error: errorFigure, weights: penaltyFigure };

class CurvesPanel extends ChartPanel {
  constructor(parts, page) {
    super(parts, page, (state) => CURVES[this.choice.value](state));
    this.choice = element("select", { id: "curves-of", ariaLabel: "What the curves show" });
    this.choice.onchange = () => page.change({ curves: this.choice.value });
    this.logSteps = switchButton("logsteps", "Log steps", page.change);
    parts.tools.append(this.choice, this.logSteps);
  }

  show(state) {
    const sweep = sweepOf(state);
    const offered = [
      ["loss", "Loss"],
      new Set(state.scene.rates?.filter(Number.isFinite)).size > 1 && ["rate", "Rate"],
      sweep && ["error", `Error by ${sweep.key}`],
      sweep?.hasWeights && ["weights", `Weights by ${sweep.key}`],
    ].filter(Boolean);
    const usual = sweep?.leads && !state.forecast ? "error" : "loss";
    const isOffered = offered.some(([key]) => key === state.view.curves);
    fillSelect(this.choice, offered, isOffered ? state.view.curves : usual);
    this.choice.hidden = offered.length < 2;
    this.logSteps.hidden = !["loss", "rate"].includes(this.choice.value);
    return super.show(state);
  }
}

function chartPanel(id, title, Panel, needs = id) {
  const applies = ({ scene }) => Boolean(scene[needs]);
  return { id, title, applies, create: (parts, page) => new Panel(parts, page) };
}

export const PANELS = [
  chartPanel("fit", "The fit", FitPanel),
  chartPanel("surface", "Loss surface", SurfacePanel),
  chartPanel("curves", "Loss curves", CurvesPanel, "track"),
  graphPanel,
  sourcePanel,
  weightsPanel,
];
export const CONTROLS = [WhatIf, Compare];
export const KEYS_OF_ONE_RUN = ["x", "y", ...Object.keys(NO_CHANGES)];

export const wantedTags = (view) => [view.x, view.y].filter(Boolean);

/** The last, or the one that early stopping kept; but for a run that diverged, one that is still in sight. */
export function openingFrame({ frames, verdict, track }) {
  const { train } = track.measures[0];
  const inSight = (point) => train[point] <= track.ceiling || (point === 1 && Number.isFinite(train[1]));
  const opens = ({ point, step }) =>
    (verdict !== "diverged" || inSight(point)) && step <= (track.kept ?? step);
  return Math.max(frames.findLastIndex(opens), 0);
}

// `prepare` is called at every step, so what takes work is remembered.
const comparedOf = remembering((_dark, { run, track }, ...others) =>
  others.length ? labelled([{ ...track, run }, ...others]) : [],
);
const refittedOf = remembering(refitted);
const predicted = remembering((scene, surface, least, settings) => {
  const { axes, ...changes } = JSON.parse(settings);
  return forecastOf({ scene, surface, least, axes }, changes);
});

export async function prepare(state, page) {
  const { scene, view } = state;
  Object.assign(state, { compared: [], overlays: [], fit: scene.fit, surface: scene.surface });
  state.on = (key) => isOn(key, state);
  if (!scene.track) return;

  const peers = peersOf(state);
  const names = [...new Set((view.compare ?? "").split(","))].filter((run) => peers.includes(run));
  state.compared = comparedOf(state.dark, scene, ...(await page.tracks(names)));
  const own = state.compared.find(({ run }) => run === scene.run);
  state.own = { label: own?.label, colour: own?.look.line.color ?? colour("model") };
  state.overlays = state.compared.filter((other) => other !== own);
  state.least = scene.track.measures[0].least;
  if (!scene.surface) return;

  state.axes = axesOf(view, scene.surface);
  if (!scene.surface.bowl || !state.on("whatif")) return;
  const { table } = scene.surface.bowl;
  const moved = table && refittedOf(scene, view.moved);
  Object.assign(state, moved, { moved: Boolean(moved), draggable: Boolean(table) && !state.on("residuals") });
  const settings = JSON.stringify({ axes: state.axes, ...whatIfSettings(state) });
  state.forecast = predicted(scene, state.surface, state.least, settings);
}
