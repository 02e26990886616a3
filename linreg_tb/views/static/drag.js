// The points of a small table with one feature can be dragged. Its bowl is then worked out anew.

import { dot, mean, rounded } from "./numbers.js";

const GRIP = 14; // pixels

/** The link's `moved` is "row,x,y;row,x,y", with rows counted from 0. */
function movesOf(text = "") {
  const moves = text.split(";").map((move) => move.split(",").map(parseFloat));
  return moves.filter((move) => move.length === 3 && move.every(Number.isFinite));
}

/** Lets the pointer carry a point of the chart. `stateOf` gives the state that is drawn. */
export function allowDragging(chart, stateOf, { change }) {
  let held = -1;
  const rowAt = (event) => {
    const { draggable, fit } = stateOf();
    const values = draggable && chart.valuesAt(event);
    if (!values) return -1;
    const [x, y] = chart.pixelsOf(values);
    const far = fit.train
      .map((row) => chart.pixelsOf(row))
      .map((point) => Math.hypot(point[0] - x, point[1] - y));
    return Math.min(...far) <= GRIP ? far.indexOf(Math.min(...far)) : -1;
  };
  const listen = (type, listener) =>
    chart.stage.addEventListener(type, listener, { capture: true, passive: false });
  listen("pointerdown", (event) => {
    held = rowAt(event);
    if (held >= 0) chart.stage.setPointerCapture(event.pointerId);
  });
  for (const type of ["mousedown", "touchstart"]) {
    listen(type, (event) => {
      if (held < 0) return;
      event.preventDefault(); // or plotly would zoom, and a phone would scroll
      event.stopPropagation();
    });
  }
  listen("pointermove", (event) => {
    chart.stage.classList.toggle("grabbing", held >= 0 || rowAt(event) >= 0);
    const values = held >= 0 && chart.valuesAt(event);
    if (!values) return;
    const others = movesOf(stateOf().view.moved).filter(([row]) => row !== held);
    change({ moved: [...others, [held, ...values.map((value) => rounded(value, 7))]].join(";") });
  });
  listen("lostpointercapture", () => {
    held = -1;
  });
}

/** The fit, the surface and the least loss for the moved points. Null if none moved, or no line is best. */
export function refitted({ fit, surface }, text) {
  const moves = movesOf(text).filter(([row]) => row in fit.train);
  const train = fit.train.map((row, i) => moves.findLast(([moved]) => moved === i)?.slice(1) ?? row);
  const { weight, ridge, reads, line } = surface.bowl.table;
  const [mx, my] = [0, 1].map((i) => mean(train.map((row) => row[i])));
  const spread = mean(train.map(([x]) => (x - mx) ** 2)) + ridge / weight;
  if (!moves.length || !spread) return null;
  const w = mean(train.map(([x, y]) => (x - mx) * (y - my))) / spread;
  const exact = [w, my - w * mx];
  const least = weight * mean(train.map(([x, y]) => (w * x + exact[1] - y) ** 2)) + ridge * w ** 2;

  // Above its least, the loss is weight·(spread·δw² + (δw·mx + δb)²), and both are linear in u.
  const [slope, level] = [reads[0], reads[0].map((read, k) => read * mx + reads[1][k])];
  const entry = (j, k) => 2 * weight * (spread * slope[j] * slope[k] + level[j] * level[k]);
  const angle = Math.atan2(2 * entry(0, 1), entry(0, 0) - entry(1, 1)) / 2;
  const eigenvectors = [
    [Math.cos(angle), Math.sin(angle)],
    [-Math.sin(angle), Math.cos(angle)],
  ];
  const turned = (vector) => eigenvectors.map((each) => dot(each, vector));
  const curvatures = eigenvectors.map(
    (each) => 2 * weight * (spread * dot(slope, each) ** 2 + dot(level, each) ** 2),
  );
  // The new optimum's u.
  const [dw, db] = exact.map((value, i) => value - line[i]);
  const [[a, b], [c, d]] = reads;
  const shift = [d * dw - b * db, a * db - c * dw].map((value) => value / (a * d - b * c));

  const renewed = (axis) => ({
    ...axis,
    optimum: axis.optimum + dot(axis.reads, shift),
    reads: turned(axis.reads),
    moves: turned(axis.moves),
    column: turned(axis.moves).map((move, k) => move * Math.sqrt(curvatures[k] / 2)),
  });
  const mapped = (named, change) =>
    Object.fromEntries(Object.entries(named).map(([key, each]) => [key, change(each)]));
  const start = turned(surface.bowl.start.map((offset, k) => offset - shift[k]));
  const table = { weight, ridge, reads: reads.map(turned), line: exact };
  return {
    fit: { ...fit, train, exact, band: null },
    surface: {
      ...surface,
      spaces: mapped(surface.spaces, (space) => mapped(space, renewed)),
      bowl: { ...surface.bowl, curvatures, start, table, goals: surface.bowl.goals.map(turned) },
    },
    least,
  };
}
