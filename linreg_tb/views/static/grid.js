// A loss that no formula gives, from its values on a grid. It answers what a Slice does.

import { border, region } from "./isolines.js";
import { chunks, extent, rounded, short } from "./numbers.js";

const RINGS = 11;

export class Grid {
  constructor(across, up, loss) {
    this.ticks = [across.ticks, up.ticks];
    this.optimum = across.optimum === null ? null : [across.optimum, up.optimum];
    this.loss = loss;
    this.least = extent(loss)[0];
    // Near a lowest point the loss is a bowl, so its root is nearly straight between two ticks.
    this.roots = loss.map((value) => Math.sqrt(value - this.least));
  }

  window() {
    return this.ticks.map(extent);
  }

  height(x, y) {
    const [i, j] = [x, y].map((value, k) => {
      const ticks = this.ticks[k];
      return ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (ticks.length - 1);
    });
    const width = this.ticks[0].length;
    if (!(Math.min(i, j) >= 0 && Math.max(i, j) <= width - 1)) return NaN;
    const [left, low] = [i, j].map((place) => Math.min(Math.floor(place), width - 2));
    const between = (from, to, share) => from + share * (to - from);
    const row = (k) => between(this.roots[k * width + left], this.roots[k * width + left + 1], i - left);
    return this.least + between(row(low), row(low + 1), j - low) ** 2;
  }

  mesh() {
    const [x, y] = this.ticks;
    return { x, y, z: chunks(this.loss, y.length) };
  }

  /** Highest first, each with the `inside` that is lower. On a bowl, they would be evenly spaced. */
  rings() {
    const sorted = this.loss.filter(Number.isFinite).sort((a, b) => a - b);
    const shares = Array.from({ length: RINGS }, (_, i) => ((RINGS - i) / (RINGS + 0.7)) ** 2);
    const wanted = shares.map((share) => sorted[Math.ceil(share * (sorted.length - 1))]);
    const levels = [...new Set(wanted)].filter((level) => level > this.least);
    const depths = this.roots.map((root) => -root);
    return levels.map((near, i) => {
      const gap = near - (levels[i + 1] ?? this.least);
      const digits = [2, 3, 4, 6, 9].find((count) => Math.abs(rounded(near, count) - near) < gap / 4) ?? 15;
      const level = rounded(near, digits);
      const depth = -Math.sqrt(level - this.least);
      const [edge, inside] = [border, region].map((trace) =>
        trace(this.ticks[0], this.ticks[1], depths, depth),
      );
      return { ...edge, inside, text: short(level, digits) };
    });
  }
}
