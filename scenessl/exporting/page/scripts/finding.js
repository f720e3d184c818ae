// Finding a video that plays, and making sure that it is the right one.

import { announce, byId, element } from "scenessl/dom.js";
import { looksLike } from "scenessl/pictures.js";
import { player } from "scenessl/player.js";
import { proxyUrl } from "scenessl/proxy.js";
import { clock } from "scenessl/time.js";

const LENGTH_SLACK_SECONDS = 1;
const MOST_FETCHED_BYTES = 2 ** 30;
const { video } = player;

// The video's absolute path, once a note has given it.
export let notedPath = null;
let wanted = {};
let search = 0;

// Where the video was when the page was made. Only a script can be read from beside a page that has no server.
function readNote(src) {
  return new Promise((resolve) => {
    const script = element("script", { src });
    script.onload = () => resolve(script.place);
    script.onerror = () => resolve(null);
    document.head.append(script);
  });
}

// A browser cannot seek in a file from a server that sends no ranges, so such a file is fetched whole.
async function seekableUrl(url) {
  if (!new URL(url, location.href).protocol.startsWith("http")) return url;
  const response = await fetch(url, { headers: { Range: "bytes=0-0" } }).catch(() => null);
  if (!response?.ok) return null;
  if (response.status === 206) return url;
  if (response.headers.get("Content-Length") > MOST_FETCHED_BYTES) {
    response.body.cancel();
    announce("This server cannot send part of a file, and the video is too large to fetch whole. Choose a copy of it.");
    return null;
  }
  return URL.createObjectURL(await response.blob());
}

// Resolves to whether the browser can show the video's pictures.
function load(url) {
  return new Promise((resolve) => {
    video.onloadedmetadata = () => resolve(video.videoWidth > 0);
    video.onerror = () => resolve(false);
    video.src = url;
  });
}

const excess = () => (wanted.duration && Number.isFinite(video.duration) ? video.duration - wanted.duration : 0);
const isTooShort = () => excess() < -LENGTH_SLACK_SECONDS;
// Sound may outlast the pictures, so this alone does not prove a file wrong.
const isTooLong = () => wanted.whole && excess() > LENGTH_SLACK_SECONDS;
const lengths = () => `it lasts ${clock(video.duration)}, not ${clock(wanted.duration)}`;

async function* candidates({ served, proxy, route, note, guesses = [] }) {
  if (served) yield { url: served, certain: true };
  if (proxy) yield { url: proxyUrl(proxy), certain: true };
  const place = note && (await readNote(note));
  notedPath = place?.path;
  if (route) yield { url: await seekableUrl(route) };
  if (place && location.protocol === "file:") yield { url: place.url };
  for (const guess of guesses) yield { url: await seekableUrl(guess), guessed: true };
}

function settle(found) {
  player.setReady(found);
  byId("unplayable").hidden = found;
}

async function tryInTurn(remaining) {
  const thisSearch = ++search;
  player.setReady(false);
  for (let next = await remaining.next(); !next.done; next = await remaining.next()) {
    if (thisSearch !== search) return;
    const { url, certain, guessed } = next.value;
    if (!url || !(await load(url))) continue;
    if (!certain && (isTooShort() || (guessed && isTooLong()))) continue;
    if (!certain && isTooLong()) announce(`The video may have been replaced by another: ${lengths()}.`);
    // A browser may find only while playing that it cannot decode a file.
    video.onerror = () => tryInTurn(remaining);
    return settle(true);
  }
  if (thisSearch === search) settle(false);
}

export const lengthOf = (result) => ({ duration: result.source.duration ?? result.duration, whole: !result.partial });

// `links` say where to look. `length` has a `duration`, and whether that is the `whole` video's or the least it can be.
export function openVideo(links, length) {
  wanted = length;
  tryInTurn(candidates(links));
}

async function whyNotTheVideo(url) {
  const alike = await looksLike(url);
  if (isTooShort() || (isTooLong() && !alike)) return lengths();
  return alike === false ? "its pictures differ" : null;
}

async function choose(file) {
  search++;
  settle(false);
  const url = URL.createObjectURL(file);
  if (!(await load(url))) return announce(`This browser cannot play ${file.name}. scenessl review plays any video.`);
  const doubt = await whyNotTheVideo(url);
  if (doubt)
    return announce(`${file.name} seems to be another video: ${doubt}.`, { "Use it anyway": () => settle(true) });
  byId("banner").replaceChildren();
  settle(true);
}

byId("locate").addEventListener("change", ({ target }) => {
  if (target.files.length) choose(target.files[0]);
  target.value = "";
});
