"""The actions in a result file."""

from dataclasses import replace
from typing import Any, Required, TypedDict

import numpy as np

from scenessl.core.errors import BadValueError, expect
from scenessl.core.spans import Actions, Spans
from scenessl.core.timeline import MAX_TIME, Source
from scenessl.runtime.files import digest
from scenessl.runtime.shapes import Number, Whole, shaped
from scenessl.store.edits import Json, Span, edited_parts, facts_of, mark, marks_in, part, ranges_of


class _Segment(Span, total=False):
    label: Required[str | Whole]
    score: Number


class _Level(TypedDict):
    labels: list[Whole]
    starts: list[Number] | None
    start_frames: list[Whole] | None


class _Found(TypedDict, total=False):
    method: str
    frames: Whole | None
    duration: Number | None
    segments: list[_Segment]
    level_sizes: Any
    levels: list[_Level]


FIELDS = set(_Found.__annotations__)
FIELDS_IN_LISTS = {"segments": set(_Segment.__annotations__)}
_MARKS_PLACE = 4


def _listed(values: np.ndarray | None) -> Any:
    return None if values is None else values.tolist()


def _parts(actions: Actions) -> dict[str, str]:
    spans = actions.segments
    return {
        "seconds": digest(_listed(spans.seconds))[:8],
        "frames": digest(_listed(spans.frames))[:8],
        "labels": digest([spans.labels, _listed(spans.scores)])[:8],
        "rest": part(facts_of(actions.source), actions.method, actions.frames, actions.duration),
    }


def _marks(ranges: np.ndarray | None) -> list[str]:
    return [] if ranges is None else [mark(row) for row in ranges]


def actions_checksum(actions: Actions) -> str:
    marks = "".join(_marks(actions.segments.seconds) + _marks(actions.segments.frames))
    return "-".join([*_parts(actions).values(), marks])


def _starts(ranges: np.ndarray | None) -> list[float] | None:
    return None if ranges is None else ranges[:, 0].tolist()


def actions_json(actions: Actions) -> Json:
    """A level is stored by column, since the finest has a segment for every few rows."""
    value: Json = {"method": actions.method, "segments": actions.segments.rows()}
    if actions.levels:
        value["level_sizes"] = [len(set(level.labels)) for level in actions.levels]
        value["levels"] = [
            {"labels": level.labels, "starts": _starts(level.seconds), "start_frames": _starts(level.frames)}
            for level in actions.levels
        ]
    return value


def _segments(items: list[_Segment], source: Source) -> Spans:
    seconds, frames = ranges_of(items, "start", "end"), ranges_of(items, "start_frame", "end_frame")
    expect(seconds is not None or frames is not None, "the segments have neither times nor frames")
    if source.rate and seconds is not None:  # a segment that was typed in needs only its times
        nominal = source.frame_at(np.nan_to_num(seconds)).clip(0)
        frames = nominal if frames is None else np.where(np.isnan(frames), nominal, frames)
    if frames is not None and np.isnan(frames).any():
        raise BadValueError(f"segment {np.isnan(frames).any(axis=1).argmax()} needs its start_frame and end_frame")
    is_scored = any("score" in item for item in items)
    scores = np.array([item.get("score", 1) for item in items], np.float64) if is_scored else None
    return Spans([item["label"] for item in items], seconds, None if frames is None else frames.astype(int), scores)


def _were_written(ranges: np.ndarray, checksum: str) -> np.ndarray:
    written = marks_in("".join(checksum.split("-")[_MARKS_PLACE:]))
    return np.array([mark(row) in written for row in ranges], bool)


def _in_step(spans: Spans, source: Source, edited: set[str], checksum: str) -> Spans:
    """Where a person changed only a segment's times, or only its frames, the others follow."""
    if spans.seconds is None or spans.frames is None or not source.rate or not edited & {"seconds", "frames"}:
        return spans
    nominal = source.frame_at(spans.seconds).clip(0)
    apart = np.abs(nominal - spans.frames) > 1
    has_old_times = _were_written(spans.seconds, checksum)[:, None]
    has_old_frames = _were_written(spans.frames, checksum)[:, None]
    frames_lead = (has_old_times & ~has_old_frames) | ("seconds" not in edited)
    seconds = np.where(apart & frames_lead, source.seconds_at(spans.frames), spans.seconds)
    return replace(spans, seconds=seconds, frames=np.where(apart & ~frames_lead, nominal, spans.frames))


def _consecutive(starts: list[Any] | None, end: float | None, count: int) -> np.ndarray | None:
    if starts is None:
        return None
    expect(end is not None and 0 < len(starts) == count, "its levels do not fit the video; take them out")
    return np.column_stack([starts, [*starts[1:], end]])


def actions_from(value: Json, source: Source, checksum: str) -> Actions:
    found: _Found = shaped(value, _Found)
    frames, duration = found.get("frames") or None, found.get("duration") or None
    expect(all(0 <= (length or 0) < MAX_TIME for length in (frames, duration)), "the video's length is out of range")
    levels = [
        Spans(
            list(level["labels"]),
            _consecutive(level["starts"], duration, len(level["labels"])),
            _consecutive(level["start_frames"], frames, len(level["labels"])),
        )
        for level in found.get("levels", [])
    ]
    segments = _segments(found["segments"], source)
    actions = Actions(found.get("method", "unknown"), source, frames, duration, segments, levels)
    edited = edited_parts(checksum, _parts(actions))
    if not segments:  # an empty list does not show whether frames and scores were known
        edited -= {"frames", "labels"}
    return replace(actions, segments=_in_step(segments, source, edited, checksum), corrected=bool(edited))


def in_order(actions: Actions) -> Actions:
    """A person may have added a segment anywhere in the list."""
    segments = actions.segments
    ranges = segments.frames if segments.seconds is None else segments.seconds
    assert ranges is not None
    return replace(actions, segments=segments.take(np.argsort(ranges[:, 0], kind="stable")))
