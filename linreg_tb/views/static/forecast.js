// Full-batch descent on a quadratic loss, worked out and not run. views/scene/bowl.py describes its inputs.

import { dot, linspace } from "./numbers.js";

const SHORTEST = 100; // steps, as a run that diverged at once leaves none to go by
const LONGEST = 1e9;
const LOST = 1e4; // times the first loss: wider swings would cover the surface
const EVERY_STEP = 300;
const HORIZONS = [...new Set(linspace(0, 18, 400).map((power) => Math.floor(10 ** power)))];

/** `start` is a place on the two `axes`, or [] for the run's own. */
export function forecastOf({ scene, surface, least, axes: chosen }, { lr, momentum, start }) {
  const { curvatures, own, table } = surface.bowl;
  const axes = [chosen.x, chosen.y].map((tag) => surface.spaces[chosen.units][tag]);
  const from = start.length ? start : axes.map(({ path }) => path[0]);
  const shifts = [...new Set(axes)].map(({ path, moves }, i) =>
    moves.map((move) => move * (from[i] - path[0])),
  );
  const origin = surface.bowl.start.map((offset, k) => shifts.reduce((sum, shift) => sum + shift[k], offset));
  const after = (steps) =>
    origin.map((offset, k) => offset * shrinking(lr * own.gain * curvatures[k], momentum, steps));

  const plainLimit = 2 / (own.gain * Math.max(...curvatures));
  const limit = plainLimit * (1 + momentum);
  const needed = lr < limit ? stepsToConverge(after, surface.bowl.goals) : null;
  const { steps: logged } = scene.track;
  // A run that diverged stopped long before a better rate would be done.
  const enough =
    scene.verdict === "diverged" && needed ? Math.min(10 ** Math.ceil(Math.log10(needed)), LONGEST) : 0;
  const steps = spacedOut(Math.max(logged.at(-1) - logged[0], SHORTEST, enough));
  const offsets = steps.map(after);
  const excess = offsets.map((u) => u.reduce((sum, offset, k) => sum + (curvatures[k] * offset ** 2) / 2, 0));
  const inSight = (point) => excess[point] <= LOST * excess[0];
  const [x, y] = axes.map(({ reads }, i) => {
    const atOptimum = from[i] - dot(reads, origin);
    return offsets.map((u, point) => (inSight(point) ? atOptimum + dot(reads, u) : NaN));
  });
  return {
    name: own.unlike ? "plain descent" : "prediction",
    steps: steps.map((step) => logged[0] + step),
    x,
    y,
    loss: excess.map((above) => least + above),
    lines: table && offsets.map((u) => table.reads.map((reads, i) => table.line[i] + dot(reads, u))),
    lr,
    momentum,
    limit,
    plainLimit,
    needed,
  };
}

/** What is left of an offset after so many steps from rest, where `stride` is the rate times the curvature.
 * A step multiplies (offset, velocity) by one 2×2 matrix. Repeated squaring raises it to any power. */
function shrinking(stride, momentum, steps) {
  let [a, b, c, d] = [1 - stride, -momentum, stride, momentum];
  let [offset, velocity] = [1, 0];
  for (let left = steps; left; left = Math.floor(left / 2)) {
    if (left % 2) [offset, velocity] = [a * offset + b * velocity, c * offset + d * velocity];
    [a, b, c, d] = [a * a + b * c, b * (a + d), c * (a + d), d * d + b * c];
  }
  return offset;
}

/** Until every parameter stays within the tolerance of the verdict "converged". Null if that is never. */
function stepsToConverge(after, goals) {
  const isAway = (steps) => {
    const offsets = after(steps);
    return goals.some((goal) => !(Math.abs(dot(goal, offsets)) <= 1));
  };
  return HORIZONS[HORIZONS.findLastIndex(isAway) + 1] ?? null;
}

/** Every early step, then pairs of neighbours at ever wider gaps, so that a zigzag still shows. */
function spacedOut(total) {
  const early = Array.from({ length: Math.min(total, EVERY_STEP) + 1 }, (_, step) => step);
  if (total <= EVERY_STEP) return early;
  const later = linspace(Math.log(EVERY_STEP), Math.log(total), 120).map((power) =>
    Math.round(Math.exp(power)),
  );
  return [...new Set([...early, ...later.flatMap((step) => [step - 1, step])])];
}
