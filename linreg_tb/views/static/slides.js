// Starts the page as a lecture's slides. The address keeps the place: #3.1 is step 3, after one press.

import { $, element, isIn } from "./dom.js";
import { isTaken } from "./player.js";
import { fit, markLines, partElement, screensOf } from "./screens.js";
import { Shelf, standaloneApp } from "./shelf.js";
import { unpack } from "./unpack.js";

const POLL_MILLISECONDS = 400;
const RUNNING = "Running…";
const ENDED = "The lecture was ended before this code had run.";
const TURNS = { ArrowRight: 1, ArrowDown: 1, PageDown: 1, " ": 1, ArrowLeft: -1, ArrowUp: -1, PageUp: -1 };

class Slides {
  constructor({ steps, first, blocks, results }) {
    this.steps = steps;
    this.first = first;
    this.blocks = blocks;
    this.results = results ?? [];
    this.waiting = RUNNING;
    this.shelf = new Shelf();
    this.app = standaloneApp(this.shelf, { read: () => ({}), write() {} });
    this.app.layout.onArranged = () => fit(this.alreadyRead);
    const title = ({ heading }) => element("span", { innerHTML: heading }).textContent;
    this.titles = steps.map(title);
    $("#contents").append(...this.titles.map((text, step) => new Option(step ? `${step}. ${text}` : "Start")));
    $("#contents").onchange = () => this.go($("#contents").selectedIndex, 0);
    $("#back").onclick = () => this.turn(-1);
    $("#on").onclick = () => this.turn(1);
    $("#screen").onclick = toggleFullScreen;
    // So that Space turns the slide, and does not press again the button that was last clicked.
    addEventListener("click", (event) => event.detail && isIn(event, "button") && $(":focus")?.blur());
    addEventListener("keydown", (event) => this.press(event));
    addEventListener("hashchange", () => this.goToAddress());
    addEventListener("point", (/** @type {CustomEvent} */ { detail }) => {
      markLines(this.app.shown.scene?.source, detail.lines);
    });
    addEventListener("resize", () => fit(this.alreadyRead));
  }

  screens(step) {
    return screensOf(this.steps[step], this.results);
  }

  press(event) {
    const { key, shiftKey } = event;
    const sliding = key.startsWith("Arrow") && (shiftKey || isIn(event, "#step"));
    if (sliding) {
      if (!$("#view").hidden) this.app.player.press(event);
      return;
    }
    if (isTaken(event) || (isIn(event, "select") && /Arrow(Up|Down)/.test(key))) return;
    if (key in TURNS) this.turn(TURNS[key]);
    else if (key === "Home" || key === "End") this.go(key === "Home" ? 0 : Infinity, 0);
    else if (key === "p" && !$("#view").hidden) this.app.player.toggle();
    else if (key === "f") toggleFullScreen();
    else return;
    event.preventDefault();
  }

  /** Words that are too many for the screen are scrolled through first. */
  turn(way) {
    const words = $("#words");
    const unread = words.scrollHeight - words.clientHeight - words.scrollTop;
    if (way > 0 && unread > 2) words.scrollTop += 0.85 * words.clientHeight;
    else if (this.screens(this.step)[this.presses + way]) this.go(this.step, this.presses + way);
    else if (this.steps[this.step + way]) this.go(this.step + way, way > 0 ? 0 : Infinity);
  }

  goToAddress() {
    const [, step = this.first, presses = 0] = location.hash.match(/^#(\d+)(?:\.(\d+))?$/) ?? [];
    this.go(Number(step), Number(presses));
  }

  go(step, presses) {
    this.step = Math.min(step, this.steps.length - 1);
    const screens = this.screens(this.step);
    this.presses = Math.min(presses, screens.length - 1);
    this.wanted = presses === Infinity ? this.presses : presses; // results still to come may add screens
    history.replaceState(null, "", `#${this.step}${this.wanted ? `.${this.wanted}` : ""}`);
    $("#heading").innerHTML = this.steps[this.step].heading;
    $("#contents").selectedIndex = this.step;
    $("#back").disabled = !this.step && !this.presses;
    $("#on").disabled = this.step === this.steps.length - 1 && this.presses === screens.length - 1;
    this.show(screens.slice(0, this.presses), screens[this.presses]);
  }

  async show(earlier, { parts, view }) {
    const slide = `${this.step}.${this.presses}`;
    delete document.body.dataset.slide;
    const asElement = (part) => partElement(part, this.waiting);
    const read = earlier.flatMap((screen) => screen.parts).map(asElement);
    const fresh = parts.map(asElement);
    $("#words").replaceChildren(...read, ...fresh);
    const endsIntroduction = this.step === 0 && this.presses === this.screens(0).length - 1;
    if (endsIntroduction) $("#words").append(this.contents());
    $("#slide").classList.toggle("broad", fresh.some((part) => part.matches(".broad")));
    this.alreadyRead = read;
    const opened = this.showView(view);
    fit(read);
    $("#words").scrollTop = document.documentElement.scrollTop = 0;
    await opened;
    if (!$("#view").hidden && this.app.layout.resized) await this.app.redraw();
    if (slide === `${this.step}.${this.presses}` && !$(".waiting")) document.body.dataset.slide = slide;
  }

  contents() {
    const entry = (text, i) => element("li", {}, element("a", { href: `#${i + 1}` }, text));
    return element("ol", { className: "contents" }, ...this.titles.slice(1).map(entry));
  }

  /** A view that stays from one screen to the next keeps what the lecturer did to it. */
  async showView(view) {
    const ours = view?.tab === "linreg" && view.keys.run;
    const embedded = view?.link && view.tab !== "linreg";
    Object.assign($("#board"), { href: view?.link ?? "", hidden: !view?.link });
    $("#other-tab").hidden = !embedded;
    $("#view").hidden = !ours;
    if (view && !view.link && view.tab !== "linreg") {
      const where = `This view is in TensorBoard's tab “${view.tab}”, which these slides are without.`;
      $("#words").append(element("p", { className: "aside" }, where));
    }
    if (view === this.view) return;
    this.view = view;
    this.app.player.stop();
    document.body.classList.remove("full");
    if (embedded) $("#other-tab").replaceWith(Object.assign($("#other-tab").cloneNode(), { src: view.link }));
    if (!ours) return;
    // Compare must not give away the runs that are still to come.
    const block = this.results.findIndex((result) => result.views.includes(view));
    this.shelf.stock(this.results.slice(0, block + 1).flatMap((result) => result.runs));
    await this.app.open(view.keys);
    if (view.keys.play === "1" && view === this.view) this.app.player.toggle();
  }

  /** In class, the code runs ahead of the slides. */
  async fetchResults() {
    while (this.results.length < this.blocks && this.waiting === RUNNING) {
      try {
        const response = await fetch(`results?after=${this.results.length}`);
        this.results.push(...unpack(await response.text()));
      } catch {
        this.waiting = ENDED;
      }
      if ($(".waiting") || this.wanted !== this.presses) this.go(this.step, this.wanted);
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    }
  }
}

function toggleFullScreen() {
  if (document.fullscreenElement) document.exitFullscreen();
  else document.documentElement.requestFullscreen?.();
}

document.body.classList.add("slides");
const slides = new Slides(unpack($("#data").textContent));
slides.goToAddress();
slides.fetchResults();
