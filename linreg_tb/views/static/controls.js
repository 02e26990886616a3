// The switches and pickers over the charts, and what they stand at when the link does not say.

import { element, fillSelect, isPressed } from "./dom.js";
import { fallsEarly } from "./scales.js";

export function isOn(key, state) {
  if (key in state.view) return state.view[key] !== "0";
  return key === "logsteps" && fallsEarly(state);
}

export function axesOf(view, { pair, spaces, units: usual }) {
  const picked = usual === "path" && (view.x || view.y) ? "data" : usual;
  const units = Object.hasOwn(spaces, view.units ?? "") ? view.units : picked;
  if (units === "path") return { x: "direction-1", y: "direction-2", units };
  const known = (tag) => Object.hasOwn(spaces.data, tag);
  const x = [view.x, ...pair].find((tag) => known(tag) && (tag === view.x || tag !== view.y)) ?? pair[0];
  const y = [view.y, ...pair.toReversed()].find((tag) => known(tag) && tag !== x) ?? x;
  return { x, y, units };
}

/** A button that turns a key of the link on and off, and clears the keys of `also`. */
export function switchButton(key, text, change, { ariaLabel = null, also = {} } = {}) {
  const button = element("button", { ariaLabel }, text);
  button.dataset.switch = key;
  button.onclick = () => change({ ...also, [key]: isPressed(button) ? "0" : "1" });
  return button;
}

/** The surface's two parameters and their units. */
export class AxisPickers {
  constructor(tools, page) {
    this.page = page;
    this.x = element("select", { id: "x", ariaLabel: "Parameter across" });
    this.y = element("select", { id: "y", ariaLabel: "Parameter up" });
    this.units = element("select", { id: "units", ariaLabel: "Units" });
    this.units.onchange = () => page.change({ units: this.units.value, start: "" });
    this.labels = { x: element("label", {}, "Across ", this.x), y: element("label", {}, "Up ", this.y) };
    this.list = element("div", {}, this.labels.x, this.labels.y);
    this.menu = element("details", { id: "axes", name: "popup" }, element("summary", {}, "Axes"), this.list);
    tools.append(this.menu);
  }

  show({ scene: { surface }, axes }) {
    const tags = surface.tags.filter((tag) => this.page.hasEveryPath || tag in surface.spaces.data);
    const names = {
      scaled: "Scaled",
      data: surface.spaces.scaled ? "Data units" : "Parameters",
      path: "Path's plane",
    };
    fillSelect(this.units, Object.entries(names).filter(([units]) => surface.spaces[units]), axes.units);
    this.units.hidden = this.units.length < 2;
    // Three lists would not fit beside the title.
    this.menu.hidden = tags.length <= 2;
    const home = this.menu.hidden ? this.menu.parentElement : this.list;
    if (this.units.parentElement !== home) home.prepend(this.units);
    const mixed = surface.whitened && axes.units === "scaled"; // then a weight belongs to no one column
    const name = (tag) => (mixed && tag !== "b" ? `direction ${surface.tags.indexOf(tag) + 1}` : tag);
    for (const [own, other] of ["xy", "yx"]) {
      const select = this[own];
      fillSelect(select, tags.map((tag) => [tag, name(tag)]), axes[own]);
      this.labels[own].hidden = axes.units === "path";
      select.onchange = () => {
        const swapped = select.value === axes[other];
        this.page.change({ [own]: select.value, [other]: axes[swapped ? own : other], start: "" });
      };
    }
  }
}
