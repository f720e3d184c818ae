// The screen: it plays the video, or shows a still where there is none.

import { byId } from "scenessl/dom.js";

// Seeks go a little past a frame's start, since a time rounded down would show the frame before.
const NUDGE_SECONDS = 0.002;
// A stretch is stopped this long before its end, since a browser says only now and then where it is.
const BRAKING_SECONDS = 0.06;

class Player extends EventTarget {
  video = byId("video");
  ready = false;
  time = 0;
  #until = null;
  #playWhenReady = false;

  constructor() {
    super();
    this.video.addEventListener("play", () => this.#watch());
    this.video.addEventListener("timeupdate", () => this.#follow());
  }

  get playing() {
    return this.ready && !this.video.paused;
  }

  // To be called when the video element has been given a video, or has lost it.
  setReady(ready) {
    this.ready = ready;
    byId("screen").classList.toggle("ready", ready);
    if (ready) this.seek(this.time, { play: this.#playWhenReady, until: this.#until });
    else this.video.pause();
    this.dispatchEvent(new Event("ready"));
  }

  // With `until`, playing stops once on the last frame before that time.
  seek(time, { play = this.playing, until = null } = {}) {
    this.time = time;
    this.#until = until;
    this.#playWhenReady = play && !this.ready;
    if (this.ready) {
      if (!play) this.video.pause();
      this.video.currentTime = time + NUDGE_SECONDS;
      if (play) this.play();
    }
    this.dispatchEvent(new Event("moved"));
  }

  play() {
    // The promise is rejected whenever a pause or another video comes first, which is no fault.
    if (this.ready) this.video.play().catch(() => {});
  }

  showStill(url) {
    byId("still").hidden = !url;
    if (url) byId("still").src = url;
  }

  #watch() {
    this.#follow();
    if (this.playing) requestAnimationFrame(() => this.#watch());
  }

  #follow() {
    if (!this.ready || this.video.seeking) return;
    if (!this.playing && Math.abs(this.video.currentTime - this.time) < 2 * NUDGE_SECONDS) return;
    this.time = this.video.currentTime;
    if (this.playing && this.#until !== null && this.time >= this.#until - BRAKING_SECONDS) {
      this.seek(this.#until - 2 * NUDGE_SECONDS, { play: false });
    } else {
      this.dispatchEvent(new Event("moved"));
    }
  }
}

export const player = new Player();
