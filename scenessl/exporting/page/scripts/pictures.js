// Pictures of stretches of the video: those that the page holds, and others from the server or the video itself.

import { data, element } from "scenessl/dom.js";
import { lazyImage } from "scenessl/images.js";
import { player } from "scenessl/player.js";
import { lastAtMost } from "scenessl/time.js";

const LINES = 108;
const COMPARED = { pictures: 5, width: 16, height: 9, leastCorrelation: 0.6, leastContrast: 4 };

// Each has a `url`, and the moment `at` which it was taken. They are in order.
const held = data.pictures ?? [];
const insideBars = data.result?.source.picture;
if (insideBars) document.body.style.setProperty("--aspect", insideBars[2] / insideBars[3]);

export function pictureUrl(from, to) {
  const middle = (from + to) / 2;
  const before = lastAtMost(held, middle, ({ at }) => at);
  const inside = held.slice(before, before + 2).filter(({ at }) => from <= at && at < to);
  inside.sort((a, b) => Math.abs(a.at - middle) - Math.abs(b.at - middle));
  if (inside.length) return inside[0].url;
  return data.server?.picture ? `${data.server.picture}?at=${middle}` : null;
}

// Draws frames with a second video element, so that the player stays where it is.
class Grabber {
  constructor(url) {
    this.url = url;
    this.video = element("video", { muted: true, preload: "auto", src: url });
    this.queue = this.#until("loadeddata");
  }

  #until(name) {
    return new Promise((resolve) => {
      for (const ending of [name, "error"]) this.video.addEventListener(ending, resolve, { once: true });
    });
  }

  draw(seconds, canvas) {
    this.queue = this.queue.then(async () => {
      if (this.video.error) return;
      this.video.currentTime = seconds;
      await this.#until("seeked");
      const scale = this.video.videoHeight / data.result.display_size[1];
      const inside = insideBars.map((length) => length * scale);
      canvas.getContext("2d").drawImage(this.video, ...inside, 0, 0, canvas.width, canvas.height);
    });
    return this.queue;
  }
}

let grabber = null;
const awaited = new Map();
const inView = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting || !player.ready || !awaited.has(target)) continue;
    if (grabber?.url !== player.video.src) grabber = new Grabber(player.video.src);
    grabber.draw(awaited.get(target), target);
    awaited.delete(target);
    inView.unobserve(target);
  }
});
player.addEventListener("ready", () => {
  inView.disconnect();
  for (const canvas of awaited.keys()) inView.observe(canvas);
});

export function pictureOf(from, to) {
  const src = pictureUrl(from, to);
  if (src) return lazyImage(src);
  if (!insideBars || data.server) return "";
  const canvas = element("canvas", { width: (LINES * insideBars[2]) / insideBars[3], height: LINES });
  awaited.set(canvas, (from + to) / 2);
  inView.observe(canvas);
  return canvas;
}

// A tiny picture's green values less their mean, or null if it is too flat to tell anything by.
function pattern(picture) {
  const { width, height } = COMPARED;
  const pen = element("canvas", { width, height }).getContext("2d");
  pen.imageSmoothingQuality = "high";
  pen.drawImage(picture, 0, 0, width, height);
  const green = [...pen.getImageData(0, 0, width, height).data.filter((_, place) => place % 4 === 1)];
  const mean = green.reduce((sum, value) => sum + value) / green.length;
  const centred = green.map((value) => value - mean);
  return Math.hypot(...centred) / Math.sqrt(green.length) < COMPARED.leastContrast ? null : centred;
}

function correlation(first, second) {
  const product = first.reduce((sum, value, place) => sum + value * second[place], 0);
  return product / (Math.hypot(...first) * Math.hypot(...second));
}

// Whether a video that the user chose shows the page's pictures at their moments; null if they cannot tell.
export async function looksLike(url) {
  if (!insideBars) return null;
  const chosen = new Grabber(url);
  const step = Math.ceil(held.length / COMPARED.pictures);
  const matches = [];
  for (const picture of held.filter((_, place) => place % step === Math.floor(step / 2))) {
    const image = element("img", { src: picture.url });
    await image.decode();
    const expected = pattern(image);
    if (!expected) continue;
    const frame = element("canvas", { width: image.width, height: image.height });
    await chosen.draw(picture.at, frame);
    const found = pattern(frame);
    matches.push(found !== null && correlation(expected, found) > COMPARED.leastCorrelation);
  }
  return matches.length ? 2 * matches.filter(Boolean).length >= matches.length : null;
}
