// The page. One `view` (the link's keys and values) says what to show, and every control only changes that.
//
// A `source` gives runs() and scene(run, tags). With Python behind it, it also has ask(route, query).

import { Chart } from "./chart.js";
import { axesOf, isOn, listenToControls, showControls } from "./controls.js";
import { curvesFigure } from "./curves.js";
import { $ } from "./dom.js";
import { fitFigure } from "./fit.js";
import { Graph } from "./graph.js";
import { peersOf, showDiagnosis, showEquation, showOverlaid, showRuns } from "./head.js";
import { Link } from "./link.js";
import { placeOf, rounded } from "./numbers.js";
import { Player } from "./player.js";
import { surfaceFigure } from "./surface.js";
import { listenToWhatIf, showWhatIf, whatIfSettings } from "./whatif.js";

const FIGURES = { fit: fitFigure, surface: surfaceFigure, curves: curvesFigure };
const POLL_MILLISECONDS = 2000;
const NO_RUNS = `No runs of linreg_tb are in these logs yet. Make some, and they will appear here:

For the four tutorials:   linreg-tb run
For your own table:   linreg-tb fit your.csv`;

export class App {
  constructor(source, host) {
    this.source = source;
    this.change = this.change.bind(this);
    this.link = new Link(host, (view) => this.open(view));
    this.view = this.link.read();
    this.charts = Object.keys(FIGURES).map((id) => new Chart($(`#${id}`)));
    this.graph = new Graph();
    this.player = new Player((frame) => this.change({ step: this.state.scene.frames[frame].step }));
    listenToControls(this.change);
    listenToWhatIf(this.change);
    const surface = this.charts[1];
    surface.onZoom = (ranges) => this.zoom(ranges);
    surface.plot.addEventListener("click", (event) => {
      const start = this.state.forecast && surface.valuesAt(event)?.map((value) => rounded(value, 4));
      if (start) this.change({ start });
    });
    new ResizeObserver(() => this.runs && this.update()).observe(surface.plot);
  }

  /** Looks for new runs, and keeps looking while one trains or is awaited. */
  async reload() {
    clearTimeout(this.poll);
    this.runs = await this.source.runs().catch(() => this.runs ?? []);
    await this.update();
    const live = this.source.ask && (!this.entry || this.entry.verdict === "running");
    if (live) this.poll = setTimeout(() => this.reload(), POLL_MILLISECONDS);
  }

  setDark(dark) {
    document.documentElement.classList.toggle("dark", dark);
    if (this.runs) this.update();
  }

  get entry() {
    const named = this.source.ask && this.view.run;
    return this.runs?.find(({ run }) => !named || run === named);
  }

  open(view) {
    this.player.stop();
    this.view = view;
    this.reload();
  }

  change(changes) {
    const all = Object.entries({ run: this.entry?.run ?? "", ...this.view, ...changes });
    const texts = all.map(([key, value]) => [key, String(value)]);
    this.view = Object.fromEntries(texts.filter(([, text]) => text));
    this.link.write(this.view);
    if (!changes.run) return this.update();
    this.player.stop();
    this.reload();
  }

  zoom(ranges) {
    this.zoomed = ranges && { ranges, subject: this.state.subject };
    this.update();
  }

  /** One update at a time. Changes that come meanwhile make one more, so a dragged slider never queues. */
  async update() {
    this.stale = true;
    if (this.busy) return;
    this.busy = true;
    delete document.body.dataset.drawn;
    while (this.stale) {
      this.stale = false;
      await this.refresh().catch((error) => this.showScene({}, error.message));
    }
    this.busy = false;
    document.body.dataset.drawn = "";
  }

  async refresh() {
    const { view, runs, entry, source } = this;
    const compared = (view.compare ?? "").split(",");
    showRuns(runs, entry?.run, compared, this.change);
    if (!entry) throw new Error(runs.length ? `There is no run ${view.run} in these logs yet.` : NO_RUNS);
    const scene = await source.scene(entry, [view.x, view.y].filter(Boolean));
    if (!scene.frames) return this.showScene(scene, scene.graph ? "" : "This run has logged no steps yet.");
    if (scene !== this.scene) this.showScene(scene);

    const axes = axesOf(view, scene.surface);
    const on = (key) => isOn(key, state) && (key !== "whatif" || Boolean(source.ask));
    const subject = JSON.stringify([entry.run, axes, view["3d"]]);
    const zoom = this.zoomed?.subject === subject ? this.zoomed.ranges : null;
    const state = { view, scene, axes, on, subject, zoom, overlays: [] };
    // Python ignores the versions. They make a query differ once a run has grown, so it is asked again.
    const query = { run: entry.run, version: entry.version, ...axes };
    const peers = peersOf(runs, entry.run);
    const other = [...new Set(compared)].filter((run) => peers.includes(run));
    const versions = Math.max(...runs.map((each) => (other.includes(each.run) ? each.version : 0)));
    if (on("whatif")) state.forecast = await source.ask("forecast", { ...query, ...whatIfSettings(state) });
    if (other.length) {
      const overlays = source.ask("overlays", { ...query, other, versions });
      // A large sweep takes a while to read, so the run itself is shown first.
      if (scene !== this.state?.scene) await Promise.all([overlays, this.draw(state)]);
      state.overlays = await overlays;
    }
    await this.draw(state);
  }

  showScene(scene, message = "") {
    this.scene = scene;
    this.drawnFor = null;
    document.body.classList.toggle("trained", Boolean(scene.frames));
    Object.assign(document.body.dataset, { run: scene.run ?? "", step: "" });
    $("#message").textContent = message;
    showDiagnosis(scene);
    showEquation([], 0);
    showOverlaid(scene.run, [], this.change);
    this.graph.draw(scene.graph);
    this.player.load(scene.frames ?? []);
    if (!scene.frames) this.player.stop();
  }

  async draw(state) {
    const { scene, view, overlays } = state;
    const frame = frameOf(scene, view.step);
    document.body.dataset.step = scene.frames[frame].step;
    this.player.show(frame);
    showEquation(scene.frames, frame);
    this.graph.show(frame);
    if (state.forecast) showWhatIf(state);

    // The step and the prediction change only what moves. All else needs the charts to be drawn anew.
    const { step, lr, momentum, start, run, ...rest } = view;
    const theme = document.documentElement.className;
    const drawnFor = () => JSON.stringify([rest, state.zoom, theme, this.charts[1].size]);
    if (drawnFor() === this.drawnFor && overlays[0] === this.state.overlays[0]) {
      this.state.forecast = state.forecast;
      return Promise.all(this.charts.map((chart) => chart.show(frame)));
    }
    this.state = { ...state };
    const { tags, spaces } = scene.surface;
    showControls(state, tags.filter((tag) => this.source.ask || tag in spaces.data), this.change);
    showOverlaid(scene.run, overlays, this.change);
    await this.source.plotly;
    this.drawnFor = drawnFor(); // only now, as the controls may have changed the charts' size
    for (const [i, figure] of Object.values(FIGURES).entries()) {
      const chart = this.charts[i];
      await chart.draw(figure(this.state, chart.size), frame);
    }
  }
}

/** With no step asked for, the last; but for a run that diverged, one that is still in sight. */
function frameOf({ frames, verdict, curves: { train } }, step) {
  if (step >= 0) return placeOf(frames.map((frame) => frame.step), Number(step));
  const inSight = ({ point }) => verdict !== "diverged" || train[point] <= 10 * train[0];
  return Math.max(frames.findLastIndex(inSight), Math.min(1, frames.length - 1));
}
