// The controls of the prediction. Python does the predicting, with the theory that the diagnosis uses.

import { switchButton } from "./controls.js";
import { $, element } from "./dom.js";
import { rounded, short } from "./numbers.js";

export const NO_CHANGES = { lr: "", momentum: "", start: "" };

const MARKUP = `
  <label for="lr">Learning rate</label>
  <output id="lr-text"></output>
  <span id="lr-track"><input id="lr" type="range" step="0.01"><span id="limit"></span></span>
  <label for="momentum">Momentum</label>
  <output id="momentum-text"></output>
  <input id="momentum" type="range" min="0" max="0.99" step="0.01">
  <label for="start-x" title="Or click the loss surface">Start</label>
  <input id="start-x" type="number" step="any">
  <input id="start-y" type="number" step="any" aria-label="Start, second parameter">
  <button id="reset">Reset</button>
  <output id="outcome"></output>`;

export class WhatIf {
  constructor({ player, below }, { change, ask }) {
    this.button = switchButton("whatif", "What if…", change);
    this.button.hidden = !ask;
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
    this.button.ariaPressed = String(on);
    $("#whatif").hidden = !on;
    document.body.classList.toggle("predicting", on);
    if (on) showWhatIf(state);
  }
}

/** What the link asks for, or else what the run itself used. */
export function whatIfSettings({ view, axes, scene: { whatIf } }) {
  const [lr, momentum] = [parseFloat(view.lr), parseFloat(view.momentum)];
  const [x, y] = (view.start ?? "").split(",").map(parseFloat);
  const start = [x, axes.x === axes.y ? x : y];
  return {
    lr: lr > 0 && lr < Infinity ? lr : whatIf.lr,
    momentum: momentum >= 0 && momentum < 1 ? momentum : whatIf.momentum,
    start: start.every(Number.isFinite) ? start : [],
  };
}

function showWhatIf(state) {
  const { scene, forecast, axes } = state;
  const { lr, momentum } = whatIfSettings(state);
  const [own, limit] = [scene.whatIf.lr, forecast.plainLimit].map(Math.log10);
  // Momentum can double the limit, and the slider goes well past that.
  const [min, max] = [Math.min(own, limit - 3), Math.max(own, limit + 0.5)];
  Object.assign($("#lr"), { min, max, ariaValueText: short(lr) }).value = Math.log10(lr);
  $("#lr-text").value = short(lr);
  $("#momentum").value = $("#momentum-text").value = momentum;
  $("#limit").style.setProperty("--at", (Math.log10(forecast.limit) - min) / (max - min));
  $("#limit").textContent = `stable below ${short(forecast.limit)}`;
  $("#start-x").value = rounded(forecast.x[0], 4);
  Object.assign($("#start-y"), { value: rounded(forecast.y[0], 4), hidden: axes.x === axes.y });
  $("#outcome").value = `Prediction: full-batch descent ${forecast.outcome}.`;
}
