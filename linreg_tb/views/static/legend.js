// What compared runs are called, and how they are drawn. Neither depends on which of them is in front.

import { hue, line } from "./look.js";
import { rounded } from "./numbers.js";

export const OF_THE_MODEL = ["poly", "hidden", "activation", "loss", "l1", "l2", "delta", "intercept"];
const OF_DESCENT = "lr optimizer momentum batch_size scale schedule start variant seed".split(" ");
const MOST_SETTINGS = 3;
const DASHES = ["solid", "dash", "dashdot", "longdash"]; // dots are for the test rows
const PLAIN_RUNS = 8; // these many have colours enough

export function settingText(key, value) {
  if (Array.isArray(value)) return value.join(",") || "none";
  if (value === null || value === undefined) return key === "batch_size" ? "all" : "none";
  return typeof value === "number" ? String(rounded(value, 6)) : String(value); // as one would type it
}

const textOf = (track, keys) =>
  keys.map((key) => `${key}=${settingText(key, track.settings[key])}`).join(", ");
const kinds = (tracks, keys) => new Set(tracks.map((track) => textOf(track, keys))).size;

/** The settings that tell these runs apart. Another model gets its own rate, which is not worth saying. */
export function differing(tracks) {
  const swept = Object.keys(tracks[0].swept).filter((key) => kinds(tracks, [key]) > 1);
  if (swept.length && kinds(tracks, swept) === tracks.length) return swept;
  const keys = [];
  for (const key of OF_THE_MODEL) if (kinds(tracks, [...keys, key]) > kinds(tracks, keys)) keys.push(key);
  if (kinds(tracks, keys) === tracks.length) return keys;
  return [...keys, ...OF_DESCENT.filter((key) => kinds(tracks, [key]) > 1)];
}

/** What sets each run apart: a name of its own, and the settings that most do not share. */
function labelsOf(tracks) {
  const keys = differing(tracks);
  const names = new Set(tracks.map(({ name }) => name));
  const byName = names.size > 1 && !tracks.every(({ name, swept }) => name.includes("=") || keys[0] in swept);
  const isUsual = (track, key) =>
    2 * tracks.filter((other) => textOf(other, [key]) === textOf(track, [key])).length > tracks.length;
  const labels = tracks.map((track) => {
    const unusual = keys.filter((key, i) => !i || !isUsual(track, key));
    const shown = unusual.slice(0, byName ? MOST_SETTINGS - 1 : MOST_SETTINGS);
    return [byName && track.name, textOf(track, shown)].filter(Boolean).join(": ");
  });
  return labels.map((label, i) => {
    const turn = labels.slice(0, i + 1).filter((other) => other === label).length;
    const repeated = labels.indexOf(label) !== labels.lastIndexOf(label);
    return [label, repeated && `run ${turn}`].filter(Boolean).join(", ");
  });
}

/** The same tracks, oldest first, each with a `label` and a `look`. */
export function labelled(unordered) {
  const tracks = unordered.toSorted((a, b) => a.created - b.created || a.run.localeCompare(b.run));
  const labels = labelsOf(tracks);
  return tracks.map((track, index) => {
    // A run that later ones would cover is wider, and shows on both sides of them.
    const covers = tracks.slice(index + 1).filter((other) => coincide(track, other)).length;
    const below = tracks.slice(0, index).some((other) => coincide(track, other));
    const width = covers || below ? 6 + 3 * Math.min(covers, 3) : 2;
    const dash = tracks.length > PLAIN_RUNS && width === 2 ? DASHES[index % DASHES.length] : "solid";
    return { ...track, label: labels[index], look: line(hue(index, tracks.length), width, dash) };
  });
}

/** Whether two runs begin alike, by any measure that both have. */
function coincide(first, second) {
  return first.measures.some(({ key, train }) => {
    const other = second.measures.find((each) => each.key === key)?.train ?? [];
    const shared = train.slice(0, Math.min(other.length, 100));
    const isClose = (loss, i) =>
      Math.abs(loss - other[i]) <= 0.01 * Math.abs(loss) + 1e-9 * Math.abs(train[0]);
    return shared.length > 1 && shared.every(isClose);
  });
}
