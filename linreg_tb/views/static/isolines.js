// Where values on a grid cross a level, by marching squares. `values` is flat, and x changes fastest.

/** Closed outlines around all that is above `level`, with NaN between them, to be filled. */
export function region(xs, ys, values, level) {
  return traced(xs, ys, values, level, true);
}

/** The same outlines, without the parts that only follow the edge of the grid, to be drawn. */
export function border(xs, ys, values, level) {
  return traced(xs, ys, values, level, false);
}

function traced(xs, ys, values, level, closed) {
  // A rim of −∞ around the grid closes every outline. A node is numbered by its place within that rim.
  const width = xs.length + 2;
  const place = (node) => [(node % width) - 1, Math.floor(node / width) - 1];
  const padded = Array.from({ length: width * (ys.length + 2) }, (_, node) => {
    const [i, j] = place(node);
    const value = i >= 0 && i < xs.length ? values[j * xs.length + i] - level : NaN;
    return Number.isNaN(value) ? -Infinity : value;
  });
  const edge = (a, b) => 2 * Math.min(a, b) + (Math.abs(a - b) === 1 ? 0 : 1);

  // Round each square, an outline goes from where the values fall through the level to where they last rose.
  const next = new Map();
  for (let node = 0; node < padded.length - width - 1; node++) {
    const corners = [node, node + 1, node + 1 + width, node + width];
    const above = corners.map((corner) => padded[corner] > 0);
    for (let side = 0; side < 4; side++) {
      if (!above[side] || above[(side + 1) % 4]) continue;
      let first = side;
      while (above[(first + 3) % 4]) first = (first + 3) % 4;
      next.set(edge(corners[side], corners[(side + 1) % 4]), edge(corners[first], corners[(first + 3) % 4]));
    }
  }

  const crossing = (key) => {
    const ends = [key >> 1, (key >> 1) + (key % 2 ? width : 1)];
    const [high, low] = ends.sort((a, b) => padded[b] - padded[a]);
    const [from, to] = [high, low].map((node) => place(node).map((index, i) => [xs, ys][i][index]));
    if (padded[low] === -Infinity) return closed ? from : [NaN, NaN];
    const share = 1 / (1 - padded[low] / padded[high]);
    return from.map((value, i) => value + share * (to[i] - value));
  };
  const points = [];
  for (const start of next.keys()) {
    for (let key = start; next.has(key); ) {
      points.push(crossing(key));
      const following = next.get(key);
      next.delete(key);
      key = following;
    }
    points.push(crossing(start), [NaN, NaN]);
  }
  return { x: points.map(([x]) => x), y: points.map(([, y]) => y) };
}
