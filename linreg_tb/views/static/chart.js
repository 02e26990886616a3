// Shows a figure, with its key and its download buttons.
//
// A figure is { traces, layout, moving(frame), note, rangeAt(frame) }. Both `traces` and what `moving` gives
// are plotly traces. Those with a `name` are in the key, and one `role: "model"` is missed when out of sight.

import { element, saveButtons, svgElement } from "./dom.js";
import { MARGIN, baseLayout, plain } from "./look.js";
import { paint, swatch } from "./painter.js";

const CONFIG = { displayModeBar: false, showTips: false, doubleClick: "reset" };

export class Chart {
  constructor(section) {
    this.plot = element("div", { className: "plot", role: "img" });
    this.layer = svgElement("svg", { class: "moving" });
    this.away = element("span", { className: "away", hidden: true }, "off the chart");
    this.key = element("div", { className: "key" });
    const stage = element("div", { className: "stage" }, this.plot, this.layer, this.away);
    section.append(stage, this.key, saveButtons(section.id, (format) => this.picture(format)));
    this.onZoom = () => {};
  }

  /** Of the area between the axes, in pixels. */
  get size() {
    return [this.plot.clientWidth - MARGIN.l - MARGIN.r, this.plot.clientHeight - MARGIN.t - MARGIN.b];
  }

  /** The viewer's zoom and camera last for as long as `subject` stays the same. */
  async draw(figure, frame, subject) {
    const first = !this.figure;
    Object.assign(this, { figure, frame });
    const size = { width: this.plot.clientWidth, height: this.plot.clientHeight };
    this.layout = { ...baseLayout(), ...figure.layout, ...size, uirevision: subject };
    this.plot.ariaLabel = figure.description;
    const keyed = this.traces().filter((trace) => trace.name);
    const entries = keyed.map((trace) => element("span", {}, swatch(trace.swatch ?? trace), trace.name));
    this.key.replaceChildren(...entries, element("small", {}, figure.note ?? ""));
    const plotted = this.replot();
    if (first) this.plot.on("plotly_relayout", (change) => this.zoomed(change));
    if (first) this.plot.on("plotly_relayouting", () => this.repaint());
    await plotted;
  }

  show(frame) {
    this.frame = frame;
    const rescaled = String(this.figure.rangeAt?.(frame)) !== String(this.range);
    return this.layout.scene || rescaled ? this.replot() : this.repaint();
  }

  /** The values under the pointer, or null if it is outside the axes. */
  valuesAt({ clientX, clientY }) {
    if (this.layout.scene) return null;
    const { left, top } = this.plot.getBoundingClientRect();
    const axes = this.axes({});
    const pixels = [clientX - left - axes[0]._offset, clientY - top - axes[1]._offset];
    const inside = pixels.every((pixel, i) => pixel >= 0 && pixel <= axes[i]._length);
    return inside ? pixels.map((pixel, i) => axes[i].p2c(pixel)) : null;
  }

  traces() {
    return [...this.figure.traces, ...this.figure.moving(this.frame)];
  }

  async replot() {
    this.range = this.figure.rangeAt?.(this.frame);
    if (this.range) this.layout.yaxis = { ...this.layout.yaxis, range: [...this.range] };
    const traces = this.layout.scene ? this.traces() : this.figure.traces;
    await Plotly.react(this.plot, traces, this.layout, CONFIG);
    this.repaint();
  }

  zoomed(change) {
    this.repaint();
    if (Object.keys(change).some((key) => /^[xy]axis/.test(key))) this.onZoom(this.axes({}).map((a) => a.range));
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
    const layout = { ...this.plot.layout, title, showlegend: true, margin: { l: 70, r: 20, t: 40, b: 50 } };
    return Plotly.toImage({ data, layout }, { format, width: 860, height: 500, scale: format === "png" ? 2 : 1 });
  }
}
