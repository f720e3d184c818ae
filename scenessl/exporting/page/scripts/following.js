// Keeping a card of the list in view.

import { byId } from "scenessl/dom.js";

const LEFT_ALONE_MILLISECONDS = 3000;
const list = byId("list");
let lastUsed = -Infinity;
let revealed = null;

for (const name of ["wheel", "pointermove", "pointerdown", "touchmove"]) {
  const noteUse = () => {
    lastUsed = performance.now();
  };
  list.addEventListener(name, noteUse, { passive: true });
}

function scrollTo(card) {
  const box = card.getBoundingClientRect();
  const view = list.getBoundingClientRect();
  if (box.top < view.top || box.bottom > view.bottom) card.scrollIntoView({ block: "center" });
}

// What lies around a distant card gets its true height only once it is in sight, so the card is looked for again then.
export function reveal(card) {
  revealed = card;
  if (!card) return;
  scrollTo(card);
  requestAnimationFrame(() => requestAnimationFrame(() => card === revealed && card.isConnected && scrollTo(card)));
}

// Playback does not scroll the list from under someone who is using it.
export function follow(card) {
  const typing = document.activeElement.matches("#list input");
  if (!typing && performance.now() - lastUsed > LEFT_ALONE_MILLISECONDS) reveal(card);
}
