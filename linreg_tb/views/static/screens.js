// What a step of a lecture shows at each press of a key, and how its words are made to fit.

import { $, element } from "./dom.js";

const DESIGNED_FOR = [1024, 620];
const COLUMNS_BESIDE_A_CHART = 46; // more would need type smaller than the smallest
const TYPE = { largest: 28, aboveAGraph: 22, comfortable: 19, smallest: 15 }; // pixels on such a screen

/**
 * Each screen is { parts, view }. A question ends a screen. A view gets a new one unless it is the answer,
 * and it stays until more code needs the room.
 */
export function screensOf(step, results) {
  const screens = [];
  const begin = () => screens.push({ parts: [], view: screens.at(-1)?.view });
  for (const page of step.pages) {
    begin();
    for (const part of page) {
      const result = part.kind === "result" ? results[part.block] : undefined;
      const [first, ...more] = result?.views ?? [];
      const endsView = part.kind === "code" && screens.at(-1).view;
      if (first || endsView) {
        if (screens.at(-1).parts.length) begin();
        screens.at(-1).view = first;
      }
      screens.at(-1).parts.push({ ...part, result });
      for (const view of more) screens.push({ parts: [], view });
    }
  }
  return screens.filter((screen, i) => !i || screen.parts.length || screen.view !== screens[i - 1].view);
}

/** `waiting` stands in the place of an output that has not come yet. */
export function partElement({ kind, html, result }, waiting) {
  const made = element("div", { className: kind, innerHTML: html ?? "" }); // the lecture's own Markdown
  if (kind === "result" && !result) made.append(element("p", { className: "waiting" }, waiting));
  if (result?.printed) made.append(element("pre", {}, result.printed));
  if (result?.mistake) made.append(element("p", { className: "mistake" }, result.mistake));
  for (const block of made.querySelectorAll("pre")) {
    const widths = block.textContent.split("\n").map((line) => line.length);
    const columns = widths.reduce((most, width) => Math.max(most, width));
    block.style.setProperty("--columns", columns);
    if (columns > COLUMNS_BESIDE_A_CHART) made.classList.add("broad");
  }
  return made;
}

/** The largest type that fits. Rather than become small, it drops what the class has already read. */
export function fit(alreadyRead) {
  const words = $("#words");
  const { scrollTop } = words;
  const unit = Math.min(innerWidth / DESIGNED_FOR[0], innerHeight / DESIGNED_FOR[1]);
  const fitsAt = (size) => {
    words.style.setProperty("--type", `${Math.max(size * unit, TYPE.smallest)}px`);
    return words.scrollHeight <= words.clientHeight + 1;
  };
  const beside = getComputedStyle($("#slide")).flexDirection === "row";
  for (const part of alreadyRead) part.hidden = beside && part.matches(".broad");
  for (const part of alreadyRead) if (!fitsAt(TYPE.comfortable)) part.hidden = true;
  let size = $("#view:not([hidden]) #graph:not([hidden])") ? TYPE.aboveAGraph : TYPE.largest;
  while (!fitsAt(size) && size > TYPE.smallest) size--;
  words.scrollTop = scrollTop;
}

/** Pointing at a box of the graph marks the lines that made it, in the slide's own code too. */
export function markLines(source, lines) {
  for (const block of document.querySelectorAll("#words .code pre")) {
    const start = source?.text.lastIndexOf(block.textContent.trimEnd()) ?? -1;
    const first = start < 0 ? NaN : source.text.slice(0, start).split("\n").length;
    for (const [i, line] of [...block.children].entries()) {
      line.classList.toggle("pointed", lines.includes(first + i));
    }
  }
}
