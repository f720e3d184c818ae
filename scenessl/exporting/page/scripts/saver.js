// Where a page of `scenessl review` keeps its changes: in the result file, each as soon as it is made.

import { announce, byId, data, offerDownload, say } from "scenessl/dom.js";
import { ask, causeOf, request } from "scenessl/server.js";

const CHANGED_ELSEWHERE = 409;
const RETRY_MILLISECONDS = 3000;

export class Saver {
  #revision = data.server.revision;
  // The latest result that the server has not confirmed.
  #unsaved = null;
  #sending = null;
  #failing = false;
  #outdated = false;

  constructor(download) {
    this.download = download;
    addEventListener("beforeunload", (event) => this.#unsaved && event.preventDefault());
    addEventListener("focus", () => this.#catchUp());
    for (const button of byId("exports").querySelectorAll("[data-url]")) {
      button.onclick = () => this.#export(button.dataset);
    }
  }

  // An export is made from the file, so it waits for the last change.
  async #export({ url, file }) {
    await this.#sending;
    if (this.#unsaved) return announce(`${file} was not made, because the last change is not saved.`);
    say(`Making ${file}…`);
    const level = byId("by-shot")?.checked ? "shots" : "scenes";
    try {
      const response = await request(`${url}?level=${level}`);
      offerDownload(await response.blob(), file);
    } catch (error) {
      announce(`${file} was not made: ${causeOf(error)}.`);
    }
  }

  keep(result) {
    this.#unsaved = result;
    this.#send();
  }

  refusesEdits() {
    if (this.#outdated) {
      announce("This result was changed in another tab or by a command, so your last change was not saved.", {
        Reload: () => this.#startAfresh(),
        "Download my version": this.download,
      });
    }
    return this.#outdated;
  }

  #startAfresh() {
    this.#unsaved = null;
    location.reload();
  }

  #send() {
    if (this.#unsaved) this.#sending ??= this.#sendLatest();
  }

  async #sendLatest() {
    try {
      while (this.#unsaved) {
        const result = this.#unsaved;
        if (!this.#failing) this.#show("Saving…");
        this.#revision = (await ask(data.server.result, "PUT", { revision: this.#revision, result })).revision;
        if (this.#unsaved === result) this.#unsaved = null;
      }
      if (this.#failing) byId("banner").replaceChildren();
      this.#failing = false;
      this.#show("Saved");
    } catch (error) {
      this.#fail(error);
    }
    this.#sending = null;
  }

  #fail(error) {
    if (error.status === CHANGED_ELSEWHERE) {
      this.#outdated = true;
      this.refusesEdits();
    } else {
      if (!this.#failing) announce(`Not saved: ${causeOf(error)}.`, { "Download my version": this.download });
      setTimeout(() => this.#send(), RETRY_MILLISECONDS);
    }
    this.#failing = true;
    this.#show("Not saved");
  }

  // A tab that is come back to shows what was saved elsewhere meanwhile, before anything is edited in it.
  async #catchUp() {
    const known = this.#revision;
    const latest = await ask(data.server.result).catch(() => null);
    if (latest && latest.revision !== known && known === this.#revision && !this.#unsaved) location.reload();
  }

  #show(text) {
    byId("status").textContent = text;
    byId("status").classList.toggle("warning", this.#failing);
  }
}
