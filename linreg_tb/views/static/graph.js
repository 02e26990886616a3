// The computation graph. Python laid it out once, and each step only swaps the texts in its slots.

import { $, element, saveButtons } from "./dom.js";

export const graphPanel = {
  id: "graph",
  title: "Computation graph",
  place: "wide",
  applies: ({ scene }) => Boolean(scene.graph),
  create: (parts) => new Graph(parts),
};

class Graph {
  constructor({ tools, body }) {
    const ways = [element("b", {}, "▸ value, forwards"), element("i", {}, "◂ gradient, backwards")];
    this.note = element("span");
    this.key = element("span", { id: "graph-key" }, ...ways, this.note);
    this.diagram = element("div", { id: "diagram" });
    tools.append(this.key, saveButtons("graph", picture));
    body.append(this.diagram);
  }

  show(state) {
    const { graph } = state.scene;
    if (graph !== this.graph) {
      this.graph = graph;
      this.diagram.innerHTML = graph.svg; // the one piece of markup, escaped where it was made
      this.diagram.style.setProperty("--width", `${$("#diagram svg").getAttribute("width")}px`);
      this.key.hidden = !graph.texts.length;
      this.note.textContent = `Numbers for ${graph.note}.`;
      this.slots = this.diagram.querySelectorAll("[data-slot]");
    }
    this.step(state);
  }

  step({ frame }) {
    const texts = this.graph.texts[frame];
    if (texts) for (const slot of this.slots) slot.textContent = texts[slot.dataset.slot];
  }
}

/** Away from the page's styles the graph has its light colours, so it gets a white ground. */
async function picture(format) {
  const svg = $("#diagram svg").cloneNode(true);
  svg.style.background = "white";
  const src = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
  if (format === "svg") return src;
  const image = element("img", { src });
  await image.decode();
  const scale = Math.min(2, 16000 / Math.max(image.width, image.height)); // a canvas can be no larger
  const canvas = element("canvas", { width: scale * image.width, height: scale * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL();
}
