// Shade each box by the size of its gradient, so that one that vanishes or explodes is seen at a glance.

import { element, svgElement } from "./dom.js";
import { numberText, typicalSize } from "./graph-boxes.js";

const LEAST_DECADES = 3; // so that gradients of much the same size look the same

const colour = (share) =>
  `color-mix(in srgb, var(--graph-heat, #f9a863) ${Math.round(100 * share)}%, var(--paper, white))`;

/** With no gradients, the boxes get their own colours back. */
export function shade(svg, parts, boxes, gradients, legend) {
  const logSize = (index) => {
    const { symbol, kind } = boxes.all[index];
    return kind !== "loss" && symbol in gradients ? Math.log10(typicalSize(gradients[symbol])) : undefined;
  };
  // A block has a stripe for each box in it.
  const stripes = (index) => (boxes.all[index].kind === "block" ? boxes.children(index) : [index]);
  const sizes = [...parts.keys()].map((index) =>
    stripes(index)
      .map(logSize)
      .filter((e) => e !== undefined),
  );
  const finite = sizes.flat().filter(Number.isFinite);
  const high = finite.length ? Math.max(...finite) : 0;
  const low = Math.min(high - LEAST_DECADES, ...finite);
  const share = (size) => (Number.isNaN(size) ? 1 : Math.max(0, Math.min(1, (size - low) / (high - low))));

  svg.querySelector("defs")?.remove();
  const defs = svg.appendChild(svgElement("defs"));
  [...parts].forEach(([index, part], place) => {
    const outline = part.querySelector("path, polygon");
    outline.dataset.fill ??= outline.style.fill;
    outline.style.fill = sizes[place].length ? `url(#shade-${index})` : outline.dataset.fill;
    const stops = sizes[place].flatMap((size, stripe, { length }) =>
      [stripe, stripe + 1].map((edge) =>
        svgElement("stop", { offset: edge / length, style: `stop-color: ${colour(share(size))}` }),
      ),
    );
    if (stops.length) defs.append(svgElement("linearGradient", { id: `shade-${index}` }, ...stops));
  });

  legend.hidden = !sizes.flat().length;
  const bar = element("span", { style: `background: linear-gradient(to right, ${colour(0)}, ${colour(1)})` });
  legend.replaceChildren(`typical gradient ${numberText(10 ** low, 1)}`, bar, numberText(10 ** high, 1));
}
