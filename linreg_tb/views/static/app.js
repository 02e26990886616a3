// The page. One `view` (the link's keys and values) says what to show, and every control only changes that.
//
// A `source` gives runs() and scene(entry, tags). With Python behind it, it also has ask(route, query).

import { $ } from "./dom.js";
import { Head } from "./head.js";
import { Layout } from "./layout.js";
import { CONTROLS, KEYS_OF_ONE_RUN, PANELS, openingFrame, prepare, wantedTags } from "./panels.js";
import { Player } from "./player.js";

const POLL_MILLISECONDS = 2000;
const NO_RUNS = `No runs of linreg_tb are in these logs yet. Make some, and they will appear here:

For the four tutorials:   linreg-tb run
For your own table:   linreg-tb fit your.csv`;

export class App {
  /** `link` has read() and write(view), and keeps the view where the viewer can copy it. */
  constructor(source, link) {
    this.source = source;
    this.link = link;
    this.view = link.read();
    const page = {
      change: (changes) => this.change(changes),
      redraw: () => this.redraw(),
      sceneOf: (name) => source.scene(this.runs.find(({ run }) => run === name), []),
      ask: source.ask,
    };
    this.page = page;
    this.head = new Head(page, (run) => this.choose(run));
    this.player = new Player((step) => this.change({ step }));
    this.layout = new Layout(PANELS, page);
    const slots = { header: $("#header-slot"), player: $("#player-slot"), below: $("#below-slot") };
    this.controls = CONTROLS.map((Control) => new Control(slots, page));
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
    this.dark = dark;
    this.update();
  }

  get entry() {
    return this.runs?.find(({ run }) => !this.view.run || run === this.view.run);
  }

  open(view) {
    this.player.stop();
    this.view = view;
    return this.reload();
  }

  choose(run) {
    const cleared = ["step", "line", ...KEYS_OF_ONE_RUN].map((key) => [key, ""]);
    this.change({ ...Object.fromEntries(cleared), run });
  }

  change(changes) {
    const all = Object.entries({ run: this.entry?.run ?? "", ...this.view, ...changes });
    const texts = all.map(([key, value]) => [key, String(value)]);
    this.view = Object.fromEntries(texts.filter(([, text]) => text));
    this.link.write(this.view);
    return changes.run ? this.open(this.view) : this.update();
  }

  redraw() {
    this.shown = null;
    return this.update();
  }

  /** One update at a time. Changes that come meanwhile make one more, so a dragged slider never queues. */
  async update() {
    this.stale = true;
    if (this.busy || !this.runs) return;
    this.busy = true;
    delete document.body.dataset.drawn;
    while (this.stale) {
      this.stale = false;
      await this.refresh().catch((error) => this.showProblem(error.message));
    }
    this.busy = false;
    document.body.dataset.drawn = "";
  }

  async refresh() {
    const { view, runs, entry, dark } = this;
    this.head.showRuns(runs, entry?.run);
    if (!entry) throw new Error(runs.length ? `There is no run ${view.run} in these logs yet.` : NO_RUNS);
    const scene = await this.source.scene(entry, wantedTags(view));
    const state = { scene, view, frame: frameOf(scene, view.step), runs, entry, dark };
    await prepare(state, this.page);

    const settings = JSON.stringify([{ ...view, run: "", step: "" }, dark, runs]);
    const onlyStepped = this.shown?.scene === scene && this.shown.settings === settings;
    this.shown = { scene, settings };
    this.showFrame(state, onlyStepped);
    if (onlyStepped) return this.layout.step(state);
    $("#message").textContent = scene.frames || scene.graph ? "" : "This run has logged no steps yet.";
    for (const control of this.controls) control.show(state);
    await this.layout.show(state, this.source.plotly);
  }

  showFrame({ scene, frame }, onlyStepped) {
    if (!onlyStepped) {
      document.body.classList.toggle("empty", !scene.run);
      this.head.showScene(scene);
      this.player.load(scene.frames ?? []);
    }
    Object.assign(document.body.dataset, { run: scene.run ?? "", step: scene.frames?.[frame].step ?? "" });
    this.head.showEquation(scene.frames ?? [], frame);
    this.player.show(frame);
  }

  showProblem(message) {
    this.shown = null;
    this.showFrame({ scene: {}, frame: 0 }, false);
    $("#message").textContent = message;
  }
}

/** The slider's last stop that is not after `step`. */
function frameOf(scene, step) {
  if (!scene.frames) return 0;
  if (!(Number(step) >= 0)) return openingFrame(scene);
  return Math.max(0, scene.frames.findLastIndex((frame) => frame.step <= Number(step)));
}
