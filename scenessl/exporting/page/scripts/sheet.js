// The contact sheet: each query, and the shots that it found.

import { bindKeys } from "scenessl/controls.js";
import { byId, data, dotted, element, moveClass, plural } from "scenessl/dom.js";
import { openVideo } from "scenessl/finding.js";
import { lazyImage } from "scenessl/images.js";
import { player } from "scenessl/player.js";
import { clock } from "scenessl/time.js";

const videos = new Map(data.videos);
const queryPictures = new Map(data.queries ?? []);
let openedVideo = null;

const caption = (...parts) => element("span", { className: "caption" }, ...parts);

function showHit(hit, card, play) {
  moveClass("selected", card);
  const place = [hit.video, `${hit.unit} ${hit.shot}`, hit.scene && `scene ${hit.scene}`, hit.start_timecode];
  byId("position").textContent = dotted(...place);
  byId("said").textContent = hit.said ?? "";
  // Only the hits of `scenessl review` have links.
  const links = (hit.links ?? []).map(([text, href]) => element("a", { className: "button", href }, text));
  byId("links").replaceChildren(...links);
  const video = videos.get(hit.video);
  const length = { duration: video.duration ?? hit.end, whole: Boolean(video.duration) };
  if (hit.video !== openedVideo) openVideo(video, length);
  openedVideo = hit.video;
  player.showStill(hit.thumbnail);
  if (hit.start !== null) player.seek(hit.start, { play, until: hit.end });
}

function cardOf(hit) {
  const picture = element("button", { className: "picture" }, lazyImage(hit.thumbnail));
  picture.ariaLabel = `Play ${hit.unit} ${hit.shot} of ${hit.video}`;
  const where = dotted(`${hit.unit} ${hit.shot}`, hit.start !== null && clock(hit.start));
  const score = element("b", { title: "The higher, the better it matches" }, hit.score.toFixed(3));
  const card = element("div", { className: "shot" }, picture, caption(where, score), caption(hit.video));
  if (hit.said) card.append(element("q", {}, hit.said));
  picture.onclick = () => showHit(hit, card, true);
  if (openedVideo === null) showHit(hit, card, false);
  return card;
}

function sectionOf(query, hits) {
  const count = element("span", { className: "facts quiet" }, hits.length ? plural(hits.length, "hit") : "No hits");
  const heading = element("div", { className: "heading" }, element("h2", {}, query), count);
  const grid = element("div", { className: "shots" }, ...hits.map(cardOf));
  if (queryPictures.get(query)) {
    const picture = element("div", { className: "frame" }, lazyImage(queryPictures.get(query)));
    grid.prepend(element("div", { className: "shot query" }, picture, caption("The query")));
  }
  return element("section", {}, heading, grid);
}

const hitsByQuery = Map.groupBy(data.hits, (hit) => hit.query);
for (const query of new Set([...queryPictures.keys(), ...hitsByQuery.keys()])) {
  byId("list").append(sectionOf(query, hitsByQuery.get(query) ?? []));
}
player.video.controls = true;
bindKeys({ " ": () => (player.playing ? player.video.pause() : player.play()) });
