// Images that load once they are in sight.
//
// The server may take a while to decode each, and a browser opens only six connections to it.
// So they are asked for a few at a time, and never hold up a save or the video.

import { element } from "scenessl/dom.js";

const MOST_AT_ONCE = 2;
const addresses = new WeakMap();
const waiting = new Set();
let loading = 0;

function loadWaiting() {
  for (const image of waiting) {
    if (loading === MOST_AT_ONCE) return;
    waiting.delete(image);
    inSight.unobserve(image);
    loading++;
    const finish = ({ type }) => {
      image.hidden = type === "error";
      loading--;
      loadWaiting();
    };
    Object.assign(image, { onload: finish, onerror: finish, src: addresses.get(image) });
  }
}

const inSight = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) waiting.add(target);
    else waiting.delete(target);
  }
  loadWaiting();
});

export function lazyImage(src) {
  if (!src) return "";
  if (src.startsWith("data:")) return element("img", { loading: "lazy", alt: "", src });
  const image = element("img", { alt: "" });
  addresses.set(image, src);
  inSight.observe(image);
  return image;
}
