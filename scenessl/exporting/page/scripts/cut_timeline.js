// Scenes as bands over time, under a bar for each cut that is as tall as its score.

import { colourOf, dotted } from "scenessl/dom.js";
import { scenesOf, shotAt } from "scenessl/shots.js";
import { BAND_HEIGHT, INK, Timeline } from "scenessl/timeline.js";

const REACH_PIXELS = 5;

export class CutTimeline extends Timeline {
  hovered = null;

  // A press near a bar goes to that very cut.
  constructor(canvas, shots, label, seek) {
    const first = shots[0].from;
    const last = shots.at(-1).to;
    const narrowest = Math.min((4 * (last - first)) / shots.length, 10);
    const snap = (time, event) => seek(event.type === "pointerdown" ? (this.#cutAt(event)?.from ?? time) : time);
    super(canvas, { first, last, narrowest, label, seek: snap });
    this.show(shots);
    canvas.addEventListener("pointermove", (event) => this.#hover(event.buttons ? null : this.#cutAt(event)));
    canvas.addEventListener("pointerleave", () => this.#hover(null));
  }

  get floor() {
    return this.height - BAND_HEIGHT - 3;
  }

  show(shots) {
    this.shots = shots;
    this.scenes = scenesOf(shots);
    this.draw();
  }

  // The shot whose bar is under the pointer. In a crowd, boundaries and tall bars win.
  #cutAt({ offsetX, offsetY }) {
    if (offsetY > this.floor) return null;
    const first = Math.max(shotAt(this.shots, this.timeAt(offsetX - REACH_PIXELS)), 1);
    const last = shotAt(this.shots, this.timeAt(offsetX + REACH_PIXELS));
    const distance = (shot) => Math.abs(this.x(shot.from) - offsetX);
    const pull = (shot) => (shot.opens ? 2 : 0) + 3 * shot.score - distance(shot);
    const near = this.shots.slice(first, last + 1).filter((shot) => distance(shot) <= REACH_PIXELS);
    return near.sort((a, b) => pull(b) - pull(a))[0] ?? null;
  }

  #hover(shot) {
    if (shot === this.hovered) return;
    this.hovered = shot;
    this.draw();
  }

  paint() {
    this.scenes.forEach(({ start, end }, scene) => {
      const { from, title } = this.shots[start];
      const number = String(scene + 1);
      const titles = title ? [`${number}  ${title}`, number] : [number];
      this.band(colourOf(scene), from, this.shots[end - 1].to, this.floor + 3, titles);
    });
    const shown = this.shots.slice(Math.max(shotAt(this.shots, this.from), 1), shotAt(this.shots, this.to) + 1);
    const thickness = this.width / shown.length > 8 ? 3 : 1;
    for (const shot of shown.toSorted((a, b) => a.opens - b.opens)) {
      const height = Math.max(shot.score * (this.floor - 5), shot.opens ? 8 : 3);
      const left = this.x(shot.from) - thickness / 2;
      this.box(shot.opens ? INK.accent : INK.faint, left, this.floor - height, thickness, height);
    }
    if (this.hovered) this.#paintNote(this.hovered);
  }

  #paintNote(shot) {
    const x = this.x(shot.from);
    const kind = shot.opens ? "Scene boundary" : "Cut";
    const note = dotted(`${kind} at ${this.label(shot.from)}`, shot.score && `score ${shot.score.toFixed(2)}`);
    const width = this.pen.measureText(note).width + 12;
    const left = x + width + 8 > this.width ? x - width - 6 : x + 6;
    this.box(INK.focus, x - 1, 0, 2, this.floor);
    this.box("#2a303c", left, 2, width, 19);
    this.text("#fff", note, left + 6, 15);
  }
}
