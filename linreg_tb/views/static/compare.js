// The choice of other runs to lay over this one, and the key to them.

import { element } from "./dom.js";
import { colour, line, overlayLine } from "./look.js";
import { swatch } from "./painter.js";

/** The other runs that trained on the same rows. */
export function peersOf({ runs, entry }) {
  const isPeer = (each) => entry.fingerprint && each.fingerprint === entry.fingerprint && each !== entry;
  return runs.filter(isPeer).map((each) => each.run);
}

export class Compare {
  constructor({ header, below }, { change }) {
    this.change = change;
    const compare = (names) => change({ compare: names.join(",") });
    const ticked = () => [...this.list.querySelectorAll(":checked")].map((box) => box.value);
    this.list = element("div", { id: "compare-list", onchange: () => compare(ticked()) });
    const all = element("button", { onclick: () => compare(this.peers) }, "All on this data");
    const none = element("button", { onclick: () => compare([]) }, "None");
    const popup = [element("summary", {}, "Compare"), element("div", {}, all, " ", none, this.list)];
    this.menu = element("details", { id: "compare", name: "popup" }, ...popup);
    this.key = element("nav", { id: "overlaid", ariaLabel: "Runs laid over each other" });
    header.append(this.menu);
    below.append(this.key);
  }

  show(state) {
    const [peers, compared] = [peersOf(state), (state.view.compare ?? "").split(",")];
    const choice = (value) => element("label", {}, element("input", { type: "checkbox", value }), ` ${value}`);
    if (String(this.peers) !== String(peers)) this.list.replaceChildren(...peers.map(choice)); // keeps focus
    this.peers = peers;
    for (const box of this.list.querySelectorAll("input")) box.checked = compared.includes(box.value);
    this.menu.hidden = !peers.length;
    this.showKey(state.scene.run, state.overlays);
  }

  /** A click on a name brings that run to the front. */
  showKey(run, overlays) {
    const names = [run, ...overlays.map((other) => other.run)];
    const chip = (name, i) => {
      const look = i ? overlayLine(i - 1, overlays.length) : line(colour("model"), 3);
      const compare = names.filter((other) => other !== name).join(",");
      const onclick = () => this.change({ run: name, compare });
      return element("button", { onclick, ariaCurrent: i ? null : "true" }, swatch(look), name);
    };
    this.key.replaceChildren(...(overlays.length ? names.map(chip) : []));
  }
}
