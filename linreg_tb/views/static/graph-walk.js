// One training step in order: forwards to the loss, backwards by the chain rule, and then the update.

import { element } from "./dom.js";
import { tensorText } from "./graph-boxes.js";

const MOST_UPDATES = 6;

export class Walk {
  constructor(moved) {
    this.stops = [];
    this.slider = element("input", { type: "range", min: 0, ariaLabel: "Place in the step", oninput: moved });
    const mover = (textContent, ariaLabel, by) =>
      element("button", {
        textContent,
        ariaLabel,
        onclick: () => {
          this.slider.valueAsNumber += by;
          moved();
        },
      });
    this.way = element("strong");
    this.content = element("div", { className: "working" });
    const controls = [mover("◂", "Previous box", -1), this.slider, mover("▸", "Next box", 1)];
    this.element = element(
      "div",
      {},
      element("div", { className: "row" }, this.way, ...controls),
      this.content,
    );
  }

  /** The stops among the boxes inside `opened`. */
  plan(boxes, opened) {
    const members = boxes.children(opened);
    const ofKind = (...kinds) => members.filter((index) => kinds.includes(boxes.all[index].kind));
    const steps = ofKind("forward", "block", "loss");
    const hasGradient = (index) =>
      boxes.wires.some((wire) => wire.back && boxes.lineage(wire.target).includes(index));
    this.boxes = boxes;
    this.stops = [
      ...steps.map((box) => ({ box, way: "Forwards" })),
      ...steps
        .filter(hasGradient)
        .reverse()
        .map((box) => ({ box, way: "Backwards" })),
      ...ofKind("update").map((box) => ({ box, way: "Update" })),
    ];
    Object.assign(this.slider, { max: this.stops.length - 1, value: 0 });
  }

  get stop() {
    return this.stops[this.slider.valueAsNumber];
  }

  /** How far the walk has got with a box. What is not yet worked out is not shown. */
  stateOf(index) {
    const passed = this.stops.slice(0, this.slider.valueAsNumber + 1);
    const { kind, symbol } = this.boxes.all[index];
    const back = passed.filter(({ way }) => way === "Backwards");
    if (index === this.stop.box) return this.stop.way === "Forwards" ? "forwards" : "backwards";
    if (kind === "gradient" || kind === "update") return this.stop.way === "Update" ? "" : "waiting";
    if (!["input", "variable"].includes(kind) && !passed.some(({ box }) => box === index)) return "waiting";
    const reached = back.flatMap(({ box }) => this.boxes.wiresInto(box));
    return reached.some(({ source }) => this.boxes.all[source].symbol === symbol) ? "" : "valued";
  }

  show(boxes, numbers) {
    this.boxes = boxes;
    this.way.textContent = this.stop.way;
    const lines = { Forwards: forwards, Backwards: backwards, Update: update }[this.stop.way];
    this.content.replaceChildren(...lines(boxes, this.stop.box, numbers).filter(Boolean));
  }
}

const line = (className, ...parts) => element("p", { className }, ...parts);
const valued = (className, name, tensor) => tensor && line(className, `${name} = ${tensorText(tensor)}`);

function forwards(boxes, index, { values }) {
  const { label, symbol } = boxes.all[index];
  const inputs = boxes.wiresInto(index).map(({ source }) => boxes.all[source].symbol);
  const given = inputs.map((each) => valued("given", each, values[each]));
  return [line("formula", label), ...given, valued("value", `▸ ${symbol}`, values[symbol])];
}

function backwards(boxes, index, { values, gradients }) {
  const { symbol, kind } = boxes.all[index];
  const above = boxes.gradientName(symbol);
  const fromAbove = kind === "loss" ? { values: [1] } : gradients[symbol];
  const rules = boxes
    .wiresInto(index)
    .filter(({ back }) => back)
    .flatMap(({ source, back }) => {
      const operand = boxes.all[source].symbol;
      const name = boxes.gradientName(operand);
      const rule = kind === "block" ? `∂${symbol}/∂${operand} · ${above}` : back;
      const readers = boxes.wires.filter((wire) => wire.source === source && wire.back);
      const isShared = readers.some(({ target }) => !boxes.lineage(target).includes(index));
      const [before, ...after] = rule.split(above);
      const marked = after.flatMap((text) => [element("i", {}, above), text]);
      const words = rule.replaceAll(/∂[^\s/]+\/∂[^\s·),]+/g, "").split(/[\s·/(),[\]+−²ᵀ]+/);
      const local = [...new Set(words)].filter((each) => Object.hasOwn(values, each));
      return [
        line("formula", `${name} ${isShared ? "+=" : "="} `, before, ...marked),
        ...local.map((each) => valued("given", each, values[each])),
        valued("gradient", `◂ ${name}${isShared ? ", in all," : ""}`, gradients[operand]),
      ];
    });
  return [valued("gradient", `from above: ${above}`, fromAbove), ...rules];
}

function update(boxes, index, { values, after }) {
  const rules = Object.entries(boxes.rules);
  const shown = rules
    .slice(0, MOST_UPDATES)
    .flatMap(([symbol, rule]) => [
      ...rule.split("; ").map((each) => line("formula", each)),
      symbol in values &&
        symbol in after &&
        line("value", `${tensorText(values[symbol])} → ${tensorText(after[symbol])}`),
    ]);
  const more = rules.length - MOST_UPDATES;
  return [line("given", boxes.all[index].label), ...shown, more > 0 && line("given", `and ${more} more`)];
}
