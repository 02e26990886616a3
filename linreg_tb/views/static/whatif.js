// The controls of the prediction, and what it says.

import { switchButton } from "./controls.js";
import { $, element } from "./dom.js";
import { counted, extent, rounded, short } from "./numbers.js";

export const NO_CHANGES = { lr: "", momentum: "", start: "", moved: "" };

const MARKUP = `
  <span class="row">
    <label for="lr">Learning rate</label>
    <output id="lr-text"></output>
    <span id="lr-track"><input id="lr" type="range" step="0.01"><span id="limit"></span></span>
  </span>
  <span class="row">
    <label for="momentum">Momentum</label>
    <output id="momentum-text"></output>
    <input id="momentum" type="range" min="0" max="0.99" step="0.01">
  </span>
  <span class="row">
    <label for="start-x" title="Or click the loss surface">Start</label>
    <input id="start-x" type="number" step="any">
    <input id="start-y" type="number" step="any" aria-label="Start, second parameter">
    <button id="reset">Reset</button>
  </span>
  <output id="outcome"></output>`;

export class WhatIf {
  constructor({ player, below }, { change }) {
    this.button = switchButton("whatif", "What if…", change);
    player.append(this.button);
    below.append(element("div", { id: "whatif", className: "row", innerHTML: MARKUP, hidden: true }));
    $("#lr").oninput = () => change({ lr: rounded(10 ** $("#lr").valueAsNumber) });
    $("#momentum").oninput = () => change({ momentum: $("#momentum").value });
    const typed = () => change({ start: `${$("#start-x").value},${$("#start-y").value}` });
    $("#start-x").onchange = $("#start-y").onchange = typed;
    $("#reset").onclick = () => change(NO_CHANGES);
  }

  show(state) {
    const on = Boolean(state.forecast);
    Object.assign(this.button, { ariaPressed: String(on), hidden: !state.scene.surface?.bowl });
    $("#whatif").hidden = !on;
    document.body.classList.toggle("predicting", on);
    if (on) showWhatIf(state);
  }
}

/** What the link asks for, or else what the run itself used. */
export function whatIfSettings({ view, axes, surface }) {
  const [lr, momentum] = [parseFloat(view.lr), parseFloat(view.momentum)];
  const [x, y] = (view.start ?? "").split(",").map(parseFloat);
  const start = [x, axes.x === axes.y ? x : y];
  return {
    lr: lr > 0 && lr < Infinity ? lr : surface.bowl.own.lr,
    momentum: momentum >= 0 && momentum < 1 ? momentum : surface.bowl.own.momentum,
    start: start.every(Number.isFinite) ? start : [],
  };
}

function showWhatIf({ surface, forecast, axes, moved }) {
  const { lr, momentum } = forecast;
  const { own } = surface.bowl;
  // The run's limit holds for its own batches, but only at its own momentum and on its own points.
  const ownLimit = momentum === own.momentum && !moved ? own.limit : null;
  const limit = ownLimit ?? forecast.limit;
  // Momentum can double the limit, and the slider goes well past that.
  const reach = [own.lr, own.limit ?? own.lr, forecast.plainLimit / 1000, forecast.plainLimit * 3];
  const [min, max] = extent(reach.map(Math.log10));
  Object.assign($("#lr"), { min, max, ariaValueText: short(lr) }).value = Math.log10(lr);
  $("#lr-text").value = short(lr);
  $("#momentum").value = $("#momentum-text").value = momentum;
  const at = (Math.log10(limit) - min) / (max - min);
  $("#limit").style.setProperty("--at", at);
  $("#limit").className = at < 0.5 ? "early" : "";
  $("#limit").textContent = `${own.unlike && !ownLimit ? "plain descent: " : ""}stable below ${short(limit)}`;
  $("#start-x").value = rounded(forecast.x[0], 4);
  Object.assign($("#start-y"), { value: rounded(forecast.y[0], 4), hidden: axes.x === axes.y });
  const risky = ownLimit && lr > ownLimit && lr < forecast.limit ? ", which are not stable at this rate" : "";
  const unlike = own.unlike ? ` That is not this run: it used ${own.unlike}${risky}.` : "";
  $("#outcome").value = `Prediction: full-batch descent ${outcome(forecast)}.${unlike}`;
}

function outcome({ lr, limit, needed }) {
  if (lr >= limit) return lr > limit ? "diverges" : "never settles";
  return needed
    ? `converges, to 0.01%, in about ${counted(rounded(needed, 2), "step")}`
    : "is too slow ever to converge";
}
