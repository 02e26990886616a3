// Starts the page in a report.

import { $ } from "./dom.js";
import { Link } from "./link.js";
import { Shelf, standaloneApp } from "./shelf.js";
import { unpack } from "./unpack.js";

const { runs, view } = unpack($("#data").textContent);
const [shelf, link] = [new Shelf(), new Link(window)];
shelf.stock(runs);
const app = standaloneApp(shelf, link);
const open = (linked) => app.open(linked.run ? linked : { ...view, ...linked });
link.listen(open);
addEventListener("keydown", (event) => app.player.press(event));
open(link.read());
