// Shows a figure, with its key and its download buttons.
//
// A figure is { description, layout, traces, moving(frame) }, and may have a `note` and a `yaxisAt(frame)`.
// Both `traces` and what `moving` gives are plotly traces. Those with a `name` are in the key.
// When the one with `role: "model"` is out of sight, the chart says so.

import { element, pointIn, saveButtons, svgElement } from "./dom.js";
import { MARGIN, baseLayout, plain } from "./look.js";
import { paint, swatch } from "./painter.js";

const CONFIG = { displayModeBar: false, showTips: false, doubleClick: "reset" };

export class Chart {
  constructor(body, name) {
    this.plot = element("div", { className: "plot", role: "img" });
    this.layer = svgElement("svg", { class: "moving" });
    this.away = element("span", { className: "away", hidden: true }, "off the chart");
    this.key = element("div", { className: "key" });
    const stage = element("div", { className: "stage" }, this.plot, this.layer, this.away);
    const save = saveButtons(name, (format) => this.picture(format));
    body.append(element("div", { className: "figure" }, stage, this.key, save));
    this.onZoom = (_ranges) => {};
  }

  /** Of the area between the axes, in pixels. */
  get size() {
    return [this.plot.clientWidth - MARGIN.l - MARGIN.r, this.plot.clientHeight - MARGIN.t - MARGIN.b];
  }

  async draw(figure, frame) {
    const first = !this.figure;
    this.figure = figure;
    this.frame = frame;
    const size = { width: this.plot.clientWidth, height: this.plot.clientHeight };
    const uirevision = JSON.stringify(figure.layout); // zoom and camera last until the axes change
    this.layout = { ...baseLayout(), ...figure.layout, ...size, uirevision };
    this.plot.ariaLabel = figure.description;
    const keyed = this.traces().filter((trace) => trace.name);
    const entries = keyed.map((trace) => element("span", {}, swatch(trace.swatch ?? trace), trace.name));
    this.key.replaceChildren(...entries, element("small", {}, figure.note ?? ""));
    const plotted = this.replot();
    if (first) this.followZoom();
    await plotted;
  }

  show(frame) {
    this.frame = frame;
    const rescaled = JSON.stringify(this.figure.yaxisAt?.(frame)) !== this.yaxis;
    return this.layout.scene || rescaled ? this.replot() : this.repaint();
  }

  /** The values under the pointer, or null if it is outside the axes. */
  valuesAt(event) {
    if (this.layout.scene) return null;
    const axes = this.axes({});
    const pixels = pointIn(this.plot, event).map((pixel, i) => pixel - axes[i]._offset);
    const inside = pixels.every((pixel, i) => pixel >= 0 && pixel <= axes[i]._length);
    return inside ? pixels.map((pixel, i) => axes[i].p2c(pixel)) : null;
  }

  traces() {
    return [...this.figure.traces, ...this.figure.moving(this.frame)];
  }

  async replot() {
    const yaxis = this.figure.yaxisAt?.(this.frame);
    this.yaxis = JSON.stringify(yaxis);
    if (yaxis) this.layout = { ...this.layout, yaxis };
    const traces = this.layout.scene ? this.traces() : this.figure.traces;
    await Plotly.react(this.plot, traces, this.layout, CONFIG);
    this.repaint();
  }

  followZoom() {
    let undoing = false; // a double click, which plotly follows with a change of layout
    this.plot.on("plotly_doubleclick", () => (undoing = true));
    this.plot.on("plotly_relayouting", () => this.repaint());
    this.plot.on("plotly_relayout", () => {
      if (this.layout.scene) return;
      this.repaint();
      this.onZoom(undoing ? null : this.axes({}).map(({ range }) => [...range]));
      undoing = false;
    });
  }

  // Plotly has no public way from values to pixels, so this reads its own axes.
  axes({ xaxis = "x" }) {
    return [this.plot._fullLayout[xaxis.replace("x", "xaxis")], this.plot._fullLayout.yaxis];
  }

  repaint() {
    const painted = (this.layout.scene ? [] : this.figure.moving(this.frame)).map((trace) => {
      const [across, up] = this.axes(trace);
      const points = trace.x.map((x, i) => [across.c2p(x) ?? NaN, up.c2p(trace.y[i]) ?? NaN]);
      const group = paint(trace, points, [across._length, up._length]);
      group.setAttribute("transform", `translate(${across._offset} ${up._offset})`);
      group.dataset.role = trace.role ?? "";
      return group;
    });
    this.layer.replaceChildren(...painted);
    this.away.hidden = !this.layer.querySelector('[data-role="model"]:empty');
  }

  /** All drawn by plotly, moving traces too, and with a legend in place of the key. */
  picture(format) {
    const data = this.traces().map((trace) => {
      const name = trace.name ?? (this.figure.traces.length < 40 && trace.meta);
      return { ...trace, name: plain(name || ""), showlegend: Boolean(name) };
    });
    const text = plain([`Step ${document.body.dataset.step}`, this.figure.note].filter(Boolean).join(" · "));
    const title = { text, font: { size: 14 } };
    const margin = { l: 70, r: 210, t: 40, b: 50 };
    const layout = { ...this.plot.layout, title, margin, showlegend: true };
    // The same shape as on the page, so that right angles stay right.
    const width = margin.l + margin.r + 600;
    const height = margin.t + margin.b + (600 * this.size[1]) / this.size[0];
    return Plotly.toImage({ data, layout }, { format, width, height, scale: format === "png" ? 2 : 1 });
  }
}
