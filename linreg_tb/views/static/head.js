// What stands above the charts: the choice of runs, the verdict and the findings.

import { $, element, fillSelect } from "./dom.js";
import { colour, line, overlayLine } from "./look.js";
import { swatch } from "./painter.js";

export function showRuns(runs, run, compared, change) {
  const text = ({ run, verdict }) => (/diverged|damaged/.test(verdict) ? `${run} (${verdict})` : run);
  fillSelect($("#run"), runs.map((each) => [each.run, text(each)]), run);
  $("header .live").hidden = !runs.length;
  const peers = peersOf(runs, run);
  const compare = (names) => change({ compare: names.join(",") });
  const list = $("#compare-list");
  const ticked = () => [...list.querySelectorAll(":checked")].map((box) => box.value);
  const choice = (value) => element("label", {}, element("input", { type: "checkbox", value }), ` ${value}`);
  if (list.listed !== String(peers)) list.replaceChildren(...peers.map(choice)); // or the focus would be lost
  Object.assign(list, { listed: String(peers), onchange: () => compare(ticked()) });
  for (const box of list.querySelectorAll("input")) box.checked = compared.includes(box.value);
  $("#compare").hidden = !peers.length;
  $("#compare-all").onclick = () => compare(peers);
  $("#compare-none").onclick = () => compare([]);
}

/** The other runs that trained on the same rows. */
export function peersOf(runs, run) {
  const data = runs.find((each) => each.run === run)?.fingerprint;
  return runs.filter((each) => data && each.fingerprint === data && each.run !== run).map((each) => each.run);
}

export function showDiagnosis({ run = "", verdict, headline = "", findings = [], facts = [], notes = [] }) {
  $("#name").textContent = run;
  Object.assign($("#verdict"), { textContent: headline, className: verdict ?? "" });
  const finding = (text) => {
    const [, said, options] = text.match(/^(.*?; try )(--.*)$/s) ?? [text, text];
    return element("li", {}, said, options ? element("code", {}, options) : "");
  };
  $("#findings").replaceChildren(...findings.map(finding));
  $("#about").inert = !facts.length;
  $("#facts").replaceChildren(...[...facts, ...notes].map((text) => element("p", {}, text)));
}

/** The key to the overlaid runs. A click brings one to the front. */
export function showOverlaid(run, overlays, change) {
  const names = [run, ...overlays.map((other) => other.run)];
  const chip = (name, i) => {
    const look = i ? overlayLine(i - 1, overlays.length) : line(colour("model"), 3);
    const onclick = () => change({ run: name, compare: names.filter((other) => other !== name).join(",") });
    return element("button", { onclick, ariaCurrent: i ? null : "true" }, swatch(look), name);
  };
  $("#overlaid").replaceChildren(...(overlays.length ? names.map(chip) : []));
}

export function showEquation(frames, frame) {
  const equation = frames[frame]?.equation ?? "";
  const className = frames.some((each) => each.equation.length > 56) ? "long" : "";
  Object.assign($("#equation"), { value: equation, title: equation, className });
}
