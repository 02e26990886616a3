// The computation graph. Python laid it out once, and each step only swaps the texts in its slots.

import { $, element, saveButtons } from "./dom.js";

export class Graph {
  constructor() {
    $("#graph .row").append(saveButtons("graph", picture));
  }

  draw(graph) {
    $("#graph").hidden = !graph;
    if (!graph || graph === this.graph) return;
    this.graph = graph;
    $("#diagram").innerHTML = graph.svg; // the one piece of markup, escaped where it was made
    $("#diagram").style.setProperty("--width", `${$("#diagram svg").getAttribute("width")}px`);
    $("#graph-key").hidden = !graph.texts.length;
    $("#graph-key span").textContent = `Numbers for ${graph.note}.`;
    this.slots = $("#diagram").querySelectorAll("[data-slot]");
  }

  show(frame) {
    const texts = !$("#graph").hidden && this.graph.texts[frame];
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
