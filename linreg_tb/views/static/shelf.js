// The runs of a page that has no Python to ask: a report, or a lecture's slides.

import { App } from "./app.js";

export class Shelf {
  constructor() {
    this.runs = [];
    this.scenes = new Map();
  }

  /** `runs` are as `shelved` in report.py makes them. */
  stock(runs) {
    this.runs = runs.map(({ scene: _, ...entry }) => entry);
    this.scenes = new Map(runs.map(({ run, scene }) => [run, scene]));
  }

  scene({ run }) {
    return this.scenes.get(run);
  }

  tracks(entries) {
    return entries.map((entry) => this.scene(entry).track);
  }
}

/** The page, in the system's light or dark colours. */
export function standaloneApp(shelf, link) {
  const app = new App(shelf, link);
  const dark = matchMedia("(prefers-color-scheme: dark)");
  dark.onchange = () => app.setDark(dark.matches);
  app.setDark(dark.matches);
  return app;
}
