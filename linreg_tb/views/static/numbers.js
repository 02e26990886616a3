// The little of NumPy that the figures need.

export const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
export const norm = (a) => Math.hypot(...a);
export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
export const rounded = (value, digits = 3) => Number(value.toPrecision(digits));

export function linspace(low, high, count) {
  return Array.from({ length: count }, (_, i) => low + ((high - low) * i) / (count - 1));
}

/** The least and the greatest of the finite values. */
export function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return low <= high ? [low, high] : [0, 0];
}

export function padded(range, share = 0.06) {
  const [low, high] = range;
  const margin = share * (high - low || Math.abs(high) || 1);
  return [low - margin, high + margin];
}

/** The place of the last logged step that is not after `step`. */
export function placeOf(steps, step) {
  return Math.max(
    0,
    steps.findLastIndex((each) => each <= step),
  );
}

export function short(value, digits = 3) {
  if (!Number.isFinite(value)) return value === null ? "–" : String(value).replace("Infinity", "∞");
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e6)) return rounded(value, digits).toExponential().replace("+", "");
  return rounded(value, digits).toLocaleString("en", { maximumSignificantDigits: digits });
}

export const sigmoid = (score) => 1 / (1 + Math.exp(-score));
export const whole = (count) => count.toLocaleString("en");
export const counted = (count, thing) => `${whole(count)} ${thing}${count === 1 ? "" : "s"}`;

/** A flat list as `count` lists of equal length. */
export function chunks(values, count) {
  const length = values.length / count;
  return Array.from({ length: count }, (_, i) => values.slice(i * length, (i + 1) * length));
}

/** The same function, which works again only when one of its arguments is another. */
export function remembering(compute) {
  let last = null;
  return (...given) => {
    const same = last?.given.length === given.length && given.every((each, i) => each === last.given[i]);
    if (!same) last = { given, value: compute(...given) };
    return last.value;
  };
}
