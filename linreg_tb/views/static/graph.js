// The computation graph. Python laid every level out, and each step only swaps the texts in its slots.

import { element, isPressed, saveButtons, toggleButton } from "./dom.js";
import { Boxes } from "./graph-boxes.js";
import { Camera } from "./graph-camera.js";
import { shade } from "./graph-shading.js";
import { TensorView } from "./graph-tensor.js";
import { Walk } from "./graph-walk.js";

export const graphPanel = {
  id: "graph",
  title: "Computation graph",
  place: "wide",
  applies: ({ scene }) => Boolean(scene.graph),
  create: (parts) => new Graph(parts),
};

const button = (text, ariaLabel, onclick) =>
  element("button", { ariaLabel, title: ariaLabel, onclick }, text);
const boxOf = (part) => Number(/\bof-(\d+)/.exec(part.getAttribute("class"))[1]);

class Graph {
  constructor({ tools, body }) {
    this.diagram = element("div", { id: "diagram" });
    this.camera = new Camera(this.diagram);
    this.path = element("nav", { id: "graph-path", ariaLabel: "The boxes that are open" });
    this.legend = element("div", { id: "graph-legend", hidden: true });
    this.side = element("aside", { id: "graph-side", hidden: true });
    this.tensor = new TensorView(() => this.showBeside(null));
    this.walk = new Walk(() => this.walked());
    const ways = [element("b", {}, "▸ value, forwards"), element("i", {}, "◂ gradient, backwards")];
    this.key = element("span", { id: "graph-key" }, element("span"), ...ways);
    this.walking = button("Walk through", "Walk through the step, forwards and backwards", () =>
      this.toggleWalk(),
    );
    const title = "Shade the boxes by the size of their gradient";
    this.shading = toggleButton("Shade", () => this.step(this.state), { title, ariaLabel: title });
    tools.append(
      this.walking,
      this.shading,
      button("−", "Zoom out", () => this.camera.zoom(1 / 1.4)),
      button("+", "Zoom in", () => this.camera.zoom(1.4)),
      button("Fit", "Fit the graph to its panel", () => this.camera.fit()),
      saveButtons("graph", (format) => picture(this.svg, format)),
    );
    const footer = element("div", { id: "graph-footer" }, this.key, this.legend);
    const stage = element("div", { id: "graph-stage" }, this.path, this.diagram, footer);
    body.append(element("div", { id: "graph-body" }, stage, this.side));

    this.diagram.onclick = (event) => this.camera.dragged || this.choose(event.target);
    this.diagram.onkeydown = (event) => event.key === "Enter" && this.choose(event.target);
    this.diagram.onpointerover = (event) => this.point(event.target);
    this.diagram.onpointerleave = () => this.point(this.diagram);
  }

  show(state) {
    const { graph, run } = state.scene;
    const isSame = run === this.state?.scene.run && graph.boxes.length === this.graph.boxes.length;
    this.state = state;
    if (graph !== this.graph) {
      this.graph = graph;
      this.boxes = new Boxes(graph);
      this.markup = "";
      const hasNumbers = graph.frames.some((each) => Object.keys(each.values).length);
      this.key.hidden = !hasNumbers;
      this.shading.hidden = !graph.frames.some((each) => Object.keys(each.gradients).length);
      this.key.firstChild.textContent = this.key.title = graph.note;
    }
    if (isSame) return this.draw();
    this.showBeside(null, false);
    this.open(null);
  }

  step(state) {
    this.state = state;
    for (const slot of this.slots) {
      const texts = this.graph.slots[slot.dataset.slot];
      slot.textContent = texts[state.frame] ?? texts[0];
    }
    const numbers = this.graph.frames[state.frame] ?? { values: {}, gradients: {}, after: {} };
    const isShaded = isPressed(this.shading) && !this.shading.hidden;
    shade(this.svg, this.parts, this.boxes, isShaded ? numbers.gradients : {}, this.legend);
    this.beside?.show(this.boxes, numbers);
  }

  /** Show the inside of a box, or with null the outermost boxes. */
  open(index) {
    this.opened = index;
    const crumbs = [null, ...this.boxes.lineage(index).reverse()].map((each) =>
      element("button", { disabled: each === index, onclick: () => this.open(each) }, this.boxes.title(each)),
    );
    this.path.replaceChildren(...(index === null ? [] : crumbs));
    this.walk.plan(this.boxes, index);
    if (this.beside === this.walk && !this.walk.stops.length) this.showBeside(null, false);
    this.walking.disabled = !this.walk.stops.length;
    this.draw();
  }

