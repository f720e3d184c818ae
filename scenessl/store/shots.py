"""The shots and scenes in a result file. An edit of either is honoured, or else refused by name."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypedDict

import numpy as np

from scenessl.core.errors import BadValueError, expect
from scenessl.core.segments import Result, Segments, Title
from scenessl.core.timeline import Source, Timeline, Transition, TransitionKind
from scenessl.runtime.files import digest
from scenessl.runtime.shapes import Number, Whole, shaped
from scenessl.store.edits import Json, edited_parts, facts_of, part


class Span(TypedDict, total=False):
    start: Number | None
    end: Number | None
    start_frame: Whole | None
    end_frame: Whole | None


class _Shot(Span, total=False):
    transition: TransitionKind | None
    transition_frames: tuple[Whole, Whole] | None
    transition_blank: bool


class _Scene(Span, total=False):
    start_shot: Whole
    end_shot: Whole
    title: str | Whole | None
    title_generated: bool


class _Found(TypedDict, total=False):
    shots: list[_Shot]
    scenes: list[_Scene]
    boundary_scores: list[Number]
    evidence: dict[str, list[Number]]


FIELDS = set(_Found.__annotations__)
FIELDS_IN_LISTS = {"shots": set(_Shot.__annotations__), "scenes": set(_Scene.__annotations__)}
_STEADY = "steady"
_EVIDENCE_DIGITS = 3
_TYPED_SECONDS = 0.02
"""How far a typed time may lie from the cut that it means."""


def ranges_of(items: Sequence[Any], start: str, end: str) -> np.ndarray | None:
    """`[item, 2]`, with NaN for what is missing. None if every item lacks them."""
    ranges = np.array([(item.get(start), item.get(end)) for item in items], np.float64).reshape(len(items), 2)
    return None if items and np.isnan(ranges).all() else ranges


def _is_steady(timeline: Timeline) -> bool:
    """Whether times and frames follow from each other, as they do unless the frame rate varies."""
    if timeline.frames is None or timeline.seconds is None or not timeline.source.rate:
        return False
    return bool((timeline.source.frame_at(timeline.seconds) == timeline.frames).all())


def _numbers_part(frames: np.ndarray | None, scene_ends: list[Any] | None) -> str:
    return digest(None if frames is None else np.nan_to_num(frames).astype(int).tolist(), scene_ends)


def _rest_part(result: Result) -> str:
    titles = [(number, title.text, title.generated) for number, title in result.segments.titles.items()]
    transitions = [way and (way.kind, way.frames, way.blank) for way in result.timeline.transitions or []]
    evidence = [values.astype(float).round(_EVIDENCE_DIGITS) for values in result.evidence.values()]
    return part(facts_of(result.source), titles, transitions, result.boundary_scores, *evidence)


def shots_checksum(result: Result) -> str:
    timeline = result.timeline
    numbers = _numbers_part(timeline.frames, result.scenes.end.tolist() if result.scenes else None)
    rate = _STEADY if _is_steady(timeline) else "varying"
    return "-".join([numbers, part(timeline.frames), part(timeline.seconds), _rest_part(result), rate])


def shots_json(result: Result) -> Json:
    timeline = result.timeline
    shots = [timeline.span(shot, shot + 1) for shot in range(len(timeline))]
    for shot, transition in zip(shots, timeline.transitions or []):
        if transition:
            shot["transition"] = transition.kind
            if transition.frames:
                shot["transition_frames"] = list(transition.frames)
            if transition.blank:
                shot["transition_blank"] = True
    value: Json = {"shots": shots}
    if result.boundary_scores is not None:
        value["boundary_scores"] = result.boundary_scores.astype(float).tolist()
    if result.evidence:
        value["evidence"] = {
            name: values.astype(float).round(_EVIDENCE_DIGITS).tolist() for name, values in result.evidence.items()
        }
    if result.scenes is not None:
        value["scenes"] = result.scenes.spans()
    return value


def _in_step(
    frames: np.ndarray, seconds: np.ndarray, source: Source, edited: set[str], was_steady: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Where a person gave or changed only a shot's frames, or only its times, the others follow."""
    frames = np.where(np.isnan(frames), source.frame_at(np.nan_to_num(seconds)) + 0 * seconds, frames)
    seconds = np.where(np.isnan(seconds), source.seconds_at(frames).round(6), seconds)
    apart = source.frame_at(np.nan_to_num(seconds)) != frames
    changed = edited & {"frames", "seconds"}
    if not was_steady:
        expect(len(changed) != 1, "the frame rate varies, so change both a shot's times and its frames")
    elif changed == {"frames"}:
        seconds = np.where(apart, source.seconds_at(frames).round(6), seconds)
    elif changed == {"seconds"}:
        frames = np.where(apart, source.frame_at(np.nan_to_num(seconds)), frames)
        seconds = np.where(apart, source.seconds_at(frames).round(6), seconds)
    else:
        shot = apart.any(axis=1).argmax()
        expect(not apart.any(), f"the times of shot {shot} disagree with its frames at the source's fps and offset")
    return frames, seconds


