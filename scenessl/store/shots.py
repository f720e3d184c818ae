"""The shots and scenes in a result file. An edit of either is honoured, or else refused by name."""

from dataclasses import replace
from typing import NamedTuple, TypedDict

import numpy as np

from scenessl.core.errors import expect
from scenessl.core.segments import Result, Title
from scenessl.core.timeline import Source, Timeline, Transition, TransitionKind
from scenessl.runtime.files import digest
from scenessl.runtime.shapes import Number, Whole, shaped
from scenessl.store.edits import Json, Span, facts_of, marks_in, part, ranges_of
from scenessl.store.scenes import Scene, WrittenScenes, edge_marks


class _Shot(Span, total=False):
    transition: TransitionKind | None
    transition_frames: tuple[Whole, Whole] | None
    transition_blank: bool


class _Found(TypedDict, total=False):
    shots: list[_Shot]
    scenes: list[Scene]
    boundary_scores: list[Number]
    evidence: dict[str, list[Number]]


FIELDS = set(_Found.__annotations__)
FIELDS_IN_LISTS = {"shots": set(_Shot.__annotations__), "scenes": set(Scene.__annotations__)}
_STEADY = "steady"
_EVIDENCE_DIGITS = 3


class _Checksum(NamedTuple):
    """Release 0.2.0 wrote only the first part."""

    numbers: str
    frames: str = ""
    seconds: str = ""
    rest: str = ""
    rate: str = ""
    edges: str = ""


def _is_steady(timeline: Timeline) -> bool:
    """Whether times and frames follow from each other, as they do unless the frame rate varies."""
    if timeline.frames is None or timeline.seconds is None or not timeline.source.rate:
        return False
    return bool((timeline.source.frame_at(timeline.seconds) == timeline.frames).all())


def _numbers_part(frames: np.ndarray | None, scene_ends: list[int] | None) -> str:
    return digest(None if frames is None else np.nan_to_num(frames).astype(int).tolist(), scene_ends)


def _titles(result: Result) -> dict[int, Title]:
    return result.scenes.titles if result.scenes else {}


def _rest_part(result: Result) -> str:
    titles = [(number, title.text, title.generated) for number, title in _titles(result).items()]
    transitions = [way and (way.kind, way.frames, way.blank) for way in result.timeline.transitions or []]
    evidence = [values.astype(float).round(_EVIDENCE_DIGITS) for values in result.evidence.values()]
    return part(facts_of(result.source), titles, transitions, result.boundary_scores, *evidence)


def shots_checksum(result: Result) -> str:
    timeline = result.timeline
    numbers = _numbers_part(timeline.frames, result.scenes.end.tolist() if result.scenes else None)
    rate = _STEADY if _is_steady(timeline) else "varying"
    edges = edge_marks(result.scenes) if result.scenes else ""
    return "-".join(_Checksum(numbers, part(timeline.frames), part(timeline.seconds), _rest_part(result), rate, edges))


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


def _frames_at(seconds: np.ndarray, source: Source) -> np.ndarray:
    """With NaN where a time is missing."""
    return np.where(np.isnan(seconds), np.nan, source.frame_at(np.nan_to_num(seconds)))


