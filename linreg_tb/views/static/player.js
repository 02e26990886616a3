// The Step slider, with play, pause and the keys. A clicker sends PageUp and PageDown.

import { $, isIn } from "./dom.js";
import { whole } from "./numbers.js";

// The first steps are the ones to follow by eye, so playing starts slowly. In milliseconds.
const pause = (frame) => Math.max(90, 450 - 30 * frame);

export class Player {
  constructor(onMove) {
    this.onMove = onMove;
    this.frames = [];
    $("#step").oninput = () => this.jump($("#step").valueAsNumber);
    $("#play").onclick = () => this.toggle();
  }

  /** `growing` is for a run that is still training. */
  load(frames, growing) {
    this.growing = growing;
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
    return `${whole(step)} of ${whole(this.frames.at(-1).step)}`;
  }

  show(frame) {
    if (!this.frames.length) return;
    this.frame = $("#step").value = frame;
    $("#step").ariaValueText = $("#step-text").value = this.position(this.frames[frame]);
    $("#scores").value = this.frames[frame].scores;
  }

  /** At the end of a growing run no step is named, so the page keeps up with it. */
  jump(frame) {
    this.stop();
    const last = this.frames.length - 1;
    this.frame = Math.min(Math.max(frame, 0), last); // at once: the next key may come before it is drawn
    this.onMove(this.growing && frame >= last ? "" : this.frames[this.frame].step);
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
    if (isTaken(event) || !this.frames.length) return;
    const [back, on] = [this.frame - 1, this.frame + 1];
    const frame = { ArrowLeft: back, PageUp: back, ArrowRight: on, PageDown: on, Home: 0, End: Infinity };
    if (event.key === " ") this.toggle();
    else if (event.key in frame) this.jump(frame[event.key]);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }
}

/** Whether a key belongs to the browser, or to the control that has the focus. A list keeps only ↑ and ↓. */
export function isTaken(event) {
  if (event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey) return true;
  if (event.key === " ") return isIn(event, "button, summary, select, [type=checkbox]");
  return !event.key.startsWith("Page") && isIn(event, "input:not([type=checkbox], #step), textarea");
}
