// The page of a film's shots and scenes.

import { bindEdits, bindKeys } from "scenessl/controls.js";
import { CutTimeline } from "scenessl/cut_timeline.js";
import { announce, byId, data, dotted, flash, moveClass, plural, say } from "scenessl/dom.js";
import { closeCalls, explain } from "scenessl/evidence.js";
import { lengthOf, openVideo } from "scenessl/finding.js";
import { follow, reveal } from "scenessl/following.js";
import { pictureUrl } from "scenessl/pictures.js";
import { player } from "scenessl/player.js";
import { ask, causeOf } from "scenessl/server.js";
import { Session } from "scenessl/session.js";
import { ShotList } from "scenessl/shot_list.js";
import * as model from "scenessl/shots.js";
import { clock, Frames } from "scenessl/time.js";
import { startTransport } from "scenessl/transport.js";

const { result, server } = data;
const { scenesOf, shotAt, timed } = model;
const label = timed ? clock : (shot) => `shot ${Math.floor(shot)}`;
const framed = timed && data.timecode && result.shots[0].start_frame !== null;
const fetchTimes = server?.times ? (start, end) => ask(`${server.times}?start=${start}&end=${end}`) : null;
const frames = framed ? new Frames(result.shots, data.timecode.rate, fetchTimes) : null;
const endsEarly = result.source.duration > result.duration;

const session = new Session(model, show);
const list = new ShotList({ play: playShot, select: goToShot, toggleBoundary, name });
const timeline = new CutTimeline(byId("timeline"), session.state, label, goTo);
const calls = closeCalls(session.state);
let visitedCalls = 0;

// Edits are made to the selected shot. One that the user chose stays selected while the film plays on,
// until playing is started again; from then on the selection follows the playhead.
let selected = 0;
let following = false;
let underPlayhead = null;

function select(index) {
  const shots = session.state;
  const shot = shots[index];
  selected = index;
  moveClass("selected", list.card(shot));
  const scene = scenesOf(shots).findLastIndex(({ start }) => start <= index) + 1;
  const { start_frame, end_frame } = shot.fields;
  byId("position").textContent = `Scene ${scene} · shot ${index}`;
  byId("extent").textContent = start_frame === null ? "" : `frames ${start_frame} – ${end_frame - 1}`;
  byId("toggle").textContent = shot.opens && index ? "Remove this boundary" : "Start a scene here";
  byId("toggle").disabled = index === 0;
  byId("uncut").disabled = index === 0 || !frames;
  explain(shot, index);
  player.showStill(player.ready ? null : pictureUrl(shot.from, shot.to));
}

function selectUnderPlayhead() {
  following = false;
  select(shotAt(session.state, player.time));
  const card = list.card(session.state[selected]);
  reveal(card);
  if (document.activeElement.matches("#list button")) card.querySelector(".picture").focus({ preventScroll: true });
}

function goTo(moment, play = player.playing) {
  player.seek(moment, { play });
  selectUnderPlayhead();
}

function goToShot(index) {
  if (index in session.state && index !== selected) goTo(session.state[index].from);
}

function playShot(index) {
  goTo(session.state[index].from, timed);
}

function playheadMoved() {
  // The video may go on after a stretch, but the page knows no frame there.
  const isPastTheEnd = frames && player.playing && player.time > result.duration && endsEarly;
  if (isPastTheEnd) return player.seek(frames.startOf(result.frames - 1), { play: false });
  timeline.moveTo(player.time);
  const index = shotAt(session.state, player.time);
  const card = list.card(session.state[index]);
  if (card === underPlayhead) return;
  underPlayhead = card;
  moveClass("playing", card);
  if (following) select(index);
  if (player.playing) follow(card);
}

function show(shots, change) {
  list.show(shots);
  timeline.show(shots);
  const scenes = scenesOf(shots).length;
  const divided = result.scenes || scenes > 1;
  const extent = shots[0].from < 1 ? clock(result.duration) : `${clock(shots[0].from)} – ${clock(result.duration)}`;
  const totals = [divided && plural(scenes, "scene"), plural(shots.length, "shot"), timed && extent];
  byId("totals").textContent = dotted(...totals);
  if (change?.at === undefined) {
    select(shotAt(shots, player.time));
  } else {
    if (change.revisited) goTo(change.at, false);
    else select(shotAt(shots, change.at));
    flash(list.card(shots[selected]));
  }
  playheadMoved();
}

function toggleBoundary(index) {
  if (index === 0) return;
  const shots = session.state;
  const at = shots[index].from;
  if (shots[index].opens) {
    session.edit(model.withoutBoundary(shots, index), { name: `Remove the boundary before shot ${index}`, at });
  } else {
    session.edit(model.withBoundary(shots, index), { name: `Start a scene at shot ${index}`, at });
  }
}

function name(index, title) {
  const change = { name: title ? `Name a scene “${title}”` : "Remove a scene's name", at: session.state[index].from };
  session.edit(model.withTitle(session.state, index, title), change);
}

function startNaming() {
  const input = list.card(session.state[selected]).closest("section").querySelector("input");
  input.focus();
  input.select();
}