def _in_step(
    frames: np.ndarray, seconds: np.ndarray, source: Source, edited: set[str], was_steady: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Where a person gave or changed only a shot's frames, or only its times, the others follow."""
    frames = np.where(np.isnan(frames), _frames_at(seconds, source), frames)
    apart = _frames_at(seconds, source) != frames
    if not was_steady:
        expect(len(edited) != 1, "the frame rate varies, so change both a shot's times and its frames")
        apart = np.isnan(seconds)
    elif edited == {"seconds"}:
        frames = np.where(np.isnan(seconds), frames, _frames_at(seconds, source))
    elif edited != {"frames"}:
        wrong = (apart & ~np.isnan(seconds)).any(axis=1)
        cause = f"the times of shot {wrong.argmax()} disagree with its frames at the source's fps and offset"
        expect(not wrong.any(), cause)
    return frames, np.where(apart, source.seconds_at(frames).round(6), seconds)


def _transition(shot: _Shot) -> Transition | None:
    kind = shot.get("transition")
    return Transition(kind, shot.get("transition_frames"), shot.get("transition_blank", False)) if kind else None


def _timeline(
    shots: list[_Shot], source: Source, written: _Checksum, scene_ends: list[int] | None
) -> tuple[Timeline, bool]:
    """With whether its times or frames were edited."""
    frames, seconds = ranges_of(shots, "start_frame", "end_frame"), ranges_of(shots, "start", "end")
    edited = set()
    if written.frames and written.frames != part(frames):
        edited.add("frames")
    if written.seconds and written.seconds != part(seconds):
        edited.add("seconds")
    if source.rate and frames is not None:
        seconds = np.full_like(frames, np.nan) if seconds is None else seconds
        was_steady = written.rate == _STEADY
        # Release 0.2.0 hashed only the frames. If those that the times imply have that hash, they are what it wrote.
        if not written.frames and written.numbers == _numbers_part(_frames_at(seconds, source), scene_ends):
            was_steady = True
            if written.numbers != _numbers_part(frames, scene_ends):
                edited.add("frames")
        frames, seconds = _in_step(frames, seconds, source, edited, was_steady)
    for ranges, name in ((frames, "start_frame and end_frame"), (seconds, "start and end")):
        if ranges is not None:
            lacking = np.isnan(ranges).any(axis=1)
            expect(not lacking.any(), f"shot {lacking.argmax()} needs its {name}")
    if frames is not None:
        frames = frames.astype(np.int64)
        overlaps = np.append(frames[:-1, 1] > frames[1:, 0], False)
        cause = f"shot {overlaps.argmax()} ends after the next one starts; change both to move a cut"
        expect(not (edited and overlaps.any()), cause)
    transitions = [_transition(shot) for shot in shots]
    return Timeline(len(shots), frames, seconds, source, transitions if any(transitions) else None), bool(edited)


def _for_each_cut(values: list[float], name: str, timeline: Timeline) -> np.ndarray:
    cuts = len(timeline) - 1
    expect(len(values) == cuts, f"'{name}' must be {cuts} numbers, one for each cut; mend it, or take it out")
    return np.array(values, np.float64)


def shots_from(value: Json, source: Source, checksum: str) -> Result:
    found: _Found = shaped(value, _Found)
    expect(found["shots"], "there are no shots")
    scenes = found.get("scenes")
    ends = None if scenes is None else [scene["end_shot"] for scene in scenes if "end_shot" in scene]
    written = _Checksum(*checksum.split("-")[: len(_Checksum._fields)])
    timeline, cuts_were_moved = _timeline(found["shots"], source, written, ends)
    result = Result(timeline)
    if "boundary_scores" in found:
        scores = _for_each_cut(found["boundary_scores"], "boundary_scores", timeline)
        expect(((scores >= 0) & (scores <= 1)).all(), "'boundary_scores' must be numbers from 0 to 1")
        evidence = {name: _for_each_cut(row, "evidence", timeline) for name, row in found.get("evidence", {}).items()}
        result = replace(result, boundary_scores=scores, evidence=evidence)
    numbers_were_edited = written.numbers != _numbers_part(timeline.frames, ends)
    if scenes is not None:
        as_written = WrittenScenes(scenes, timeline, numbers_were_edited, cuts_were_moved, marks_in(written.edges))
        result = replace(result, scenes=as_written.read())
    scenes_were_moved = result.scenes is not None and result.scenes.end.tolist() != ends
    # Release 0.2.0 did not hash the rest, and wrote no titles.
    rest_was_edited = written.rest != _rest_part(result) if written.rest else bool(_titles(result))
    return replace(result, corrected=cuts_were_moved or numbers_were_edited or scenes_were_moved or rest_was_edited)
