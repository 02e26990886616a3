// The Step slider, with play, pause and the keys.

import { $ } from "./dom.js";

// The first steps are the ones to follow by eye, so playing starts slowly. In milliseconds.
const pause = (frame) => Math.max(90, 450 - 30 * frame);

export class Player {
  constructor(onMove) {
    this.onMove = onMove;
    this.frames = [];
    $("#step").oninput = () => this.jump($("#step").valueAsNumber);
    $("#play").onclick = () => this.toggle();
    addEventListener("keydown", (event) => this.press(event));
  }

  load(frames) {
    this.frames = frames;
    $("#player").hidden = !frames.length;
    if (!frames.length) return this.stop();
    $("#step").max = frames.length - 1;
    // Room for the longest texts, or the slider would change its length under the pointer.
    const widest = (text) => `${0.85 * Math.max(...frames.map((frame) => text(frame).length)) + 1}ch`;
    $("#step-text").style.width = widest((frame) => this.position(frame));
    $("#scores").style.width = widest((frame) => frame.scores);
  }

  position({ step }) {
    return `${step.toLocaleString("en")} of ${this.frames.at(-1).step.toLocaleString("en")}`;
  }

  show(frame) {
    if (!this.frames.length) return;
    this.frame = $("#step").value = frame;
    $("#step").ariaValueText = $("#step-text").value = this.position(this.frames[frame]);
    $("#scores").value = this.frames[frame].scores;
  }

  jump(frame) {
    this.stop();
    this.onMove(this.frames[Math.min(Math.max(frame, 0), this.frames.length - 1)].step);
  }

  toggle() {
    if (this.timer) return this.stop();
    $("#play").textContent = "Pause";
    this.play(this.frame < this.frames.length - 1 ? this.frame + 1 : 0);
  }

  play(frame) {
    if (frame >= this.frames.length - 1) return this.jump(frame);
    this.onMove(this.frames[frame].step);
    this.timer = setTimeout(() => this.play(frame + 1), pause(frame));
  }

  stop() {
    clearTimeout(this.timer);
    this.timer = null;
    $("#play").textContent = "Play";
  }

  press(event) {
    const { key, target } = event;
    const taken = target.matches(key === " " ? "button, summary, select, [type=checkbox]" : "input, select");
    if (taken || event.altKey || event.ctrlKey || event.metaKey || !this.frames.length) return;
    const frame = { ArrowLeft: this.frame - 1, ArrowRight: this.frame + 1, Home: 0, End: Infinity }[key];
    if (key === " ") this.toggle();
    else if (frame !== undefined) this.jump(frame);
    else return;
    event.preventDefault();
  }
}
