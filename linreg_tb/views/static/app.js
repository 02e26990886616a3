// The page. One `view` (the link's keys and values) says what to show, and every control only changes that.
//
// A `source` has `runs`, and gives scene(entry, tags) and tracks(entries). If plotly may still be loading, it
// has a promise of that as `plotly`.

import { $ } from "./dom.js";
import { Head } from "./head.js";
import { Layout } from "./layout.js";
import { CONTROLS, KEYS_OF_ONE_RUN, PANELS, openingFrame, prepare, wantedTags } from "./panels.js";
import { Player } from "./player.js";

export class App {
  /** `link` has read() and write(view), and keeps the view where the viewer can copy it. */
  constructor(source, link) {
    this.source = source;
    this.link = link;
    this.view = link.read();
    const entriesOf = (names) => names.flatMap((name) => source.runs.filter(({ run }) => run === name));
    this.page = {
      change: (changes) => this.change(changes),
      redraw: () => this.redraw(),
      sceneOf: (name) => source.scene(entriesOf([name])[0], []),
      tracks: async (names) => (await source.tracks(entriesOf(names))).filter(Boolean),
      hasEveryPath: source.hasEveryPath,
      plotly: source.plotly,
    };
    this.head = new Head(this.page, (run) => this.choose(run));
    this.player = new Player((step) => this.change({ step }));
    this.layout = new Layout(PANELS, this.page);
    const slots = { header: $("#header-slot"), player: $("#player-slot"), below: $("#below-slot") };
    this.controls = CONTROLS.map((Control) => new Control(slots, this.page));
  }

  setDark(dark) {
    document.documentElement.classList.toggle("dark", dark);
    this.dark = dark;
    if (this.shown) this.update();
  }

  get entry() {
    return this.source.runs.find(({ run }) => !this.view.run || run === this.view.run);
  }

  open(view) {
    this.player.stop();
    this.view = view;
    return this.update();
  }

  choose(run, more = {}) {
    const cleared = ["step", "line", ...KEYS_OF_ONE_RUN].map((key) => [key, ""]);
    return this.change({ ...Object.fromEntries(cleared), run, ...more });
  }

  change(changes) {
    const all = Object.entries({ run: this.entry?.run ?? "", ...this.view, ...changes });
    const texts = all.map(([key, value]) => [key, String(value)]);
    this.view = Object.fromEntries(texts.filter(([, text]) => text));
    this.link.write(this.view);
    if (changes.run) this.player.stop();
    return this.update();
  }

  redraw() {
    this.shown = {};
    return this.update();
  }

  /** One update at a time. Changes that come meanwhile make one more, so a dragged slider never queues. */
  update() {
    this.stale = true;
    if (!this.updating) this.updating = this.catchUp();
    return this.updating;
  }

  async catchUp() {
    delete document.body.dataset.drawn;
    await null; // what the present event goes on to change is then part of this update
    while (this.stale) {
      this.stale = false;
      await this.refresh().catch((error) => this.showProblem(error.message));
    }
    this.updating = null;
    document.body.dataset.drawn = "";
  }

  async refresh() {
    const { view, entry, dark, source } = this;
    const { runs } = source;
    this.head.showRuns(runs, entry?.run);
    if (!entry) throw new Error(source.whyNot?.(view.run) ?? `There is no run ${view.run} here.`);
    const scene = await source.scene(entry, wantedTags(view));
    const state = { scene, view, frame: frameOf(scene, view.step), runs, entry, dark };
    await prepare(state, this.page);

    const settings = JSON.stringify([{ ...view, run: "", step: "" }, dark, runs]);
    const onlyStepped = this.shown?.scene === scene && this.shown.settings === settings;
    this.shown = { scene, settings };
    this.problem = "";
    this.showFrame(state, onlyStepped);
    if (onlyStepped) return this.layout.step(state);
    $("#message").textContent = scene.frames || scene.graph ? "" : "This run has logged no steps.";
    for (const control of this.controls) control.show(state);
    await this.layout.show(state);
  }

  showFrame({ scene, frame }, onlyStepped) {
    if (!onlyStepped) {
      document.body.classList.toggle("empty", !scene.run);
      this.head.showScene(scene);
      this.player.load(scene.frames ?? [], scene.verdict === "running");
    }
    Object.assign(document.body.dataset, { run: scene.run ?? "", step: scene.frames?.[frame].step ?? "" });
    this.head.showEquation(scene.frames ?? [], frame);
    this.player.show(frame);
  }

  showProblem(message) {
    this.shown = {};
    this.showFrame({ scene: {}, frame: 0 }, false);
    this.problem = $("#message").textContent = message;
  }
}

/** The slider's last stop that is not after `step`. */
function frameOf(scene, step) {
  if (!scene.frames) return 0;
  if (!(Number(step) >= 0)) return openingFrame(scene);
  return Math.max(0, scene.frames.findLastIndex((frame) => frame.step <= Number(step)));
}
