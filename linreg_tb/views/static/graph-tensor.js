// The tensor on a wire, as a table or a heat map.

import { element, isPressed, toggleButton } from "./dom.js";
import { numberText, toNumber } from "./graph-boxes.js";
import { floatsOf } from "./unpack.js";

const WIDEST_TABLE = 4; // a tensor with more columns opens as a heat map

export class TensorView {
  constructor(close) {
    this.box = 0;
    this.gradient = toggleButton("Gradient", () => this.redraw());
    this.heat = toggleButton("Heat map", () => this.redraw());
    this.title = element("strong");
    this.content = element("div", { className: "tensor" });
    const closing = element("button", { textContent: "✕", ariaLabel: "Close the tensor", onclick: close });
    const row = element("div", { className: "row" }, this.title, this.gradient, this.heat, closing);
    this.element = element("div", {}, row, this.content);
  }

  show(boxes, { values, gradients }) {
    const { symbol, shape } = boxes.all[this.box];
    if (symbol !== this.symbol) this.heat.ariaPressed = String(values[symbol]?.shape.at(1) > WIDEST_TABLE);
    this.symbol = symbol;
    this.gradient.hidden = !(symbol in gradients);
    this.redraw = () => {
      const isGradient = isPressed(this.gradient) && symbol in gradients;
      const tensor = (isGradient ? gradients : values)[symbol];
      const size = tensor ? tensor.shape.join("×") : shape;
      this.title.textContent = (isGradient ? boxes.gradientName(symbol) : symbol) + (size && `  [${size}]`);
      this.heat.hidden = !tensor?.values && !tensor?.part;
      const parts = tensor ? described(tensor, isPressed(this.heat)) : [note("No numbers were kept.")];
      this.content.replaceChildren(...parts);
    };
    this.redraw();
  }
}

const note = (text) => element("p", {}, text);

function described(tensor, isHeatMap) {
  if (tensor.values) {
    const columns = tensor.shape.length > 1 ? tensor.shape.at(-1) : 1;
    return [table(tensor.values.map(toNumber), columns, [1, 1], isHeatMap)];
  }
  const [least, greatest, mean] = [tensor.min, tensor.max, tensor.mean].map((each) => numberText(each));
  const summary = `From ${least} to ${greatest}, with mean ${mean}.`;
  if (!tensor.part) return [note(summary)];
  const { axes, strides, columns, float32 } = tensor.part;
  const numbers = floatsOf(float32, 4);
  const shown = [numbers.length / columns, columns];
  const places = tensor.shape.map((size, axis) => {
    const [count, stride] = [shown, strides].map((each) => each[axes.indexOf(axis)]);
    if (count === size) return ":";
    if (!count) return "0";
    return stride > 1 ? `::${stride}` : `:${count}`;
  });
  const which = places.every((each) => each === ":") ? "" : ` Shown: [${places.join(", ")}].`;
  return [note(summary + which), table(numbers, columns, strides, isHeatMap)];
}

function table(numbers, columns, [rowStride, columnStride], isHeatMap) {
  const largest = Math.max(...numbers.filter(Number.isFinite).map(Math.abs));
  const cell = (value) => {
    const text = numberText(value, 4);
    if (!isHeatMap || !Number.isFinite(value)) return element("td", {}, isHeatMap ? "!" : text);
    const hue = `var(--graph-${value < 0 ? "gradient" : "value"})`;
    const share = Math.round((100 * Math.abs(value)) / largest) || 0;
    return element("td", {
      title: text,
      style: `background: color-mix(in srgb, ${hue} ${share}%, transparent)`,
    });
  };
  const heading = (index) => element("th", {}, String(index));
  const rows = Array.from({ length: numbers.length / columns }, (_, row) => {
    const cells = numbers.slice(row * columns, (row + 1) * columns).map(cell);
    return element("tr", {}, ...(isHeatMap ? [] : [heading(row * rowStride)]), ...cells);
  });
  if (isHeatMap) {
    const below = numbers.some((each) => each < 0) ? `orange ${numberText(-largest)}, ` : "";
    const key = element("caption", {}, `${below}blank 0, blue ${numberText(largest)}`);
    return element("table", { className: "heat" }, key, ...rows);
  }
  const across = Array.from({ length: columns }, (_, column) => heading(column * columnStride));
  return element("table", {}, ...(columns > 1 ? [element("tr", {}, heading(""), ...across)] : []), ...rows);
}
