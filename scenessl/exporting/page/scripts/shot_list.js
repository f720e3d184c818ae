// The scenes, each with a card for every shot. Elements outlive an edit, so that only what it changed is laid out again.

import { bindTextField, isRepeatedClick } from "scenessl/controls.js";
import { byId, colourOf, data, dotted, element, plural, setChildren, setText } from "scenessl/dom.js";
import { pictureOf } from "scenessl/pictures.js";
import { scenesOf, scored, timed } from "scenessl/shots.js";
import { clock } from "scenessl/time.js";

const indexOf = (node) => Number(node.closest("[data-shot]").dataset.shot);

function makeCard(shot) {
  const hint = dotted("Start a scene here", scored && shot.score && `score ${shot.score.toFixed(2)}`);
  const split = element("button", { className: "split", title: hint, tabIndex: -1 });
  split.style.setProperty("--score", shot.score);
  const picture = element("button", { className: "picture" }, pictureOf(shot.from, shot.to));
  const { transition } = shot.fields;
  if (transition && transition !== "cut") picture.append(element("span", { className: "badge" }, transition));
  const time = timed ? dotted(clock(shot.from), `${(shot.to - shot.from).toFixed(1)} s`) : "";
  const caption = element("span", { className: "caption" }, element("b"), time);
  return element("div", { className: "shot" }, split, picture, caption);
}

function numberCard(card, index) {
  if (card.dataset.shot === String(index)) return;
  card.dataset.shot = index;
  card.querySelector(".picture").ariaLabel = `Play from shot ${index}`;
  card.querySelector("b").textContent = index;
}

export class ShotList {
  // By the fields of their shot, which are replaced when its frames change.
  #cards = new WeakMap();
  // By the moment at which their scene starts.
  #sections = new Map();

  // Each of `actions` is called with the index of a shot.
  constructor(actions) {
    this.actions = actions;
    byId("list").addEventListener("click", (event) => {
      const button = event.target.closest("button");
      if (!button || isRepeatedClick(event)) return;
      if (button.matches(".picture")) actions.play(indexOf(button));
      else actions.toggleBoundary(indexOf(button));
    });
    byId("list").addEventListener("focusin", ({ target }) => {
      if (target.matches("button:focus-visible")) actions.select(indexOf(target));
    });
  }

  card(shot) {
    if (!this.#cards.has(shot.fields)) this.#cards.set(shot.fields, makeCard(shot));
    return this.#cards.get(shot.fields);
  }

  #makeSection() {
    const title = element("input", {
      type: "text",
      className: "title",
      placeholder: "Name this scene",
      maxLength: 300,
    });
    bindTextField(title, (text) => this.actions.name(indexOf(title), text));
    const heading = element(
      "div",
      { className: "heading" },
      element("h2"),
      title,
      element(
        "span",
        { className: "badge", title: "A model drafted this title. Edit it to make it yours." },
        "generated",
      ),
      element("span", { className: "facts quiet" }),
      element("button", { className: "merge" }, "Join to previous"),
    );
    return element("section", { className: "scene" }, heading, element("div", { className: "shots" }));
  }

  #fill(section, shots, { start, end }, scene) {
    const { from, title, generated } = shots[start];
    const [name, input, badge, facts, merge] = section.firstChild.children;
    section.dataset.shot = start;
    section.style.setProperty("--shots", end - start);
    section.style.borderColor = colourOf(scene);
    const undivided = !data.result.scenes && end - start === shots.length;
    setText(name, undivided ? "All shots" : `Scene ${scene + 1}`);
    if (input.value !== title && input !== document.activeElement) input.value = title;
    badge.hidden = !(title && generated);
    merge.hidden = start === 0;
    setText(facts, dotted(timed && `${clock(from)} – ${clock(shots[end - 1].to)}`, plural(end - start, "shot")));
    const cards = shots.slice(start, end).map((shot) => this.card(shot));
    for (const [place, card] of cards.entries()) numberCard(card, start + place);
    setChildren(section.lastChild, cards);
  }

  show(shots) {
    const sections = new Map();
    scenesOf(shots).forEach((span, scene) => {
      const { from } = shots[span.start];
      sections.set(from, this.#sections.get(from) ?? this.#makeSection());
      this.#fill(sections.get(from), shots, span, scene);
    });
    this.#sections = sections;
    setChildren(byId("list"), [...sections.values()]);
  }
}
