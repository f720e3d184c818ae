// Playing a video that the browser cannot decode, from short pieces that the server converts as they are needed.

import { say } from "scenessl/dom.js";
import { player } from "scenessl/player.js";
import { ask, causeOf, request } from "scenessl/server.js";

const PIECES_AHEAD = 4;
const KEPT_SECONDS = 20;
// A removal goes on to the next keyframe, so one that overshot by a rounding would take the next piece too.
const ROUNDING_SECONDS = 0.0001;
const RETRY_MILLISECONDS = 2000;
const { video } = player;

const event = (target, name) => new Promise((resolve) => target.addEventListener(name, resolve, { once: true }));
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

class Feeder {
  // Those that are in the buffer.
  pieces = new Set();
  download = null;
  wake = () => {};

  constructor(url, source, plan) {
    Object.assign(this, { url, source, plan });
    source.duration = plan.duration;
    this.buffer = source.addSourceBuffer(plan.type);
    this.count = Math.ceil(plan.duration / plan.piece_seconds);
  }

  get attached() {
    return this.source.readyState !== "closed";
  }

  nextPiece() {
    const time = player.ready ? video.currentTime : player.time;
    const first = Math.min(Math.floor(time / this.plan.piece_seconds), this.count - 1);
    for (let piece = first; piece < Math.min(first + PIECES_AHEAD, this.count); piece++) {
      if (!this.pieces.has(piece)) return piece;
    }
    return null;
  }

  // A browser whose buffer is full drops what it likes, so pieces far from the playhead are dropped first.
  async dropDistant(piece) {
    const length = this.plan.piece_seconds;
    for (const held of this.pieces) {
      if (Math.abs(held - piece) * length <= KEPT_SECONDS) continue;
      this.pieces.delete(held);
      this.buffer.remove(Math.max(held * length - ROUNDING_SECONDS, 0), (held + 1) * length - ROUNDING_SECONDS);
      await event(this.buffer, "updateend");
    }
  }

  async append(piece) {
    this.download = { piece, controller: new AbortController() };
    const response = await request(`${this.url}/${piece}`, { signal: this.download.controller.signal });
    const bytes = await response.arrayBuffer();
    if (!this.attached) return;
    await this.dropDistant(piece);
    this.buffer.appendBuffer(bytes);
    await event(this.buffer, "updateend");
    this.pieces.add(piece);
  }

  playheadMoved() {
    if (this.download && this.download.piece !== this.nextPiece()) this.download.controller.abort();
    this.wake();
  }

  async run() {
    const listening = new AbortController();
    for (const name of ["seeking", "timeupdate", "emptied"]) {
      video.addEventListener(name, () => this.playheadMoved(), { signal: listening.signal });
    }
    while (this.attached) {
      const piece = this.nextPiece();
      if (piece === null) await this.rest();
      else await this.append(piece).catch((error) => this.failed(error));
    }
    listening.abort();
  }

  rest() {
    // A browser plays the last frames only once it is told that no more will come.
    const nearEnd = video.currentTime >= (this.count - PIECES_AHEAD) * this.plan.piece_seconds;
    if (nearEnd && this.source.readyState === "open") this.source.endOfStream();
    return new Promise((resolve) => {
      this.wake = resolve;
    });
  }

  async failed(error) {
    if (error.name === "AbortError" || !this.attached) return;
    say(`The video cannot be played: ${causeOf(error)}`);
    await pause(RETRY_MILLISECONDS);
  }
}

// An address for the video element.
export function proxyUrl(url) {
  const source = new MediaSource();
  event(source, "sourceopen").then(async () => {
    try {
      new Feeder(url, source, await ask(url)).run();
    } catch (error) {
      say(
        `The video cannot be played: ${error.name === "NotSupportedError" ? "this browser lacks H.264" : causeOf(error)}`,
      );
      if (source.readyState === "open") source.endOfStream("decode");
    }
  });
  return URL.createObjectURL(source);
}
