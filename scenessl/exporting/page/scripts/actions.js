// The page of a video's actions.

import { bindEdits, bindKeys, bindTextField } from "scenessl/controls.js";
import { byId, colourOf, data, dotted, element, flash, moveClass, plural, say, setChildren } from "scenessl/dom.js";
import { lengthOf, openVideo } from "scenessl/finding.js";
import { follow, reveal } from "scenessl/following.js";
import { LaneTimeline } from "scenessl/lane_timeline.js";
import { pictureOf, pictureUrl } from "scenessl/pictures.js";
import { player } from "scenessl/player.js";
import * as model from "scenessl/segments.js";
import { Session } from "scenessl/session.js";
import { clock, Frames } from "scenessl/time.js";
import { startTransport } from "scenessl/transport.js";

const MOST_CARDS = 600;
const NEW_SEGMENT_LENGTH = 2;
const { result } = data;
const { last, scored, timed } = model;
const label = timed ? clock : (frame) => `frame ${Math.floor(frame)}`;

// Actions count their frames at the nominal rate.
function nominalFrames({ rate, offset }) {
  const count = Math.round((last - offset) * rate);
  return new Frames([{ start: offset, end: offset + count / rate, start_frame: 0, end_frame: count }], rate);
}

const frames = timed && data.timecode ? nominalFrames(data.timecode) : null;
const session = new Session(model, show);
const timeline = new LaneTimeline(byId("timeline"), { first: 0, last, narrowest: last / 1000, label, seek });
const cards = new WeakMap();
const colours = new Map();
let shown = [];
let selected = null;
let underPlayhead = [];

const viewedLevel = () => result.levels?.[byId("level").selectedIndex - 1];
const isEditable = () => !viewedLevel();
const extentOf = ({ from, to }) =>
  dotted(label(from), timed ? `${(to - from).toFixed(1)} s` : plural(to - from, "frame"));

function cardOf(segment) {
  if (!cards.has(segment)) {
    const picture = element("button", { className: "picture" }, timed ? pictureOf(segment.from, segment.to) : "");
    picture.ariaLabel = `Play ${segment.title} from ${label(segment.from)}`;
    picture.onclick = () => goTo(segment, true);
    picture.onfocus = () => segment !== selected && goTo(segment);
    const score = element("b", { title: "The method's score: the higher, the surer" });
    score.textContent = segment.fields.score?.toPrecision(2) ?? "";
    const caption = element("span", { className: "caption" }, extentOf(segment), score);
    cards.set(segment, element("div", { className: "shot" }, picture, caption));
  }
  return cards.get(segment);
}

function select(segment) {
  selected = segment ?? null;
  timeline.selected = selected;
  timeline.draw();
  moveClass("selected", selected && cardOf(selected));
  byId("position").textContent = selected ? extentOf(selected) : "No segment is selected";
  byId("label").value = selected?.title ?? "";
  for (const id of ["label", "start", "end", "split", "remove"]) byId(id).disabled = !selected || !isEditable();
  byId("add").disabled = !isEditable();
  player.showStill(selected && timed && !player.ready ? pictureUrl(selected.from, selected.to) : null);
}

function goTo(segment, play = player.playing) {
  if (!segment) return;
  select(segment);
  player.seek(segment.from, { play: play && timed });
  reveal(cardOf(segment));
}

// Dragging leaves the selection alone, so that the playhead can be put where a segment is to start or end.
function seek(moment, event) {
  player.seek(moment);
  const segment = event.type === "pointerdown" && timeline.segmentAt(moment, event.offsetY);
  if (!segment) return;
  select(segment);
  reveal(cardOf(segment));
}

function playheadMoved() {
  timeline.moveTo(player.time);
  const playing = shown.filter(({ from, to }) => from <= player.time && player.time < to).map(cardOf);
  const entered = playing.filter((card) => !underPlayhead.includes(card));
  for (const card of underPlayhead) card.classList.toggle("playing", playing.includes(card));
  for (const card of entered) card.classList.add("playing");
  underPlayhead = playing;
  if (player.playing) follow(entered[0]);
}

// A name keeps its colour and its place through every edit.
function groupsOf(segments) {
  const byTitle = Map.groupBy(segments, (segment) => segment.title);
  for (const title of byTitle.keys()) {
    if (!colours.has(title)) colours.set(title, colourOf(colours.size));
  }
  const titles = [...colours.keys()].filter((title) => byTitle.has(title));
  return titles.map((title) => ({ title, colour: colours.get(title), segments: byTitle.get(title) }));
}

function sectionOf({ title, colour, segments }, listed) {
  const name = element("input", { type: "text", className: "title", value: title, disabled: !isEditable() });
  name.ariaLabel = "Name of every segment in this group";
  bindTextField(name, (text) => {
    const all = session.state.filter((segment) => segment.title === title);
    relabel(all, text);
  });
  const count = element("span", { className: "facts quiet" }, plural(segments.length, "segment"));
  const grid = element("div", { className: "shots" }, ...segments.filter((one) => listed.has(one)).map(cardOf));
  const section = element("section", {}, element("div", { className: "heading" }, name, count), grid);
  section.style.borderColor = colour;
  section.style.setProperty("--cards", grid.childElementCount);
  return section;
}

