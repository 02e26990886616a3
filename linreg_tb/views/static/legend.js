// What compared runs are called, and how they are drawn. Neither depends on which of them is in front.

import { hue, line } from "./look.js";
import { short } from "./numbers.js";

export const OF_THE_MODEL = ["poly", "hidden", "activation", "loss", "l1", "l2", "delta", "intercept"];
const OF_DESCENT = [
  "lr",
  "optimizer",
  "momentum",
  "batch_size",
  "scale",
  "schedule",
  "start",
  "variant",
  "seed",
];
const MOST_SETTINGS = 3;
const DASHES = ["solid", "dash", "dashdot", "longdash"]; // dots are for the test rows
const PLAIN_RUNS = 8; // these many have colours enough

export function settingText(key, value) {
  if (Array.isArray(value)) return value.join(",") || "none";
  if (value === null || value === undefined) return key === "batch_size" ? "all" : "none";
  return typeof value === "number" ? short(value, 6).replaceAll(",", "") : String(value);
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
  const more = OF_DESCENT.filter((key) => kinds(tracks, [...keys, key]) > kinds(tracks, keys));
  return [...keys, ...more].slice(0, MOST_SETTINGS);
}

/** The same tracks, oldest first, each with a `label` and a `look`. */
export function labelled(unordered) {
  const tracks = unordered.toSorted((a, b) => a.created - b.created || a.run.localeCompare(b.run));
  const keys = differing(tracks);
  return tracks.map((track, index) => {
    const same = tracks.filter((other) => textOf(other, keys) === textOf(track, keys));
    const namesakes = same.filter(({ name }) => name === track.name);
    const name = namesakes.length < same.length && track.name;
    const turn = namesakes.length > 1 && `run ${namesakes.indexOf(track) + 1}`;
    // A run that later ones would cover is wider, and shows on both sides of them.
    const covers = tracks.slice(index + 1).filter((other) => coincide(track, other)).length;
    const below = tracks.slice(0, index).some((other) => coincide(track, other));
    const width = covers || below ? 7 + 4 * Math.min(covers, 3) : 2;
    const dash = tracks.length > PLAIN_RUNS && width === 2 ? DASHES[index % DASHES.length] : "solid";
    const label = [textOf(track, keys), name, turn].filter(Boolean).join(", ");
    return { ...track, label, look: line(hue(index, tracks.length), width, dash) };
  });
}

function coincide(first, second) {
  const [a, b] = [first, second].map(({ measures }) => measures[0].train);
  const shared = a.slice(0, Math.min(b.length, 100));
  return (
    shared.length > 1 &&
    shared.every((loss, i) => Math.abs(loss - b[i]) <= 0.01 * Math.abs(loss) + 1e-9 * Math.abs(a[0]))
  );
}
