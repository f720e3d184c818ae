// Keeping a card of the list in view.

import { byId } from "scenessl/dom.js";

const LEFT_ALONE_MILLISECONDS = 3000;
const list = byId("list");
let lastUsed = -Infinity;

for (const name of ["wheel", "pointermove", "pointerdown", "touchmove"]) {
  const noteUse = () => {
    lastUsed = performance.now();
  };
  list.addEventListener(name, noteUse, { passive: true });
}

export function reveal(card) {
  if (!card) return;
  const box = card.getBoundingClientRect();
  const view = list.getBoundingClientRect();
  if (box.top < view.top || box.bottom > view.bottom) card.scrollIntoView({ block: "center" });
}

// Playback does not scroll the list from under someone who is using it.
export function follow(card) {
  const typing = document.activeElement.matches("#list input");
  if (!typing && performance.now() - lastUsed > LEFT_ALONE_MILLISECONDS) reveal(card);
}
