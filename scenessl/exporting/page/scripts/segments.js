// A result as a list of actions in order of their starts, and the edits that can be made to it.
//
// A segment has its `fields` from the file, and lies `from` and `to` two moments: seconds or, with no times, frames.
// An `edge` has a `moment`, and the `frame` there if frames are known.

import { data } from "scenessl/dom.js";

const { result } = data;
export const timed = result.duration !== null;
export const scored = result.segments.some((segment) => "score" in segment);
export const last = (timed ? result.duration : result.frames) ?? 1;

export const titleOf = (label) => (typeof label === "number" ? `Action ${label}` : label);

function segmentOf(fields) {
  const [from, to] = timed ? [fields.start, fields.end] : [fields.start_frame, fields.end_frame];
  return { fields, from, to, title: titleOf(fields.label) };
}

const inOrder = (segments) => segments.toSorted((a, b) => a.from - b.from);

export function read(value) {
  const segments = value.segments.map(segmentOf);
  const wrong = segments.findIndex(({ from, to, title }) => !(from <= to) || typeof title !== "string");
  if (wrong >= 0) throw new RangeError(`segment ${wrong} lacks a label, or ends before it starts`);
  return inOrder(segments);
}

export const write = (segments) => ({ segments: segments.map((segment) => segment.fields) });

// One level of a hierarchy of clusters, whose segments follow each other without gaps.
export function ofLevel({ labels, starts, start_frames }) {
  return labels.map((label, index) =>
    segmentOf({
      start: starts?.[index] ?? null,
      end: starts && (starts[index + 1] ?? result.duration),
      start_frame: start_frames?.[index] ?? null,
      end_frame: start_frames && (start_frames[index + 1] ?? result.frames),
      label,
    }),
  );
}

const changed = (segment, fields) => segmentOf({ ...segment.fields, ...fields });

// `side` is "start" or "end".
function sideAt(side, { moment, frame }) {
  const framed = result.segments[0]?.start_frame !== null;
  return { [side]: timed ? moment : null, [`${side}_frame`]: framed ? frame : null };
}

// A name that is already a group's joins that group, even if its label is a cluster's number.
export function relabelled(segments, chosen, title) {
  const label = segments.find((segment) => segment.title === title)?.fields.label ?? title;
  return segments.map((segment) => (chosen.includes(segment) ? changed(segment, { label }) : segment));
}

// Clusters leave no gaps, so there the neighbour's side moves too. Returns null if a segment would be left empty.
export function withSideMoved(segments, segment, side, edge) {
  const touches = (other) => (side === "start" ? other.to === segment.from : other.from === segment.to);
  const neighbour = scored ? null : segments.find(touches);
  const moved = [changed(segment, sideAt(side, edge))];
  if (neighbour) moved.push(changed(neighbour, sideAt(side === "start" ? "end" : "start", edge)));
  if (moved.some(({ from, to }) => from >= to)) return null;
  return inOrder([...segments.filter((other) => other !== segment && other !== neighbour), ...moved]);
}

export const without = (segments, segment) => segments.filter((other) => other !== segment);

export function withSplit(segments, segment, edge) {
  const halves = [changed(segment, sideAt("end", edge)), changed(segment, sideAt("start", edge))];
  return inOrder([...without(segments, segment), ...halves]);
}

// What a person adds is as sure as the surest detection.
export function withNew(segments, label, start, end) {
  const fields = { ...sideAt("start", start), ...sideAt("end", end), label };
  if (scored) fields.score = segments.reduce((best, segment) => Math.max(best, segment.fields.score), 1);
  return inOrder([...segments, segmentOf(fields)]);
}
