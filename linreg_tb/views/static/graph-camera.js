// Zoom and pan: the wheel, a drag or a pinch moves one picture inside its frame.

import { pointIn } from "./dom.js";

const LARGEST_FIT = 1.5;
const CLOSEST = 4;
const LEGIBLE = 0.8;
const SLOP = 4; // a pointer that moves less than this has clicked

export class Camera {
  constructor(frame) {
    this.frame = frame;
    this.pointers = new Map();
    frame.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    frame.addEventListener("pointerdown", (event) => {
      this.pointers.set(event.pointerId, pointIn(frame, event));
      this.dragged = false;
    });
    frame.addEventListener("pointermove", (event) => this.move(event));
    for (const end of ["pointerup", "pointercancel", "pointerleave"]) {
      frame.addEventListener(end, (event) => this.pointers.delete(event.pointerId));
    }
  }

  watch(picture, size) {
    this.picture = picture;
    this.size = size;
    this.isMoved = false;
  }

  get room() {
    return [this.frame.clientWidth, this.frame.clientHeight];
  }

  fitting(size) {
    return Math.min(LARGEST_FIT, ...this.room.map((each, axis) => each / size[axis]));
  }

  fit() {
    this.isMoved = false;
    this.refit();
  }

  /** After a change of size: a view that the reader chose stays. */
  refit() {
    if (this.isMoved) this.place(this.scale, this.corner);
    else this.place(this.fitting(this.size), [0, 0]);
  }

  zoom(factor, about = this.room.map((each) => each / 2)) {
    const least = this.fitting(this.size);
    const scale = Math.max(least, Math.min(CLOSEST, this.scale * factor));
    this.isMoved = scale > least;
    const corner = about.map((each, axis) => each - ((each - this.corner[axis]) * scale) / this.scale);
    this.place(scale, corner);
  }

  /** Bring a part of the picture to the middle, large enough to read. */
  reveal(part) {
    const [whole, box] = [this.picture, part].map((each) => each.getBoundingClientRect());
    const middle = [box.x + box.width / 2 - whole.x, box.y + box.height / 2 - whole.y];
    const scale = Math.max(this.scale, LEGIBLE);
    const stretch = (scale * this.size[0]) / whole.width;
    this.isMoved = true;
    this.place(
      scale,
      middle.map((each, axis) => this.room[axis] / 2 - each * stretch),
    );
  }

  /** A picture that fits is centred, and one that does not always covers the frame. */
  place(scale, corner) {
    this.scale = scale;
    this.corner = corner.map((each, axis) => {
      const spare = this.room[axis] - scale * this.size[axis];
      return spare >= 0 ? spare / 2 : Math.max(spare, Math.min(0, each));
    });
    this.picture.style.transform = `translate(${this.corner[0]}px, ${this.corner[1]}px) scale(${scale})`;
  }

  wheel(event) {
    if (event.deltaY > 0 && !this.isMoved) return; // nothing is left to zoom out to, so the page may scroll
    event.preventDefault();
    this.zoom(Math.exp(-Math.max(-100, Math.min(100, event.deltaY)) / 400), pointIn(this.frame, event));
  }

  move(event) {
    const [from, to] = [this.pointers.get(event.pointerId), pointIn(this.frame, event)];
    if (!from || (!this.dragged && distance(from, to) < SLOP)) return;
    this.dragged = true;
    this.frame.setPointerCapture(event.pointerId);
    const other = [...this.pointers.values()].find((each) => each !== from);
    if (other) this.zoom(distance(to, other) / distance(from, other), other);
    else
      this.place(
        this.scale,
        this.corner.map((each, axis) => each + to[axis] - from[axis]),
      );
    this.pointers.set(event.pointerId, to);
  }
}

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
