// Editing one result: undo and redo, keeping every change, and opening and downloading corrected files.

import { announce, byId, data, offerDownload, say } from "scenessl/dom.js";
import { Draft } from "scenessl/draft.js";
import { notedPath } from "scenessl/finding.js";
import { Saver } from "scenessl/saver.js";

const { result } = data;
const dateOf = ({ time }) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

// `model.read` turns a result into a state, which is never changed in place, and `model.write` gives its fields back.
// `show(state, change)` draws a state; a change has the `name` of an edit and the moment `at` which it was made.
export class Session {
  #done = [];
  #undone = [];

  constructor(model, show) {
    this.model = model;
    this.show = show;
    this.original = model.read(result);
    this.state = this.original;
    this.keeper = data.server ? new Saver(() => this.download()) : new Draft();
    byId("reviewed").checked = Boolean(result.reviewed);
    byId("reviewed").onchange = () => this.#keep();
    byId("undo").onclick = () => this.undo();
    byId("redo").onclick = () => this.redo();
    byId("save").onclick = () => this.download();
    byId("help").onclick = () => byId("guide").showModal();
    byId("open").onchange = ({ target }) => {
      if (target.files.length) this.#open(target.files[0]);
      target.value = "";
    };
  }

  get keys() {
    return {
      "ctrl+z": () => this.undo(),
      "ctrl+shift+z": () => this.redo(),
      "ctrl+y": () => this.redo(),
      "ctrl+s": () => {
        document.activeElement.blur(); // which keeps a title that is being typed
        if (data.server) say("Every change is saved as it is made.");
        else this.download();
      },
      "?": () => byId("guide").showModal(),
    };
  }

  start() {
    const draft = this.keeper.restore?.();
    if (draft?.isOfAnotherVersion) this.#offer(draft);
    else if (draft) this.#resume(draft);
    this.#draw();
  }

  #resume(draft) {
    byId("reviewed").checked = draft.result.reviewed;
    if (draft.result.corrected) this.#record(this.model.read(draft.result), { name: "Restore the draft" });
    const original = () => this.edit(this.original, { name: "Go back to the original" });
    announce(`This is your draft of ${dateOf(draft)}, which this browser kept.`, {
      "Go back to the original": original,
    });
  }

  #offer(draft) {
    announce(`This page was made again after your draft of ${dateOf(draft)}, which this browser still has.`, {
      "Download the draft": () => this.download(draft.result),
      "Discard it": draft.discard,
    });
  }

  edit(state, change) {
    if (this.keeper.refusesEdits()) return this.#draw();
    this.#record(state, change);
    this.#draw(change);
    this.#keep();
  }

  undo() {
    this.#travel(this.#done, this.#undone, "Undone");
  }

  redo() {
    this.#travel(this.#undone, this.#done, "Redone");
  }

  #record(state, change) {
    this.#done.push({ state: this.state, change });
    this.#undone = [];
    this.state = state;
  }

  #travel(from, to, word) {
    if (!from.length || this.keeper.refusesEdits()) return;
    const { state, change } = from.pop();
    to.push({ state: this.state, change });
    this.state = state;
    this.#draw({ ...change, revisited: true });
    this.#keep();
    say(`${word}: ${change.name}`);
  }

  #draw(change = null) {
    byId("undo").disabled = !this.#done.length;
    byId("redo").disabled = !this.#undone.length;
    this.show(this.state, change);
  }

  #result() {
    const reviewed = byId("reviewed").checked;
    if (this.state === this.original) return { ...result, reviewed };
    return { ...result, ...this.model.write(this.state), corrected: true, reviewed };
  }

  #keep() {
    const unchanged = this.state === this.original && byId("reviewed").checked === Boolean(result.reviewed);
    this.keeper.keep(this.#result(), unchanged);
  }

  download(edited = this.#result()) {
    const source = { ...edited.source, path: notedPath ?? edited.source.path };
    const text = JSON.stringify({ ...edited, corrected: true, source }, null, 1);
    const name = `${data.name.replace(/\.corrected$/, "")}.corrected.json`;
    offerDownload(new Blob([text], { type: "application/json" }), name);
  }

  async #open(file) {
    let opened;
    let state;
    try {
      opened = JSON.parse(await file.text());
      if (opened.source.signature !== result.source.signature || opened.frames !== result.frames) {
        return announce(`${file.name} was not opened: it describes another video, ${opened.video}.`);
      }
      state = this.model.read(opened);
    } catch (error) {
      const cause = error instanceof RangeError ? error.message : "it is not a result of this kind";
      return announce(`${file.name} was not opened: ${cause}.`);
    }
    byId("reviewed").checked = Boolean(opened.reviewed);
    this.edit(state, { name: `Open ${file.name}` });
    say(`Opened ${file.name}`);
  }
}
