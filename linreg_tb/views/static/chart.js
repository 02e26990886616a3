// Shows a figure, with its key and its download buttons.
//
// A figure is { description, layout, traces, moving(frame) }, and may have a `note`, a `captionAt(frame)` and
// a `yaxisAt(frame)`. Both `traces` and what `moving` gives are plotly traces. Those with a `name` are in the
// key. When the one with `role: "model"` is out of sight, the chart says so. Moving traces are painted over
// plotly's drawing, unless the figure is in 3D or says that it `replots`.

import { element, pointIn, saveButtons, svgElement } from "./dom.js";
import { MARGIN, baseLayout, plain } from "./look.js";
import { paint, swatch } from "./painter.js";
import { sketch } from "./sketch.js";

export const DOUBLE_CLICK = 350; // milliseconds
// Plotly's own double click goes back to the first ranges that it ever drew, which may be another run's.
const CONFIG = { displayModeBar: false, showTips: false, doubleClick: false, doubleClickDelay: DOUBLE_CLICK };
const DAY = 86_400_000; // milliseconds

export class Chart {
  constructor(body, name, plotlyLoading) {
    this.plotlyLoading = plotlyLoading;
    this.plot = element("div", { className: "plot", role: "img" });
    this.layer = svgElement("svg", { class: "moving" });
    this.away = element("span", { className: "away", hidden: true });
    this.caption = element("output", { className: "caption", ariaLive: "off" });
    this.key = element("div", { className: "key" });
    this.stage = element("div", { className: "stage" }, this.plot, this.layer, this.caption, this.away);
    this.stage.append(saveButtons(name, (format) => this.picture(format)));
    body.append(element("div", { className: "figure" }, this.stage, this.key));
    this.onZoom = (_ranges) => {}; // null after a double click
    this.resets = 0;
  }

  /** Of the area between the axes, in pixels. */
  get size() {
    return [this.plot.clientWidth - MARGIN.l - MARGIN.r, this.plot.clientHeight - MARGIN.t - MARGIN.b];
  }

  get replots() {
    return Boolean(this.layout.scene || this.figure.replots);
  }

  async draw(figure, frame) {
    const first = !this.figure;
    this.figure = figure;
    this.frame = frame;
    const size = { width: this.plot.clientWidth, height: this.plot.clientHeight };
    const uirevision = JSON.stringify([figure.layout, this.resets]); // zoom and camera last while this does
    this.layout = { ...baseLayout(), ...structuredClone(figure.layout), ...size, uirevision };
    for (const axis of Object.values(this.layout.scene ?? this.layout)) {
      if (axis?.type === "date") axis.range = axis.range.map(asDate);
    }
    this.plot.ariaLabel = figure.description;
    const keyed = this.traces().filter((trace) => trace.name);
    const entries = keyed.flatMap((trace) => [
      element("span", {}, swatch(trace.swatch ?? trace), trace.name),
      " ",
    ]);
    this.key.replaceChildren(...entries, element("small", {}, figure.note ?? ""));
    this.key.title = figure.note ?? "";
    if (!("Plotly" in window)) await this.sketchUntilPlotly();
    const plotted = this.replot();
    if (first) this.followZoom();
    await plotted;
  }

  sketchUntilPlotly() {
    const layout = { yaxis: this.figure.yaxisAt?.(this.frame), ...this.figure.layout };
    if (!this.replots) this.layer.replaceChildren(sketch(layout, this.traces(), this.size));
    return this.plotlyLoading;
  }

  show(frame) {
    this.frame = frame;
    const rescaled = JSON.stringify(this.figure.yaxisAt?.(frame)) !== this.yaxis;
    return this.replots || rescaled ? this.replot() : this.repaint();
  }

  /** The values under the pointer, or null if it is outside the axes. */
  valuesAt(event) {
    if (this.layout.scene) return null;
    const axes = this.axes({});
    const pixels = pointIn(this.plot, event).map((pixel, i) => pixel - axes[i]._offset);
    const inside = pixels.every((pixel, i) => pixel >= 0 && pixel <= axes[i]._length);
    return inside ? pixels.map((pixel, i) => axes[i].p2c(pixel) / unitOf(axes[i])) : null;
  }

