// The panels and controls that the page has, and what they share. docs/architecture.md has their interface.

import { Chart } from "./chart.js";
import { Compare, peersOf } from "./compare.js";
import { AxisPickers, axesOf, isOn, switchButton } from "./controls.js";
import { curvesFigure } from "./curves.js";
import { fitFigure, hasPlane } from "./fit.js";
import { graphPanel } from "./graph.js";
import { rounded } from "./numbers.js";
import { sourcePanel } from "./source.js";
import { surfaceFigure } from "./surface.js";
import { NO_CHANGES, WhatIf, whatIfSettings } from "./whatif.js";

class ChartPanel {
  constructor({ section, tools, body }, figure) {
    this.tools = tools;
    this.figure = figure;
    this.chart = new Chart(body, section.id);
  }

  /** The prediction changes only what moves. All else needs the chart to be drawn anew. */
  show(state) {
    for (const button of this.tools.querySelectorAll("[data-switch]")) {
      button.ariaPressed = state.on(button.dataset.switch);
    }
    const { scene, overlays, view, zoom, dark, frame } = state;
    const drawnFor = JSON.stringify([{ ...view, ...NO_CHANGES, step: "" }, zoom, dark, this.chart.size]);
    if (drawnFor === this.drawnFor && scene === this.state.scene && overlays[0] === this.state.overlays[0]) {
      this.state.forecast = state.forecast;
      return this.chart.show(frame);
    }
    this.drawnFor = drawnFor;
    this.state = { ...state };
    return this.chart.draw(this.figure(this.state, this.chart.size), frame);
  }

  step({ frame }) {
    return this.chart.show(frame);
  }
}

class FitPanel extends ChartPanel {
  constructor(parts, { change }) {
    super(parts, fitFigure);
    this.plane = switchButton("plane", "3D", change, { ariaLabel: "The fit in 3D", also: { residuals: "" } });
    parts.tools.append(switchButton("residuals", "Residuals", change, { also: { plane: "" } }), this.plane);
  }

  show(state) {
    this.plane.hidden = !hasPlane(state.scene.fit);
    return super.show(state);
  }
}

class SurfacePanel extends ChartPanel {
  constructor(parts, page) {
    super(parts, surfaceFigure);
    this.pickers = new AxisPickers(parts.tools, page);
    this.solid = switchButton("3d", "3D", page.change, { ariaLabel: "The surface in 3D" });
    parts.tools.append(this.solid);
    this.chart.onZoom = (ranges) => {
      this.zoomed = ranges && { ranges, subject: this.subject };
      page.redraw();
    };
    this.chart.plot.addEventListener("click", (event) => {
      const start = this.state.forecast && this.chart.valuesAt(event)?.map((value) => rounded(value, 4));
      if (start) page.change({ start });
    });
  }

  show(state) {
    this.pickers.show(state);
    this.solid.hidden = state.axes.x === state.axes.y;
    this.subject = JSON.stringify([state.scene.run, state.axes, state.view["3d"]]);
    return super.show({ ...state, zoom: this.zoomed?.subject === this.subject ? this.zoomed.ranges : null });
  }
}

class CurvesPanel extends ChartPanel {
  constructor(parts, { change }) {
    super(parts, curvesFigure);
    parts.tools.append(switchButton("logsteps", "Log steps", change));
  }
}

function chartPanel(id, title, Panel) {
  const applies = ({ scene }) => Boolean(scene[id]);
  return { id, title, applies, create: (parts, page) => new Panel(parts, page) };
}

export const PANELS = [
  chartPanel("fit", "The fit", FitPanel),
  chartPanel("surface", "Loss surface", SurfacePanel),
  chartPanel("curves", "Loss curves", CurvesPanel),
  graphPanel,
  sourcePanel,
];
export const CONTROLS = [WhatIf, Compare];
export const KEYS_OF_ONE_RUN = ["x", "y", ...Object.keys(NO_CHANGES)];

export const wantedTags = (view) => [view.x, view.y].filter(Boolean);

/** The last; but for a run that diverged, one that is still in sight. */
export function openingFrame({ frames, verdict, curves: { train } }) {
  const inSight = ({ point }) => verdict !== "diverged" || train[point] <= 10 * train[0];
  return Math.max(frames.findLastIndex(inSight), Math.min(1, frames.length - 1));
}

export async function prepare(state, { ask }) {
  const { scene, view, runs, entry } = state;
  state.overlays = [];
  state.on = (key) => isOn(key, state) && (key !== "whatif" || Boolean(ask));
  if (!scene.surface) return;
  state.axes = axesOf(view, scene.surface);
  // Python ignores the versions. They make a query differ once a run has grown, so it is asked again.
  const query = { run: entry.run, version: entry.version, ...state.axes };
  const peers = peersOf(state);
  const other = [...new Set((view.compare ?? "").split(","))].filter((run) => peers.includes(run));
  const versions = Math.max(...runs.map((each) => (other.includes(each.run) ? each.version : 0)));
  if (state.on("whatif")) state.forecast = await ask("forecast", { ...query, ...whatIfSettings(state) });
  if (other.length) state.overlays = await ask("overlays", { ...query, other, versions });
}
