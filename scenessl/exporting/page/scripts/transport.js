// The controls under the screen: play, step by frame, and where the playhead is.

import { byId, data, say, setText } from "scenessl/dom.js";
import { player } from "scenessl/player.js";
import { causeOf } from "scenessl/server.js";
import { clock, timecodeAt } from "scenessl/time.js";

const { video } = player;

// `frames` is null for a result that lacks times or frames. `onStep` and `onResume` say that the user took the playhead on.
export function startTransport(frames, { onStep = () => {}, onResume = () => {} }) {
  let steps = Promise.resolve();
  const learn = (frame) => frames.learn(frame).catch((error) => say(causeOf(error)));

  async function stepNow(count) {
    await learn(frames.at(player.time));
    const frame = frames.at(player.time) + count;
    await learn(frame);
    const last = frames.spans.at(-1).end_frame - 1;
    player.seek(frames.startOf(Math.min(frame, last)), { play: false });
    onStep();
  }

  function step(count) {
    if (frames) steps = steps.then(() => stepNow(count));
  }

  // Seeking makes sure that the frame on the screen is the one whose number is shown.
  function pause() {
    const frame = frames?.at(player.time);
    player.seek(frames?.knows(frame) ? frames.startOf(frame) : player.time, { play: false });
  }

  function playOrPause() {
    if (player.playing) return pause();
    onResume();
    player.play();
  }

  function showPlace() {
    if (!frames) return setText(byId("timecode"), data.result.duration ? clock(player.time) : "");
    const frame = frames.at(player.time);
    setText(byId("timecode"), timecodeAt(data.timecode, frames.startOf(frame)));
    const isExact = frames.knows(frame) || frames.spanOf(frame).start === player.time;
    setText(byId("frame"), isExact ? `frame ${frame}` : `about frame ${frame}`);
    if (!isExact && !player.playing) learn(frame).then((isKnown) => isKnown && showPlace());
  }

  function showState() {
    byId("play").setAttribute("aria-pressed", player.playing);
    byId("mute").setAttribute("aria-pressed", video.muted);
    for (const id of ["play", "mute", "fullscreen"]) byId(id).disabled = !player.ready;
    for (const id of ["back", "forward"]) byId(id).disabled = !frames;
  }

  player.addEventListener("moved", showPlace);
  player.addEventListener("ready", showState);
  for (const name of ["play", "pause", "volumechange"]) video.addEventListener(name, showState);
  video.addEventListener("click", playOrPause);
  byId("play").onclick = playOrPause;
  byId("back").onclick = () => step(-1);
  byId("forward").onclick = () => step(1);
  byId("fullscreen").onclick = () => video.requestFullscreen();
  byId("mute").onclick = () => {
    video.muted = !video.muted;
  };
  showState();
  return { " ": playOrPause, ",": () => step(-1), ".": () => step(1), "<": () => step(-10), ">": () => step(10) };
}
