// A graph's boxes as a tree, and its numbers as text.

import { short } from "./numbers.js";

export class Boxes {
  constructor({ boxes, wires, rules }) {
    this.all = boxes;
    this.wires = wires.map(([source, target, back]) => ({ source, target, back }));
    this.rules = rules;
    this.loss = boxes.find((box) => box.kind === "loss")?.symbol ?? "L";
  }

  children(parent) {
    return [...this.all.keys()].filter((index) => this.all[index].parent === parent);
  }

  /** This box, then the one that it is in, and so on outwards. */
  lineage(index) {
    return index === null ? [] : [index, ...this.lineage(this.all[index].parent)];
  }

  title(index) {
    if (index === null) return "Whole graph";
    const { name, label, parent } = this.all[index];
    const copies = parent !== null && / × \d+$/.test(this.all[parent].label) ? this.children(parent) : [];
    return name || (copies.length ? `${label} ${copies.indexOf(index) + 1}` : label);
  }

  /** The wires into a box, or into anything inside a block, from outside it. */
  wiresInto(index) {
    if (this.all[index].kind !== "block") return this.wires.filter((wire) => wire.target === index);
    const isInside = (each) => this.lineage(each).includes(index);
    const entering = this.wires.filter((wire) => isInside(wire.target) && !isInside(wire.source));
    return [...new Map(entering.map((wire) => [wire.source, wire])).values()];
  }

  gradientName(symbol) {
    return `∂${this.loss}/∂${symbol}`;
  }
}

/** A number that is not finite is stored as "nan", "inf" or "-inf". */
export const toNumber = (stored) =>
  Number(typeof stored === "string" ? stored.replace("inf", "Infinity") : stored);

/** With no commas, which part the numbers of a list. */
export const numberText = (stored, digits) => short(toNumber(stored), digits).replaceAll(",", "");

export function tensorText(tensor) {
  if (!tensor.values) return `${numberText(tensor.min)} … ${numberText(tensor.max)}`;
  const texts = tensor.values.map((each) => numberText(each, tensor.values.length > 1 ? 3 : 4));
  return texts.length > 1 ? `[${texts.join(", ")}]` : texts.join();
}

/** The root of the mean square: the size of a typical number. */
export function typicalSize(tensor) {
  const norm = tensor.values ? Math.hypot(...tensor.values.map(toNumber)) : toNumber(tensor.norm);
  return norm / Math.sqrt(tensor.shape.reduce((count, size) => count * size, 1));
}
