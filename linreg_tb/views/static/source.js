// A watched script's text. It marks the lines of the findings, and those that made the box under the pointer.

import { element } from "./dom.js";

const DEEPEST_INDENT = 16;

export const sourcePanel = {
  id: "source",
  title: "Source",
  place: "beside",
  applies: ({ scene }) => Boolean(scene.source),
  create: (parts) => new Source(parts),
};

function lineElement(text) {
  const line = element("div", {}, text);
  line.style.setProperty("--indent", String(Math.min(text.length - text.trimStart().length, DEEPEST_INDENT)));
  return line;
}

class Source {
  constructor({ heading, body }) {
    this.heading = heading;
    this.listing = element("div", { className: "listing", tabIndex: 0, role: "group", ariaLabel: "Source" });
    body.append(this.listing);
    addEventListener("point", (/** @type {CustomEvent} */ { detail }) => this.mark("pointed", detail.lines));
  }

  show({ scene: { source, diagnosis = [] }, view }) {
    const changed = source.text !== this.text;
    this.text = source.text;
    this.heading.textContent = this.heading.title = source.name;
    if (changed) {
      const lines = source.text.trimEnd().split(/\r\n?|\n/);
      this.listing.replaceChildren(...lines.map(lineElement));
    }
    for (const [index, line] of [...this.listing.children].entries()) {
      const found = diagnosis.filter((finding) => finding.line === index + 1);
      line.dataset.level = found[0]?.level ?? "";
      line.title = found.map((finding) => finding.text).join("\n");
    }
    const blamed = diagnosis.find((finding) => finding.line);
    if (changed && blamed) this.reveal(this.listing.children[blamed.line - 1]);
    if (changed || view.line !== this.line) this.mark("chosen", [Number(view.line)]);
    this.line = view.line;
  }

  mark(className, numbers) {
    for (const [index, line] of [...this.listing.children].entries()) {
      line.classList.toggle(className, numbers.includes(index + 1));
    }
    this.reveal(this.listing.querySelector(`.${className}`));
  }

  /** Scrolls the listing alone: the page must stay still under the pointer. */
  reveal(line) {
    if (!line) return;
    const { scrollTop, clientHeight } = this.listing;
    const top = line.offsetTop - scrollTop;
    if (top < 0 || top + line.offsetHeight > clientHeight) this.listing.scrollTop = line.offsetTop - clientHeight / 3;
  }
}
