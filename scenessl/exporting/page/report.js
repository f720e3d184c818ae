const { result, thumbnails } = data;
const { shots } = result;
const timed = shots[0].start !== null;
// A shot "opens" a scene when the cut before it is a boundary; `scores` is indexed the same way.
const opens = shots.map((_, shot) => shot === 0);
for (const scene of result.scenes ?? []) opens[scene.start_shot] = true;
const film = {
  opens,
  scores: [1, ...(result.boundary_scores ?? shots.slice(1).map(() => 0))],
  edges: timed ? [...shots.map((shot) => shot.start), shots.at(-1).end] : [...shots.keys(), shots.length],
  label: timed ? clock : (shot) => `shot ${Math.floor(shot)}`,
};
const found = [...opens];
const [done, undone] = [[], []];
let saved = [...opens];
let current = 0;

const sceneStarts = () => [...opens.keys()].filter((shot) => opens[shot]);
const unsaved = () => opens.filter((open, shot) => open !== saved[shot]).length;

const cards = shots.map((shot, index) => {
  const picture = element("button", "picture");
  picture.title = `Play from shot ${index}`;
  if (thumbnails[index]) {
    picture.append(Object.assign(new Image(), { loading: "lazy", alt: `Shot ${index}`, src: thumbnails[index] }));
  }
  const time = timed ? `${clock(shot.start)} · ${(shot.end - shot.start).toFixed(1)} s` : "";
  const split = element("button", "split");
  split.title = `Start a scene here (score ${film.scores[index].toFixed(2)})`;
  split.style.setProperty("--score", film.scores[index]);
  const card = element("div", "shot", split, picture, element("span", "caption", element("b", "", index), time));
  card.dataset.shot = index;
  return card;
});

// Sections are kept from one edit to the next, so that only the scenes that changed are laid out again.
const sections = new Map();

function section(start, end) {
  if (!sections.has(start)) {
    const merge = element("button", "merge", "Join to previous");
    const heading = element("div", "heading", element("h2", ""), element("span", "quiet"), ...(start ? [merge] : []));
    sections.set(start, element("section", "scene", heading, element("div", "shots")));
    sections.get(start).dataset.shot = start;
  }
  const made = sections.get(start);
  if (made.lastChild.childElementCount !== end - start) made.lastChild.replaceChildren(...cards.slice(start, end));
  const [from, to] = [film.edges[start], film.edges[end]];
  const parts = [timed && `${clock(from)} – ${clock(to)}`, plural(end - start, "shot")];
  if (start && result.boundary_scores) parts.push(`score ${film.scores[start].toFixed(2)}`);
  if (!found[start]) parts.push("added");
  made.querySelector(".quiet").textContent = parts.filter(Boolean).join(" · ");
  return made;
}

function refresh() {
  for (const [start, made] of sections) {
    if (!opens[start]) sections.delete(start) && made.remove();
  }
  const starts = sceneStarts();
  let previous = null;
  starts.forEach((start, scene) => {
    const made = section(start, starts[scene + 1] ?? shots.length);
    made.querySelector("h2").textContent = `Scene ${scene + 1}`;
    made.style.borderColor = colourOf(scene);
    if (!made.isConnected) previous ? previous.after(made) : byId("scenes").prepend(made);
    previous = made;
  });
  const totals = [plural(starts.length, "scene"), plural(shots.length, "shot"), timed && clock(result.duration)];
  byId("totals").textContent = totals.filter(Boolean).join(" · ");
  byId("status").textContent = unsaved() ? plural(unsaved(), "unsaved change") : "";
  byId("undo").disabled = !done.length;
  byId("redo").disabled = !undone.length;
  select(current);
  timeline.draw();
}

function select(shot, scroll = false) {
  cards[current].classList.remove("current");
  cards[(current = shot)].classList.add("current");
  const scene = lastAtMost(sceneStarts(), shot) + 1;
  const score = shot && result.boundary_scores ? ` · cut score ${film.scores[shot].toFixed(2)}` : "";
  byId("position").textContent = `Scene ${scene} · shot ${shot}${score}`;
  byId("toggle").textContent = opens[shot] ? "Remove this boundary" : "Start a scene here";
  byId("toggle").disabled = shot === 0;
  if (scroll) cards[shot].scrollIntoView({ block: "center" });
}

