// The runs that TensorBoard serves, and what happens to them: they appear, grow, and are removed.

import { $ } from "./dom.js";
import { unpack } from "./unpack.js";

const PAUSE = { following: 100, eager: 500, idle: 3000 }; // milliseconds between two looks at the logs
const REMEMBERED_ANSWERS = 64;
const NO_RUNS = `No runs of linreg_tb are in these logs yet. Make some, and they will appear here:

For your own script:   linreg-tb watch your.py
For your own table:   linreg-tb fit your.csv
For the four tutorials:   linreg-tb run`;
const STOPPED = "TensorBoard has stopped, so this page is no longer updated. Start it with: linreg-tb board";

export class Logs {
  constructor(plotly) {
    this.plotly = plotly;
    this.hasEveryPath = true;
    this.runs = [];
    this.followed = 0; // when the last run that it moved to was made
    this.everListed = new Set();
    this.tracked = new Map();
  }

  /** Of a wide model, the usual scene has only the leading weights. */
  async scene({ run, version, verdict }, tags) {
    const usual = await ask("scene", { run, version, verdict }).catch((error) => {
      if (this.stopped && this.last?.run === run) return this.last;
      throw error;
    });
    this.last = usual;
    if (this.stopped && verdict === "running") return this.abandoned(this.last);
    const unsent = (tag) => usual.surface?.tags?.includes(tag) && !(tag in usual.surface.spaces.data);
    return tags.some(unsent) ? ask("scene", { run, version, verdict, tag: tags }) : this.last;
  }

  /** A sweep's are asked for together, and each is kept until its run grows. */
  async tracks(entries) {
    const missing = entries.filter(({ run, version }) => this.tracked.get(run)?.version !== version);
    if (missing.length) {
      const tracks = await get("tracks", { run: missing.map(({ run }) => run) });
      for (const [i, entry] of missing.entries()) this.tracked.set(entry.run, { ...entry, track: tracks[i] });
    }
    return entries.map(({ run }) => this.tracked.get(run).track);
  }

  /** Nobody can tell whether it is still running. */
  abandoned(scene) {
    scene.abandoned ??= { ...scene, verdict: "", headline: "Was running when TensorBoard stopped" };
    return scene.abandoned;
  }

  whyNot(run) {
    if (this.everListed.has(run)) return `The run ${run} has been removed from the logs.`;
    return this.runs.length ? `There is no run ${run} in these logs yet.` : NO_RUNS;
  }

  /** A link may name a run that is newer than the list. */
  async open(app, view) {
    if (!this.runs.some(({ run }) => run === view.run)) await this.check(app);
    if (view.follow !== app.view.follow) this.followed = 0;
    app.open(view);
    this.follow(app);
  }

  /** Asks for the run that will show first, while the page is still being put together. */
  async begin(name) {
    await this.list();
    const entry = this.runs.find(({ run }) => !name || run === name);
    if (entry) await this.scene(entry, []).catch(() => {}); // the page asks again, and says what is wrong
  }

  async list(follow) {
    const runs = await get("runs", follow ? { follow } : {}).catch(() => null);
    this.stopped = !runs;
    this.runs = runs ?? this.runs;
    for (const { run } of this.runs) this.everListed.add(run);
  }

  async check(app) {
    const [before, shown] = [JSON.stringify([this.runs, this.stopped]), app.entry?.run];
    await this.list(app.view.follow);
    const removed = shown && !app.view.run && !this.runs.some(({ run }) => run === shown);
    if (removed) app.change({ run: shown }); // or another run would take its place unannounced
    this.show(app, before !== JSON.stringify([this.runs, this.stopped]));
  }

  /** Brings the page up to date, and looks at the logs again after a while. */
  show(app, changed = true) {
    $("#notice").textContent = this.stopped ? STOPPED : "";
    this.follow(app);
    if (changed || app.problem) app.update();

    this.later(() => this.check(app), this.pause(app));
  }

  pause({ view, entry }) {
    if (this.stopped) return PAUSE.idle;
    if (view.follow) return PAUSE.following;
    return !entry || entry.verdict === "running" ? PAUSE.eager : PAUSE.idle;
  }

  /** Not while the page is out of sight. */
  later(action, pause) {
    clearTimeout(this.timer);
    const unseen = () => document.hidden || !frameElement.clientHeight;
    this.timer = setTimeout(() => (unseen() ? this.later(action, PAUSE.eager) : action()), pause);
  }

  /** Moves to each new run of that name, once it has something to show, and lays the one before over it. */
  follow(app) {
    const stem = (run) => run.slice(0, run.lastIndexOf("-"));
    const ready = ({ version, verdict }) => version || verdict !== "running";
    const [newest, previous] = this.runs.filter((each) => stem(each.run) === app.view.follow && ready(each));
    if (!newest || newest.created <= this.followed) return;
    this.followed = newest.created;
    if (newest.run !== app.view.run) app.choose(newest.run, { compare: previous?.run ?? "" });
  }
}

async function get(route, query = {}) {
  const pairs = Object.entries(query).flatMap(([key, all]) => [all].flat().map((value) => [key, value]));
  const address = pairs.length ? `${route}?${new URLSearchParams(pairs)}` : route;
  const response = await fetch(address).catch(() => Promise.reject(new Error(STOPPED)));
  const text = await response.text();
  if (!response.ok) throw new Error(response.status === 400 ? unpack(text).problem : response.statusText);
  return unpack(text);
}

const answers = new Map();

/** The latest answers are remembered, so to ask the same again costs nothing. */
async function ask(route, query) {
  const question = JSON.stringify([route, query]);
  const answer = answers.get(question) ?? (await get(route, query));
  answers.delete(question);
  answers.set(question, answer);
  if (answers.size > REMEMBERED_ANSWERS) answers.delete(answers.keys().next().value);
  return answer;
}