// The frame on the screen and when it starts, or null if that cannot be known exactly.
async function edgeAtPlayhead() {
  if (!frames) return null;
  player.seek(player.time, { play: false });
  if (!(await frames.learn(frames.at(player.time)).catch(() => false))) {
    const lack = fetchTimes
      ? "the times of this shot's frames could not be read"
      : "that needs scenessl review and the video";
    announce(`No cut was placed. This video's frame rate varies, and ${lack}.`);
    return null;
  }
  const frame = frames.at(player.time);
  return { frame, time: frames.startOf(frame) };
}

// `place` is given the index of the shot under the playhead, which is not on its first frame, and the edge there.
async function placeCut(place) {
  const edge = await edgeAtPlayhead();
  if (!edge) return;
  const index = shotAt(session.state, edge.time);
  if (session.state[index].fields.start_frame === edge.frame) say("A shot already starts on this frame.");
  else place(index, edge);
  player.seek(edge.time, { play: false });
}

function addCut(index, edge) {
  if (edge.frame >= session.state[index].fields.end_frame) return say("This frame lies between two shots.");
  session.edit(model.withCut(session.state, index, edge), { name: `Cut at frame ${edge.frame}`, at: edge.time });
}

function moveNearestCut(index, edge) {
  const shots = session.state;
  const cuts = [index, index + 1].filter((cut) => cut > 0 && cut < shots.length);
  if (!cuts.length) return say("There is no cut to move.");
  const [cut] = cuts.sort((a, b) => Math.abs(shots[a].from - edge.time) - Math.abs(shots[b].from - edge.time));
  const name = `Move the cut from frame ${shots[cut].fields.start_frame} to ${edge.frame}`;
  session.edit(model.withCutMoved(shots, cut, edge), { name, at: edge.time });
}

function removeCut() {
  if (selected === 0 || !frames) return;
  const change = { name: `Remove the cut before shot ${selected}`, at: session.state[selected].from };
  session.edit(model.withoutCut(session.state, selected), change);
}

function showCalls() {
  byId("doubtful").disabled = !calls.length;
  if (!calls.length) byId("doubtful").textContent = "No close calls";
  else if (!visitedCalls) byId("doubtful").textContent = `Visit ${plural(calls.length, "close call")}`;
  else byId("doubtful").textContent = `Close call ${visitedCalls} of ${calls.length}`;
}

function nextCloseCall() {
  if (visitedCalls < calls.length) {
    goTo(calls[visitedCalls++].from);
  } else if (calls.length) {
    visitedCalls = 0;
    say("That was the last close call.");
  }
  showCalls();
}

function findSimilar() {
  const { from, to } = session.state[selected];
  window.open(`${server.similar}&at=${(from + to) / 2}`, "search");
}

const lacksName = (shot) => shot.opens && (!shot.title || shot.generated);

async function draftTitles(way) {
  const asked = session.state;
  const scenes = scenesOf(asked).filter(({ start }) => lacksName(asked[start]));
  if (!scenes.length) return say("Every scene has a name already.");
  const spans = scenes.map(({ start, end }) => [asked[start].from, asked[end - 1].to]);
  announce(`Drafting titles for ${plural(spans.length, "scene")}. You can go on working.`);
  let titles;
  try {
    titles = await ask(server.titles, "POST", { way, spans });
  } catch (error) {
    return announce(`No titles were drafted: ${causeOf(error)}`);
  }
  // The scenes may have been edited meanwhile.
  let shots = session.state;
  let count = 0;
  for (const [place, [from]] of spans.entries()) {
    const index = shotAt(shots, from);
    if (!titles[place] || shots[index].from !== from || !lacksName(shots[index])) continue;
    shots = model.withTitle(shots, index, titles[place], true);
    count++;
  }
  announce(`Drafted ${plural(count, "title")}. Each is marked as generated until you change it.`);
  if (count) session.edit(shots, { name: "Draft titles" });
}

const edits = {
  toggle: () => toggleBoundary(selected),
  cut: () => placeCut(addCut),
  move: () => placeCut(moveNearestCut),
  uncut: removeCut,
};
const sceneStarts = () => scenesOf(session.state).map(({ start }) => start);
const onResume = () => {
  following = true;
  select(shotAt(session.state, player.time));
};

bindEdits(edits);
bindKeys({
  ...session.keys,
  ...timeline.keys,
  ...startTransport(frames, { onStep: selectUnderPlayhead, onResume }),
  arrowleft: () => goToShot(selected - 1),
  arrowright: () => goToShot(selected + 1),
  arrowup: () => goToShot(sceneStarts().findLast((start) => start < selected)),
  arrowdown: () => goToShot(sceneStarts().find((start) => start > selected)),
  b: edits.toggle,
  c: edits.cut,
  m: edits.move,
  x: edits.uncut,
  n: nextCloseCall,
  t: startNaming,
  f: () => server?.similar && findSimilar(),
});
byId("cut").disabled = !frames;
byId("move").disabled = !frames;
byId("doubtful").onclick = nextCloseCall;
byId("similar")?.addEventListener("click", findSimilar);
for (const button of document.querySelectorAll("[data-titles]")) {
  button.onclick = () => draftTitles(button.dataset.titles);
}
player.addEventListener("moved", playheadMoved);

session.start();
showCalls();
goTo(Number(new URLSearchParams(location.search).get("at")) || session.state[0].from);
openVideo(data.videos, lengthOf(result));
