// A figure without its ticks, to be seen while plotly is still loading.

import { svgElement } from "./dom.js";
import { MARGIN, colour } from "./look.js";
import { paint } from "./painter.js";

/** SVG elements, for a chart with this much room between its axes. */
export function sketch(layout, traces, size) {
  const share = (value, { range: [low, high], type, domain: [from, to] = [0, 1] }) =>
    from + ((to - from) * ((type === "log" ? Math.log10(value) : value) - low)) / (high - low);
  const painted = traces.map((trace) => {
    const across = trace.xaxis ? layout.xaxis2 : layout.xaxis;
    const pixels = (x, i) => [size[0] * share(x, across), size[1] * (1 - share(trace.y[i], layout.yaxis))];
    return paint(trace, trace.x.map(pixels), size);
  });
  const [width, height] = size;
  const axes = svgElement("path", { d: `M0,0V${height}H${width}`, fill: "none", stroke: colour("rule") });
  return svgElement("svg", { class: "sketch", x: MARGIN.l, y: MARGIN.t, width, height }, axes, ...painted);
}
