// Starts the page in a report, which holds one run's scene and has no Python to ask.

import { App } from "./app.js";
import { $ } from "./dom.js";
import { Link } from "./link.js";
import { unpack } from "./unpack.js";

const scene = unpack($("#scene").textContent);
const link = new Link(window);
const app = new App({ runs: async () => [{ run: scene.run }], scene: () => scene }, link);
link.listen((view) => app.open(view));
const dark = matchMedia("(prefers-color-scheme: dark)");
dark.onchange = () => app.setDark(dark.matches);
app.setDark(dark.matches);
app.reload();
