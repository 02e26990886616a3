// The switches and pickers over the charts, and what they stand at when the link does not say.

import { fallsEarly } from "./curves.js";
import { element, fillSelect } from "./dom.js";

export function isOn(key, state) {
  return key in state.view ? state.view[key] !== "0" : key === "logsteps" && fallsEarly(state);
}

export function axesOf(view, { pair, spaces }) {
  const known = (tag) => Object.hasOwn(spaces.data, tag);
  const x = [view.x, ...pair].find((tag) => known(tag) && (tag === view.x || tag !== view.y)) ?? pair[0];
  const y = [view.y, ...pair.toReversed()].find((tag) => known(tag) && tag !== x) ?? x;
  return { x, y, units: spaces.scaled && view.units !== "data" ? "scaled" : "data" };
}

/** A button that turns a key of the link on and off, and clears the keys of `also`. */
export function switchButton(key, text, change, { ariaLabel = null, also = {} } = {}) {
  const button = element("button", { ariaLabel }, text);
  button.dataset.switch = key;
  button.onclick = () => change({ ...also, [key]: button.ariaPressed === "true" ? "0" : "1" });
  return button;
}

/** The surface's two parameters and their units. */
export class AxisPickers {
  constructor(tools, page) {
    this.page = page;
    this.x = element("select", { id: "x", ariaLabel: "Parameter across", title: "Across" });
    this.y = element("select", { id: "y", ariaLabel: "Parameter up", title: "Up" });
    const choices = [new Option("Scaled", "scaled"), new Option("Data units", "data")];
    this.units = element("select", { id: "units", ariaLabel: "Units" }, ...choices);
    this.units.onchange = () => page.change({ units: this.units.value, start: "" });
    tools.append(this.x, this.y, this.units);
  }

  show({ scene: { surface }, axes }) {
    const tags = surface.tags.filter((tag) => this.page.ask || tag in surface.spaces.data);
    Object.assign(this.units, { hidden: !surface.spaces.scaled, value: axes.units });
    const mixed = surface.whitened && axes.units === "scaled"; // then a weight belongs to no one column
    const name = (tag) => (mixed && tag !== "b" ? `direction ${surface.tags.indexOf(tag) + 1}` : tag);
    for (const [own, other] of ["xy", "yx"]) {
      const select = this[own];
      fillSelect(select, tags.map((tag) => [tag, name(tag)]), axes[own]);
      select.hidden = tags.length <= 2;
      select.onchange = () => {
        const swapped = select.value === axes[other];
        this.page.change({ [own]: select.value, [other]: axes[swapped ? own : other], start: "" });
      };
    }
  }
}
