// What every page uses: its data, and ways to make elements and to speak to the user.

export const byId = (id) => document.getElementById(id);
export const data = JSON.parse(byId("data").textContent);

// Children that are strings become text, never markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Writing the same text again would make the browser lay the page out again.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Moves only the nodes that are out of place, so that the others keep their focus and their layout.
export function setChildren(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) {
    if (!wanted.has(child)) child.remove();
  }
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

export function moveClass(name, node) {
  const holder = document.querySelector(`.${name}`);
  if (holder === node) return;
  holder?.classList.remove(name);
  node?.classList.add(name);
}

export function flash(node) {
  node?.animate({ background: ["#ffb45480", "#ffb45400"] }, 1400);
}

export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
export const colourOf = (number) => `hsl(${(205 + number * 67) % 360} 45% 64%)`;

const MESSAGE_MILLISECONDS = 5000;
let messageTimer;

// A message that passes.
export function say(text) {
  byId("message").textContent = text;
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => byId("message").replaceChildren(), MESSAGE_MILLISECONDS);
}

// A page is never told whether a download was allowed, so it cannot say that one was made.
export function offerDownload(blob, name) {
  element("a", { href: URL.createObjectURL(blob), download: name }).click();
  say(`Asked the browser to download ${name}. Look for it among your downloads.`);
}

// A message that stays until it is dismissed. `choices` maps the text of each button to its action.
export function announce(text, choices = {}) {
  const banner = byId("banner");
  const buttons = Object.entries({ ...choices, Dismiss: () => {} }).map(([label, action]) => {
    const onclick = () => {
      banner.replaceChildren();
      action();
    };
    return element("button", { onclick }, label);
  });
  banner.replaceChildren(element("span", {}, text), ...buttons);
}
