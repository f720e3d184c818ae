// A result as a list of shots, and the edits that can be made to it. No edit changes the list that it is given.
//
// A shot has its `fields` from the file, and lies `from` and `to` two moments: seconds or, with no times, shot numbers.
// Its `score` and `evidence` are those of the cut at its start. If it `opens` a scene, it holds the scene's `title`,
// and as `scene` the fields that the file gave it, among which may be a user's own.

import { data } from "scenessl/dom.js";
import { lastAtMost } from "scenessl/time.js";

const { result } = data;
export const timed = result.shots[0].start !== null;
export const scored = "boundary_scores" in result;

export const shotAt = (shots, moment) => lastAtMost(shots, moment, (shot) => shot.from);

export function scenesOf(shots) {
  const starts = [...shots.keys()].filter((index) => shots[index].opens);
  return starts.map((start, scene) => ({ start, end: starts[scene + 1] ?? shots.length }));
}

// A person may have edited a scene's times or frames and not its shot numbers, which only scenessl itself can resolve.
function liesOn(scene, firstShot, lastShot) {
  const agrees = (key, shot) => (scene[key] ?? shot.fields[key]) === shot.fields[key];
  if (!firstShot || !lastShot) return false;
  const startAgrees = agrees("start", firstShot) && agrees("start_frame", firstShot);
  return startAgrees && agrees("end", lastShot) && agrees("end_frame", lastShot);
}

export function read(value) {
  const kinds = Object.entries(value.evidence ?? {});
  const shots = value.shots.map((fields, index) => ({
    fields,
    from: timed ? fields.start : index,
    to: timed ? fields.end : index + 1,
    score: value.boundary_scores?.[index - 1] ?? 0,
    evidence: Object.fromEntries(kinds.map(([kind, weights]) => [kind, weights[index - 1] ?? 0])),
    opens: index === 0,
    title: "",
    generated: false,
  }));
  shots.forEach(({ from, to }, index) => {
    const inOrder = Number.isFinite(from) && from < to && !(from <= shots[index - 1]?.from);
    if (!inOrder) throw new RangeError(`shot ${index} is empty or out of order`);
  });
  (value.scenes ?? []).forEach((scene, number) => {
    const shot = shots[scene.start_shot];
    if (!liesOn(scene, shot, shots[scene.end_shot - 1])) {
      throw new RangeError(
        `the time of scene ${number + 1} disagrees with its shots; export the file as a page instead`,
      );
    }
    Object.assign(shot, {
      scene,
      opens: true,
      title: String(scene.title ?? ""),
      generated: Boolean(scene.title_generated),
    });
  });
  return shots;
}

function sceneFields(shots, { start, end }) {
  const { fields: first, scene, title, generated } = shots[start];
  const last = shots[end - 1].fields;
  const times = { start: first.start, end: last.end, start_frame: first.start_frame, end_frame: last.end_frame };
  // JSON leaves out what is undefined.
  const naming = { title: title || undefined, title_generated: (title && generated) || undefined };
  return { ...scene, ...times, start_shot: start, end_shot: end, ...naming };
}

function isOnTheNominalRate({ fields }) {
  const { rate, offset } = data.timecode;
  return Math.round((fields.start - offset) * rate) === fields.start_frame;
}

export function write(shots) {
  const fields = { shots: shots.map((shot) => shot.fields) };
  // The checksum ends by saying whether times follow from frames, and a new cut may be the first to show otherwise.
  if (data.timecode && !shots.every(isOnTheNominalRate)) fields.checksum = result.checksum.replace("steady", "varying");
  const cuts = shots.slice(1);
  if (scored) fields.boundary_scores = cuts.map((shot) => shot.score);
  if (result.evidence) {
    const weightsOf = (kind) => [kind, cuts.map((shot) => shot.evidence[kind] ?? 0)];
    fields.evidence = Object.fromEntries(Object.keys(result.evidence).map(weightsOf));
  }
  const scenes = scenesOf(shots);
  if (result.scenes || scenes.length > 1 || shots[0].title) {
    fields.scenes = scenes.map((scene) => sceneFields(shots, scene));
  }
  return fields;
}

export const withTitle = (shots, index, title, generated = false) =>
  shots.with(index, { ...shots[index], title, generated });

export const withBoundary = (shots, index) => shots.with(index, { ...shots[index], opens: true });

// The joined scene keeps the earlier title, unless the later one is the only one, or the only one that a person gave.
export function withoutBoundary(shots, index) {
  const { title, generated } = shots[index];
  const earlier = shots.findLastIndex((shot, place) => shot.opens && place < index);
  const joined = shots.with(index, { ...shots[index], opens: false, title: "" });
  const takesLater = !shots[earlier].title || (shots[earlier].generated && title && !generated);
  return takesLater ? withTitle(joined, earlier, title, generated) : joined;
}

const endingAt = (shot, { frame, time }) => ({
  ...shot,
  to: time,
  fields: { ...shot.fields, end: time, end_frame: frame },
});

function startingAt(shot, { frame, time }) {
  const fields = { ...shot.fields, start: time, start_frame: frame };
  const [first, end] = fields.transition_frames ?? [frame, frame];
  if (frame < first || frame > end) {
    // The cut has left the dissolve or fade that it stood for.
    fields.transition = "cut";
    delete fields.transition_frames;
    delete fields.transition_blank;
  }
  return { ...shot, from: time, fields };
}

// `edge` has the `frame` that is to start a shot, and its `time`. No method has scored the new cut.
export function withCut(shots, index, edge) {
  const shot = shots[index];
  const { end, end_frame } = shot.fields;
  const fields = { start: edge.time, end, start_frame: edge.frame, end_frame, transition: "cut" };
  const later = { fields, from: edge.time, to: shot.to, score: 0, evidence: {}, opens: false, title: "" };
  return shots.toSpliced(index, 1, endingAt(shot, edge), later);
}

// Moves the cut at the start of shot `index`.
export const withCutMoved = (shots, index, edge) =>
  shots.toSpliced(index - 1, 2, endingAt(shots[index - 1], edge), startingAt(shots[index], edge));

export function withoutCut(shots, index) {
  const joined = shots[index].opens ? withoutBoundary(shots, index) : shots;
  const { end, end_frame } = shots[index].fields;
  return joined.toSpliced(index - 1, 2, endingAt(joined[index - 1], { frame: end_frame, time: end }));
}
