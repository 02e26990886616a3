// The switches and pickers over the charts, and what they stand at when the link does not say.

import { fallsEarly } from "./curves.js";
import { $, fillSelect } from "./dom.js";
import { hasPlane } from "./fit.js";
import { NO_CHANGES } from "./whatif.js";

const switches = () => document.querySelectorAll("[data-switch]");

export function isOn(key, state) {
  return key in state.view ? state.view[key] !== "0" : key === "logsteps" && fallsEarly(state);
}

export function axesOf(view, { pair, spaces }) {
  const known = (tag) => Object.hasOwn(spaces.data, tag);
  const x = [view.x, ...pair].find((tag) => known(tag) && (tag === view.x || tag !== view.y)) ?? pair[0];
  const y = [view.y, ...pair.toReversed()].find((tag) => known(tag) && tag !== x) ?? x;
  return { x, y, units: spaces.scaled && view.units !== "data" ? "scaled" : "data" };
}

export function listenToControls(change) {
  for (const button of switches()) {
    const key = button.dataset.switch;
    const rival = { residuals: { plane: "" }, plane: { residuals: "" } }[key];
    button.onclick = () => change({ ...rival, [key]: button.ariaPressed === "true" ? "0" : "1" });
  }
  $("#run").onchange = () => change({ run: $("#run").value, step: "", x: "", y: "", ...NO_CHANGES });
  $("#units").onchange = () => change({ units: $("#units").value, start: "" });
  const closePopup = () => $("details[open]")?.removeAttribute("open");
  addEventListener("pointerdown", ({ target }) => target.closest("details") || closePopup());
  addEventListener("keydown", ({ key }) => key === "Escape" && closePopup());
}

export function showControls({ scene: { fit, surface }, axes, on }, tags, change) {
  for (const button of switches()) button.ariaPressed = on(button.dataset.switch);
  $("[data-switch=plane]").hidden = !hasPlane(fit);
  $("[data-switch='3d']").hidden = axes.x === axes.y;
  Object.assign($("#units"), { hidden: !surface.spaces.scaled, value: axes.units });
  const mixed = surface.whitened && axes.units === "scaled"; // then a weight belongs to no one column
  const name = (tag) => (mixed && tag !== "b" ? `direction ${surface.tags.indexOf(tag) + 1}` : tag);
  for (const [own, other] of ["xy", "yx"]) {
    const select = $(`#${own}`);
    fillSelect(select, tags.map((tag) => [tag, name(tag)]), axes[own]);
    select.hidden = tags.length <= 2;
    select.onchange = () => {
      const swapped = select.value === axes[other];
      change({ [own]: select.value, [other]: axes[swapped ? own : other], start: "" });
    };
  }
  $("#whatif").hidden = !on("whatif");
  document.body.classList.toggle("predicting", on("whatif"));
}
