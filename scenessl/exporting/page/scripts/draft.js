// Where a page with no server keeps its changes: in the browser.

import { announce, byId, data } from "scenessl/dom.js";

const KEY = `scenessl draft ${data.id}`;

export class Draft {
  #lost = false;

  constructor() {
    addEventListener("beforeunload", (event) => this.#lost && event.preventDefault());
    addEventListener("storage", ({ key }) => {
      if (key === KEY) announce("This page has been edited in another tab.", { Reload: () => location.reload() });
    });
  }

  restore() {
    try {
      const draft = JSON.parse(localStorage.getItem(KEY));
      if (draft) this.#show("Draft kept");
      return draft;
    } catch {
      return null; // the browser allows this page no storage
    }
  }

  keep(result, unchanged) {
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