function showSegments() {
  const all = isEditable() ? session.state : model.ofLevel(viewedLevel());
  const merit = ({ fields, from, to }) => fields.score ?? to - from;
  const ranked = all.toSorted((a, b) => merit(b) - merit(a));
  const best = new Set(scored ? ranked.slice(0, byId("count").valueAsNumber) : ranked);
  shown = all.filter((segment) => best.has(segment));
  const groups = groupsOf(shown);
  const listed = new Set(ranked.slice(0, MOST_CARDS));
  const sections = groups.map((group) => sectionOf(group, listed)).filter((section) => section.lastChild.firstChild);
  if (shown.length > MOST_CARDS) {
    sections.push(element("p", { className: "quiet" }, `The timeline has all; this list has the best ${MOST_CARDS}.`));
  }
  setChildren(byId("list"), sections);
  timeline.show(groups);
  byId("names").replaceChildren(...groups.map(({ title }) => new Option(title)));
  const share = shown.length < all.length ? `${shown.length} of ` : "";
  byId("totals").textContent = dotted(result.method, share + plural(all.length, "segment"));
  byId("adopt").hidden = isEditable();
  select(shown.includes(selected) ? selected : null);
  playheadMoved();
}

function show(segments, change) {
  const before = new Set(shown);
  const count = byId("count");
  const wanted = count.max ? count.valueAsNumber + segments.length - count.max : data.shown;
  count.max = segments.length;
  count.value = wanted;
  byId("level").selectedIndex = 0;
  showSegments();
  if (change?.at === undefined) return;
  const touched = shown.findLast((segment) => !before.has(segment) && segment.from <= change.at);
  if (change.revisited) player.seek(change.at, { play: false });
  if (!touched) return;
  select(touched);
  reveal(cardOf(touched));
  flash(cardOf(touched));
}

function edgeAt(moment) {
  if (!timed) return { moment: Math.round(moment), frame: Math.round(moment) };
  if (!frames) return { moment, frame: null };
  const frame = frames.at(moment);
  return { moment: frames.startOf(frame), frame };
}

function relabel(segments, title) {
  if (!title) return showSegments();
  const change = { name: `Name ${plural(segments.length, "segment")} “${title}”`, at: segments[0].from };
  session.edit(model.relabelled(session.state, segments, title), change);
}

function moveSide(side) {
  const edge = edgeAt(player.time);
  const moved = model.withSideMoved(session.state, selected, side, edge);
  if (!moved) return say(`With its ${side} at the playhead, this segment or its neighbour would be empty.`);
  const at = side === "start" ? edge.moment : selected.from;
  session.edit(moved, { name: `Move the ${side} of ${selected.title}`, at });
}

function split() {
  const edge = edgeAt(player.time);
  if (edge.moment <= selected.from || edge.moment >= selected.to) return say("Put the playhead inside the segment.");
  session.edit(model.withSplit(session.state, selected, edge), { name: `Split ${selected.title}`, at: edge.moment });
}

function remove() {
  session.edit(model.without(session.state, selected), { name: `Remove ${selected.title}`, at: selected.from });
}

function add() {
  if (!isEditable()) return;
  const start = edgeAt(player.time);
  const end = edgeAt(Math.min(player.time + NEW_SEGMENT_LENGTH, last));
  if (end.moment <= start.moment) return say("The playhead is at the end.");
  const added = model.withNew(session.state, selected?.fields.label ?? "New action", start, end);
  session.edit(added, { name: "Add a segment", at: start.moment });
  byId("label").focus();
  byId("label").select();
}

const onSelected = (edit) => () => selected && isEditable() && edit();
const edits = {
  start: onSelected(() => moveSide("start")),
  end: onSelected(() => moveSide("end")),
  split: onSelected(split),
  remove: onSelected(remove),
  add,
  adopt: () => session.edit(shown, { name: "Use another level" }),
};

bindEdits(edits);
bindTextField(byId("label"), (title) => relabel([selected], title));
bindKeys({
  ...session.keys,
  ...timeline.keys,
  ...startTransport(frames, {}),
  arrowleft: () => goTo(shown[shown.indexOf(selected) - 1]),
  arrowright: () => goTo(shown[shown.indexOf(selected) + 1]),
  i: edits.start,
  o: edits.end,
  c: edits.split,
  x: edits.remove,
  a: add,
  t: () => byId("label").focus(),
});
byId("level").append(...["The result", ...(result.level_sizes ?? [])].map((size) => new Option(size)));
byId("level").onchange = showSegments;
byId("count").oninput = showSegments;
byId("levels").hidden = !result.levels?.length;
byId("scores").hidden = !scored;
player.addEventListener("moved", playheadMoved);

session.start();
goTo(shown[0]);
openVideo(data.videos, lengthOf(result));