function go(shot, { play = false, scroll = true, time = film.edges[shot] } = {}) {
  if (!(shot >= 0 && shot < shots.length)) return;
  select(shot, scroll);
  timeline.moveTo(time);
  player.show(timed ? time : null, thumbnails[shot], play);
}

function flip(shot, history) {
  if (!shot) return;
  opens[shot] = !opens[shot];
  history.push(shot);
  refresh();
}

function toggle(shot) {
  if (shot) undone.length = 0;
  flip(shot, done);
}

// The scores nearest to the line that the method drew between boundaries and other cuts.
const line = film.scores.reduce((lowest, score, shot) => (found[shot] ? Math.min(lowest, score) : lowest), 1);
const closeCalls = [...shots.keys()].slice(1);
closeCalls.sort((a, b) => Math.abs(film.scores[a] - line) - Math.abs(film.scores[b] - line));

function nextCloseCall() {
  if (!closeCalls.length) return;
  closeCalls.push(closeCalls.shift());
  go(closeCalls.at(-1));
}

function save() {
  const starts = sceneStarts();
  const scenes = starts.map((start_shot, scene) => {
    const end_shot = starts[scene + 1] ?? shots.length;
    const [{ start, start_frame }, { end, end_frame }] = [shots[start_shot], shots[end_shot - 1]];
    return { start, end, start_frame, end_frame, start_shot, end_shot };
  });
  const source = { ...result.source, path: player.place?.path ?? result.source.path };
  const file = new Blob([JSON.stringify({ ...result, source, corrected: true, scenes }, null, 1)], { type: "application/json" });
  const download = `${data.name.replace(/\.corrected$/, "")}.corrected.json`;
  Object.assign(element("a", ""), { href: URL.createObjectURL(file), download }).click();
  saved = [...opens];
  byId("status").textContent = `Downloaded ${download}`;
}

const timeline = new CutTimeline(byId("timeline"), film, {
  toggle(shot) {
    toggle(shot);
    go(shot);
  },
  seek: (time) => go(Math.min(lastAtMost(film.edges, time), shots.length - 1), { time }),
});
const actions = {
  undo: () => flip(done.pop(), undone),
  redo: () => flip(undone.pop(), done),
  toggle: () => toggle(current),
  doubtful: nextCloseCall,
  save,
};
for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);

byId("scenes").addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  const shot = Number(button?.closest("[data-shot]").dataset.shot);
  if (button?.matches(".picture")) go(shot, { play: true, scroll: false });
  else if (button) toggle(shot);
});

player.video.addEventListener("timeupdate", () => {
  if (!timed) return;
  const shot = Math.min(lastAtMost(film.edges, player.video.currentTime), shots.length - 1);
  if (shot !== current) select(shot);
  timeline.moveTo(player.video.currentTime);
});

const keys = {
  arrowleft: () => go(current - 1),
  arrowright: () => go(current + 1),
  arrowup: () => go(sceneStarts().findLast((start) => start < current)),
  arrowdown: () => go(sceneStarts().find((start) => start > current)),
  " ": () => (player.video.paused ? player.video.play().catch(() => {}) : player.video.pause()),
  b: actions.toggle,
  n: nextCloseCall,
  "ctrl+z": actions.undo,
  "ctrl+shift+z": actions.redo,
  "ctrl+s": save,
};
addEventListener(
  "keydown",
  (event) => {
    const held = event.ctrlKey || event.metaKey ? `ctrl+${event.shiftKey ? "shift+" : ""}` : "";
    const action = !event.altKey && keys[held + event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    document.activeElement.blur(); // or Space would also press the button last clicked
    action();
  },
  true,
);
addEventListener("beforeunload", (event) => unsaved() && event.preventDefault());

fitPictures(result.source);
player.open(data.videos);
refresh();
go(0, { scroll: false });