  pixelsOf(values, axes = this.axes({})) {
    return values.map((value, i) => axes[i].c2p(value * unitOf(axes[i])) ?? NaN);
  }

  traces() {
    return [...this.figure.traces, ...this.figure.moving(this.frame)];
  }

  /** Plotly wants dates as text. It would read numbers in the viewer's own time zone. */
  dated(trace) {
    const axes = this.layout.scene ?? this.layout;
    const dates = ["x", "y", "z"].filter((key) => trace[key] && axes[axisName(trace, key)]?.type === "date");
    const converted = (values) =>
      values.map((value) => (Array.isArray(value) ? converted(value) : asDate(value)));
    return { ...trace, ...Object.fromEntries(dates.map((key) => [key, converted(trace[key])])) };
  }

  async replot() {
    const yaxis = this.figure.yaxisAt?.(this.frame);
    this.yaxis = JSON.stringify(yaxis);
    if (yaxis) this.layout = { ...this.layout, yaxis };
    const traces = this.replots ? this.traces() : this.figure.traces;
    const data = traces.map((trace) => this.dated(trace));
    await Plotly.react(this.plot, data, this.layout, CONFIG);
    this.repaint();
  }

  followZoom() {
    this.plot.on("plotly_doubleclick", () => {
      this.resets += 1;
      setTimeout(() => this.onZoom(null)); // once plotly is done with the click
    });
    this.plot.on("plotly_relayouting", () => this.repaint());
    this.plot.on("plotly_relayout", (changes) => {
      if (this.layout.scene || !Object.keys(changes).length) return;
      this.repaint();
      this.onZoom(this.axes({}).map(({ range }) => [...range]));
    });
  }

  // Plotly has no public way from values to pixels, so this reads its own axes.
  axes(trace) {
    return ["x", "y"].map((key) => this.plot._fullLayout[axisName(trace, key)]);
  }

  repaint() {
    const moving = this.replots ? [] : this.figure.moving(this.frame);
    const painted = moving.map((trace) => {
      const axes = this.axes(trace);
      const [[x, y], [width, height]] = ["_offset", "_length"].map((key) => axes.map((axis) => axis[key]));
      const points = trace.x.map((value, i) => this.pixelsOf([value, trace.y[i]], axes));
      const group = paint(trace, points, [width, height]);
      group.dataset.role = trace.role ?? "";
      return svgElement("svg", { x, y, width, height, overflow: trace.fill ? "hidden" : "visible" }, group);
    });
    this.layer.replaceChildren(...painted);
    const models = moving.filter(({ role }) => role === "model");
    this.away.hidden = !models.length || Boolean(this.layer.querySelector('[data-role="model"] path'));
    this.away.textContent = models.every(({ y }) => y.every(Number.isNaN)) ? "NaN" : "off the chart";
    this.caption.value = this.figure.captionAt?.(this.frame) ?? "";
  }

  /** All drawn by plotly, moving traces too, and with a legend in place of the key. */
  picture(format) {
    const data = this.traces().map((trace) => {
      const name = [trace.label, trace.name].filter(Boolean).join(": ");
      return { ...this.dated(trace), name: plain(name), showlegend: Boolean(name) };
    });
    const said = [`Step ${document.body.dataset.step}`, this.caption.value, this.figure.note];
    const title = { text: plain(said.filter(Boolean).join(" · ")), font: { size: 14 } };
    const names = data.map(({ name }) => name).filter(Boolean);
    const margin = { l: 70, r: 90 + 7 * Math.max(0, ...names.map((name) => name.length)), t: 40, b: 50 };
    // The same shape as on the page, so that right angles stay right, and tall enough for the legend.
    const tall = Math.max((600 * this.size[1]) / this.size[0], 21 * names.length);
    const width = margin.l + margin.r + (tall * this.size[0]) / this.size[1];
    const layout = { ...this.plot.layout, title, margin, showlegend: true };
    const size = { width, height: margin.t + margin.b + tall, scale: format === "png" ? 2 : 1 };
    return Plotly.toImage({ data, layout }, { format, ...size });
  }
}

const axisName = (trace, key) => (trace[`${key}axis`] ?? key).replace(key, `${key}axis`);
const unitOf = (axis) => (axis.type === "date" ? DAY : 1);
const asDate = (days) => new Date(days * DAY).toJSON()?.slice(0, -1) ?? null;