  /** A level may come broken into more or fewer rows: take the picture that can be shown largest. */
  draw() {
    const size = (markup) => /width="(\d+)" height="(\d+)"/.exec(markup).slice(1).map(Number);
    const scale = (markup) => this.camera.fitting(size(markup));
    const markup = this.graph.levels[this.opened ?? ""].reduce((a, b) => (scale(b) > scale(a) ? b : a));
    if (markup !== this.markup) {
      this.diagram.innerHTML = this.markup = markup; // the one piece of markup, escaped where it was made
      this.svg = this.diagram.querySelector("svg");
      this.slots = this.svg.querySelectorAll("[data-slot]");
      this.parts = new Map([...this.svg.querySelectorAll(".box")].map((part) => [boxOf(part), part]));
      for (const [index, part] of this.parts) {
        part.classList.toggle("opens", index in this.graph.levels);
        Object.assign(part, { tabIndex: 0, role: "button", ariaLabel: this.boxes.title(index) });
      }
      for (const wire of this.svg.querySelectorAll(".wire > path")) {
        const reach = /** @type {Element} */ (wire.cloneNode()); // a thin line is hard to click
        reach.setAttribute("style", "stroke: transparent; stroke-width: 14; stroke-dasharray: none");
        wire.after(reach);
      }
      this.camera.watch(this.svg, size(markup));
      squeeze(this.parts.values());
    }
    this.camera.refit();
    this.mark();
    this.step(this.state);
  }

  mark() {
    const { scene, view } = this.state;
    const named = (scene.diagnosis ?? []).filter((each) => each.box !== null && each.box in this.graph.boxes);
    const holders = new Set(named.flatMap((each) => this.boxes.lineage(each.box)));
    const isWalking = this.beside === this.walk;
    for (const [index, part] of this.parts) {
      part.classList.toggle("named", holders.has(index));
      part.classList.toggle("on-line", this.graph.boxes[index].lines.includes(Number(view.line)));
      part.dataset.walk = isWalking ? this.walk.stateOf(index) : "";
    }
    for (const wire of this.svg.querySelectorAll(".wire")) {
      wire.classList.toggle("chosen", this.beside === this.tensor && boxOf(wire) === this.tensor.box);
    }
    const inHand = isWalking ? this.parts.get(this.walk.stop.box) : this.svg.querySelector(".chosen");
    if (inHand) this.camera.reveal(inHand);
  }

  choose(target) {
    const part = target.closest(".box, .wire, .tag");
    if (!part) return;
    if (part.classList.contains("opens")) return this.open(boxOf(part));
    this.tensor.box = boxOf(part);
    if (this.graph.boxes[this.tensor.box].symbol) this.showBeside(this.tensor);
  }

  point(target) {
    const part = target.closest(".box");
    const lines = part ? this.graph.boxes[boxOf(part)].lines : [];
    this.diagram.dispatchEvent(new CustomEvent("point", { bubbles: true, detail: { lines } }));
  }

  showBeside(view, redraw = true) {
    this.beside = view;
    this.side.hidden = !view;
    this.side.replaceChildren(...(view ? [view.element] : []));
    this.walking.ariaPressed = String(view === this.walk);
    this.camera.isMoved &&= Boolean(view);
    if (redraw) this.draw();
  }

  toggleWalk() {
    this.showBeside(this.beside === this.walk ? null : this.walk);
    if (this.beside) this.walk.slider.focus();
  }

  walked() {
    this.mark();
    this.step(this.state);
  }
}

/** The reader's fonts may be wider than those that the picture was laid out with. */
function squeeze(parts) {
  const overflows = [...parts].flatMap((part) => {
    const { x, width } = part.firstElementChild.getBBox();
    const texts = [...part.querySelectorAll("text:not([data-slot])")];
    const rooms = texts.map((text) => ({ text, room: x + width - 3 - text.getBBox().x }));
    return rooms.filter(({ text, room }) => text.getComputedTextLength() > room);
  });
  for (const { text, room } of overflows) text.setAttribute("textLength", room);
}

/** Away from the page's styles the graph has its light colours, so it gets a white ground. */
async function picture(shown, format) {
  const svg = shown.cloneNode(true);
  svg.style = "background: white";
  const src = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
  if (format === "svg") return src;
  const image = element("img", { src });
  await image.decode();
  const scale = Math.min(2, 16000 / Math.max(image.width, image.height)); // a canvas can be no larger
  const canvas = element("canvas", { width: scale * image.width, height: scale * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL();
}