def _timeline(shots: list[_Shot], source: Source, checksum: str) -> tuple[Timeline, bool]:
    """With whether its times or frames were edited."""
    frames, seconds = ranges_of(shots, "start_frame", "end_frame"), ranges_of(shots, "start", "end")
    _, _, later_parts = checksum.partition("-")
    edited = edited_parts(later_parts, {"frames": part(frames), "seconds": part(seconds)}) if later_parts else set()
    if source.rate and frames is not None:
        unknown = np.full_like(frames, np.nan)
        frames, seconds = _in_step(frames, unknown if seconds is None else seconds, source, edited, _STEADY in checksum)
    for ranges, name in ((frames, "start_frame and end_frame"), (seconds, "start and end")):
        if ranges is not None:
            expect(not np.isnan(ranges).any(), f"shot {np.isnan(ranges).any(axis=1).argmax()} needs its {name}")
    if frames is not None:
        frames = frames.astype(np.int64)
        overlapping = frames[:-1, 1] > frames[1:, 0]
        if edited and overlapping.any():
            raise BadValueError(
                f"shot {overlapping.argmax()} ends after the next one starts; change both to move a cut"
            )
    transitions = [
        Transition(kind, shot.get("transition_frames"), shot.get("transition_blank", False))
        if (kind := shot.get("transition"))
        else None
        for shot in shots
    ]
    return Timeline(len(shots), frames, seconds, source, transitions if any(transitions) else None), bool(edited)


def _shots_named(scene: Any, side: str, number: int, timeline: Timeline) -> set[int]:
    """The cuts that a scene's time and frame put its `start` or `end` at, each as the count of shots before it."""
    column, named = ("start", "end").index(side), set()
    for key, ranges, slack in ((side, timeline.seconds, _TYPED_SECONDS), (f"{side}_frame", timeline.frames, 0)):
        if scene.get(key) is None:
            continue
        if ranges is None:
            raise BadValueError(f"scene {number} has a {key}, but the shots have none; give its {side}_shot")
        edges = ranges[:, column]
        after = int(edges.searchsorted(scene[key]))
        nearest = min(max(after - 1, 0), min(after, len(edges) - 1), key=lambda shot: abs(edges[shot] - scene[key]))
        expect(
            abs(edges[nearest] - scene[key]) <= slack,
            f"the {key} of scene {number} is {scene[key]}, which is at no cut; the nearest is {edges[nearest]}",
        )
        named.add(nearest + column)
    return named


def _boundary(scenes: list[_Scene], number: int, timeline: Timeline) -> int | None:
    """The first shot of a scene, from whichever of its own fields, or of the end of the scene before, was edited."""
    before = scenes[number - 1] if number else _Scene()
    after = scenes[number] if number < len(scenes) else _Scene()
    written = after.get("start_shot") if after else before.get("end_shot")
    named = _shots_named(after, "start", number, timeline)
    if written is not None or not named:  # a scene that was typed in overrules the end of the one that it splits
        named |= _shots_named(before, "end", number - 1, timeline)
    named.discard(written)
    expect(len(named) < 2, f"the times and frames at the start of scene {number} name different cuts")
    return named.pop() if named else written


def _scenes(scenes: list[_Scene], timeline: Timeline, numbers_rule: bool) -> Segments:
    """If `numbers_rule`, times and frames are taken for what an edit of the shot numbers left behind."""
    expect(scenes, "it has an empty list of scenes")
    if numbers_rule and all("start_shot" in scene and "end_shot" in scene for scene in scenes):
        ranges: list[Any] = [(scene["start_shot"], scene["end_shot"]) for scene in scenes]
    else:
        edges = [_boundary(scenes, number, timeline) for number in range(len(scenes) + 1)]
        edges[-1] = len(timeline) if edges[-1] is None else edges[-1]
        ranges = list(pairwise(edges))
        for number, scene in enumerate(scenes[1:], 1):
            was_moved = scene.get("start_shot") not in (None, scenes[number - 1].get("end_shot", edges[number]))
            expect(not was_moved, f"scene {number} has a start_shot that is not the end_shot of the scene before it")
    reached = 0
    for number, (start, end) in enumerate(ranges):
        expect(
            end is not None and reached == start < end <= len(timeline),
            f"scene {number} covers shots {start} to {end}, but must start at {reached} "
            f"and end after that, at {len(timeline)} at most",
        )
        reached = end
    expect(reached == len(timeline), f"the scenes end at shot {reached}, but there are {len(timeline)} shots")
    titles = {
        number: Title(str(scene["title"]), scene.get("title_generated", False))
        for number, scene in enumerate(scenes)
        if scene.get("title") not in (None, "")
    }
    starts, ends = np.array(ranges).T
    return Segments(timeline, starts, ends, titles)


def _for_each_cut(values: list[float], name: str, timeline: Timeline) -> np.ndarray:
    cuts = len(timeline) - 1
    expect(len(values) == cuts, f"'{name}' must be {cuts} numbers, one for each cut; mend it, or take it out")
    return np.array(values, np.float64)


def shots_from(value: Json, source: Source, checksum: str) -> Result:
    found: _Found = shaped(value, _Found)
    expect(found["shots"], "there are no shots")
    timeline, is_corrected = _timeline(found["shots"], source, checksum)
    result = Result(timeline)
    if "boundary_scores" in found:
        scores = _for_each_cut(found["boundary_scores"], "boundary_scores", timeline)
        expect(((scores >= 0) & (scores <= 1)).all(), "'boundary_scores' must be numbers from 0 to 1")
        evidence = {name: _for_each_cut(row, "evidence", timeline) for name, row in found.get("evidence", {}).items()}
        result = replace(result, boundary_scores=scores, evidence=evidence)

    written_ends = [scene.get("end_shot") for scene in found["scenes"]] if "scenes" in found else None
    numbers, *later_parts = checksum.split("-")
    is_corrected |= numbers != _numbers_part(timeline.frames, written_ends)
    if "scenes" in found:
        scenes = _scenes(found["scenes"], timeline, numbers_rule=is_corrected)
        result = replace(result, scenes=scenes)
        is_corrected |= scenes.end.tolist() != written_ends
    if len(later_parts) > 2:
        is_corrected |= later_parts[2] != _rest_part(result)
    else:  # release 0.2.0 hashed nothing else, and wrote no titles
        is_corrected |= bool(result.segments.titles)
    return replace(result, corrected=is_corrected)
