// The choice of other runs to lay over this one, and the key to them.

import { element } from "./dom.js";
import { line } from "./look.js";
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
    const choice = (value) =>
      element("label", {}, element("input", { type: "checkbox", value }), ` ${value}`);
    if (String(this.peers) !== String(peers)) this.list.replaceChildren(...peers.map(choice)); // keeps focus
    this.peers = peers;
    for (const box of this.list.querySelectorAll("input")) box.checked = compared.includes(box.value);
    this.menu.hidden = !peers.length;
    this.showKey(state);
  }

  /** A click on a name brings that run to the front. */
  showKey({ scene, compared }) {
    const chip = ({ run, label, look, verdict }) => {
      const compare = compared
        .map((other) => other.run)
        .filter((other) => other !== run)
        .join(",");
      const onclick = () => this.change({ run, compare });
      const properties = { onclick, title: run, ariaCurrent: run === scene.run ? "true" : null };
      const picture = swatch(line(look.line.color, 3, look.line.dash));
      return element("button", properties, picture, verdict === "diverged" ? `${label} (diverged)` : label);
    };
    this.key.replaceChildren(...compared.map(chip));
  }
}
