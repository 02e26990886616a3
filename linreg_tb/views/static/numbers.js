// The little of NumPy that the figures need, and numbers as text.

const THOUSANDS = new Intl.NumberFormat("en", { maximumSignificantDigits: 17 });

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
  return Math.max(0, steps.findLastIndex((each) => each <= step));
}

/** The page's one way to write a number. It keeps every whole digit, up to a million. */
export function short(value, digits = 3) {
  if (value === null) return "–";
  if (value < 0) return `−${short(-value, digits)}`;
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "NaN" : "∞";
  if (value >= 1e6 || (value > 0 && value < 1e-4)) {
    return rounded(value, digits).toExponential().replace("+", "").replace("-", "−");
  }
  if (value >= 10 ** digits) return whole(Math.round(value));
  return THOUSANDS.format(rounded(value, digits));
}

export const sigmoid = (score) => 1 / (1 + Math.exp(-score));
export const whole = (count) => THOUSANDS.format(count);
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
