// The list of films in `scenessl review`.

import { byId, data, dotted, element, plural } from "scenessl/dom.js";
import { lazyImage } from "scenessl/images.js";
import { ask, Refusal } from "scenessl/server.js";
import { clock } from "scenessl/time.js";

const FILTERS = {
  all: () => true,
  waiting: (film) => !film.reviewed,
  reviewed: (film) => film.reviewed,
};

function stateOf(film) {
  if (film.fault) return "unreadable";
  if (film.reviewed) return "reviewed";
  return film.corrected ? "corrected" : "to review";
}

function showState(badge, film) {
  badge.textContent = stateOf(film);
  badge.dataset.state = stateOf(film);
  badge.title = film.fault ?? "";
}

// An edit by hand shows only once a result has been read whole, so that is asked for the films that come into sight.
const unchecked = new Map();
let checks = Promise.resolve();
const inSight = new IntersectionObserver((entries) => {
  for (const { target: badge, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    inSight.unobserve(badge);
    const film = unchecked.get(badge);
    checks = checks.then(async () => {
      Object.assign(
        film,
        await ask(film.state).catch((error) => (error instanceof Refusal ? { fault: error.message } : {})),
      );
      showState(badge, film);
    });
  }
});

function rowOf(film) {
  const badge = element("span", { className: "badge" });
  showState(badge, film);
  if (stateOf(film) === "to review") {
    unchecked.set(badge, film);
    inSight.observe(badge);
  }
  const name = element("span", { className: "name" }, element("b", {}, film.name), element("small", {}, film.folder));
  return element(
    "a",
    { className: "film", href: film.page },
    element("span", { className: "frame" }, lazyImage(film.poster)),
    name,
    element("span", { className: "quiet" }, film.fault ?? dotted(film.contents, film.duration && clock(film.duration))),
    badge,
  );
}

const rows = new Map(data.films.map((film) => [film, rowOf(film)]));

function show() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const isNamed = (film) => words.every((word) => `${film.folder} ${film.name}`.toLowerCase().includes(word));
  const films = data.films.filter(FILTERS[byId("state").value]).filter(isNamed);
  byId("list").replaceChildren(...films.map((film) => rows.get(film)));
  if (!films.length) byId("list").append(element("p", { className: "quiet" }, "No film matches."));
}

const reviewed = data.films.filter(FILTERS.reviewed).length;
byId("totals").textContent = `${reviewed.toLocaleString("en")} of ${plural(data.films.length, "film")} reviewed`;
Object.assign(byId("progress"), { max: data.films.length, value: reviewed });
byId("filter").oninput = show;
byId("state").onchange = show;
// A page that the Back button brings out of the browser's cache would not show what was reviewed meanwhile.
addEventListener("pageshow", (event) => event.persisted && location.reload());
show();
