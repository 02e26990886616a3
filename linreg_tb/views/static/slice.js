// A quadratic loss over two axes, on a plane through its optimum. Everything is measured from the optimum,
// so no digits are lost: δ away from it, the loss is radius² above the least, where radius = ‖A·δ‖.

import { dot, extent, linspace, norm, padded, rounded, short } from "./numbers.js";

const RINGS = 11;
const MOST_STRETCH = 12; // for axes on one scale; beyond it, the path would be a sliver

export class Slice {
  constructor(across, up, least) {
    this.least = least;
    this.optimum = [across.optimum, up.optimum];
    // Gram–Schmidt turns the two columns of A into the triangle [[p, q], [0, r]].
    this.p = norm(across.column);
    const unit = across.column.map((value) => value / (this.p || 1));
    this.q = dot(unit, up.column);
    this.r = norm(up.column.map((value, i) => value - this.q * unit[i]));
  }

  radius(x, y) {
    const [dx, dy] = [x - this.optimum[0], y - this.optimum[1]];
    return Math.hypot(this.p * dx + this.q * dy, this.r * dy);
  }

  height(x, y) {
    return this.least + this.radius(x, y) ** 2;
  }

  mesh(ranges) {
    const [x, y] = ranges.map(([low, high]) => linspace(low, high, 36));
    return { x, y, z: y.map((second) => x.map((first) => this.height(first, second))) };
  }

  /** Evenly spaced, highest first, each with its loss as `text` and the `inside` that is lower. */
  rings(ranges) {
    const { least, optimum } = this;
    const corner = this.highestCorner(ranges);
    const top = this.radius(corner[0], corner[1]);
    if (!top) return [];
    const [x, y] = optimum.map((value, i) => Math.min(Math.max(value, ranges[i][0]), ranges[i][1]));
    const radii = linspace(top, this.radius(x, y), RINGS + 2).slice(1, -1);
    return radii.map((even) => {
      // Where it moves the ring but little, the loss is a round number.
      const round = Math.sqrt(rounded(least + even ** 2, 2) - least);
      const radius = Math.abs(round - even) < (top - radii[0]) / 5 ? round : even;
      const digits = 2 + Math.ceil(Math.log10(1 + Math.abs(least) / radius ** 2));
      const text = short(least + radius ** 2, Math.min(Math.max(digits, 3), 12));
      const ring = this.contour(radius, ranges);
      return { ...ring, inside: ring, text };
    });
  }

  /** Ranges that hold the optimum and the paths, for a chart of this `size` in pixels. */
  window(paths, size) {
    const start = this.radius(paths[0].x[0], paths[0].y[0]);
    const steepness = [this.p, Math.hypot(this.q, this.r)];
    const ranges = ["x", "y"].map((key, i) => {
      // A path that climbs far above its start may leave the window.
      const near = paths.flatMap((path) => path[key].filter((_, j) => path.loss[j] <= path.ceiling));
      const room = (0.2 * start) / (steepness[i] || Infinity); // to show the far side of the valley
      return padded(extent([...near, this.optimum[i] - room, this.optimum[i] + room]), 0.12);
    });
    // Only with one scale for both axes does the gradient cross the contours at a right angle.
    const perPixel = ranges.map(([low, high], i) => (high - low) / size[i]);
    const scale = Math.max(...perPixel);
    if (scale > MOST_STRETCH * Math.min(...perPixel)) return ranges;
    return ranges.map(([low, high], i) => [-1, 1].map((side) => (low + high + side * scale * size[i]) / 2));
  }

  /** The corner of the window where the loss is highest. */
  highestCorner([xs, ys]) {
    const corners = xs.flatMap((x) => ys.map((y) => [x, y]));
    return corners.reduce((a, b) => (this.radius(b[0], b[1]) > this.radius(a[0], a[1]) ? b : a));
  }

  /** The ellipse of this radius, cut off outside the window: a valley may be endless. */
  contour(radius, ranges) {
    const reach = ranges.map((range, i) => Math.max(...range.map((end) => Math.abs(end - this.optimum[i]))));
    // In units of the window's reach, find the ellipse's steep and flat directions.
    const [p, q, r] = [this.p * reach[0], this.q * reach[1], this.r * reach[1]];
    const angle = Math.atan2(2 * p * q, p * p - q * q - r * r) / 2;
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    const steep = Math.hypot(p * cos + q * sin, r * sin);
    const flat = (p * r) / steep;
    const length = Math.min(radius / flat, 2);
    const points = linspace(0, 2 * Math.PI, 121).map((turn) => {
      const along = length * Math.sin(turn);
      const side = Math.sign(Math.cos(turn));
      const across = (side * Math.sqrt(Math.max(0, radius ** 2 - (flat * along) ** 2))) / steep;
      return [across * cos - along * sin, across * sin + along * cos];
    });
    const [x, y] = [0, 1].map((i) => points.map((point) => this.optimum[i] + reach[i] * point[i]));
    return { x, y };
  }
}
