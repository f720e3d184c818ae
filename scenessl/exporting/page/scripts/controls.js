// The keyboard and the buttons.

import { byId } from "scenessl/dom.js";

const PUNCTUATION = { Comma: [",", "<"], Period: [".", ">"] };

// On a keyboard that is set to another script, a key goes by the Latin sign that it also bears.
function keyOf({ key, code, shiftKey }) {
  if (/^\p{ASCII}+$/u.test(key)) return key.toLowerCase();
  return PUNCTUATION[code]?.[Number(shiftKey)] ?? code.replace(/^Key/, "").toLowerCase();
}

function nameOf(event) {
  const key = keyOf(event);
  if (!event.ctrlKey && !event.metaKey) return key;
  return event.shiftKey ? `ctrl+shift+${key}` : `ctrl+${key}`;
}

// Whether the element with the focus has its own use for a key.
function isTakenBy(focused, name) {
  if (document.querySelector("dialog[open]")) return true;
  if (focused.matches("input[type=text], input[type=search]")) return name !== "ctrl+s";
  if (focused.matches("select, input[type=range]")) return name === " " || name.startsWith("arrow");
  return name === " " && focused.matches("button:not(.picture), summary, input");
}

export function bindKeys(actions) {
  addEventListener("keydown", (event) => {
    const name = nameOf(event);
    if (event.altKey || !Object.hasOwn(actions, name) || isTakenBy(event.target, name)) return;
    event.preventDefault();
    actions[name]();
  });
}

// An edit moves the buttons or changes their meaning, so the second click of a double click would make another.
export const isRepeatedClick = (event) => event.detail > 1;

export function bindEdits(actions) {
  for (const [id, action] of Object.entries(actions)) {
    byId(id).addEventListener("click", (event) => isRepeatedClick(event) || action());
  }
}

// Enter keeps what was typed and Escape drops it. Either way the keys then work the page again.
export function bindTextField(input, keep) {
  input.dir = "auto";
  let before = input.value;
  input.addEventListener("focus", () => {
    before = input.value;
  });
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") input.value = before;
    if (event.key === "Escape" || event.key === "Enter") input.blur();
  });
  input.addEventListener("blur", () => input.value !== before && keep(input.value.trim()));
}

// A name that is being typed is kept before the page asks whether anything is unsaved.
addEventListener("beforeunload", () => document.activeElement.blur());

addEventListener("click", (event) => {
  // A button that was pressed with the mouse gives up the focus, so that Space plays and does not press it again.
  if (event.detail > 0) event.target.closest("button:not(.picture), summary, label.toggle input")?.blur();
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    const staysOpen = menu.contains(event.target) && event.target.closest("summary, .toggle");
    if (!staysOpen) menu.open = false;
  }
});
