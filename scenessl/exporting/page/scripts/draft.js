// Where a page with no server keeps its changes: in the browser.

import { announce, byId, data } from "scenessl/dom.js";

const FILM = `scenessl draft ${data.ids.film}`;
const KEY = `${FILM} ${data.ids.version}`;

export class Draft {
  #lost = false;
  #outdated = false;

  constructor() {
    addEventListener("beforeunload", (event) => this.#lost && event.preventDefault());
    addEventListener("storage", ({ key }) => {
      if (key !== KEY) return;
      this.#outdated = true;
      this.refusesEdits();
    });
  }

  refusesEdits() {
    if (this.#outdated) announce("This page has been edited in another tab.", { Reload: () => location.reload() });
    return this.#outdated;
  }

  // This page's draft, or else one that was made before the page was last written, which `isOfAnotherVersion`.
  restore() {
    try {
      const keys = Object.keys(localStorage).filter((key) => key.startsWith(FILM));
      if (!keys.length) return null;
      const key = keys.includes(KEY) ? KEY : keys[0];
      if (key === KEY) this.#show("Draft kept");
      const discard = () => localStorage.removeItem(key);
      return { ...JSON.parse(localStorage.getItem(key)), isOfAnotherVersion: key !== KEY, discard };
    } catch {
      return null; // the browser allows this page no storage
    }
  }

  keep(result, unchanged) {
    if (this.refusesEdits()) return;
    this.#lost = false;
    try {
      if (unchanged) localStorage.removeItem(KEY);
      else localStorage.setItem(KEY, JSON.stringify({ time: Date.now(), result }));
    } catch {
      this.#lost = !unchanged; // its storage is full or forbidden
    }
    if (this.#lost) this.#show("No draft can be kept: download before you leave");
    else this.#show(unchanged ? "" : "Draft kept");
  }

  #show(text) {
    byId("status").textContent = text;
    byId("status").classList.toggle("warning", this.#lost);
  }
}
