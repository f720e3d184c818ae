"""The actions in a result file."""

from dataclasses import replace
from typing import Any

import numpy as np

from scenessl.core.spans import Actions, Spans
from scenessl.core.timeline import MAX_TIME, Source
from scenessl.runtime.files import digest


def ranges_of(items: list[dict[str, Any]], start: str, end: str, dtype: type) -> np.ndarray | None:
    if items and all(item.get(start) is None for item in items):
        return None
    return np.array([(item[start], item[end]) for item in items], dtype).reshape(len(items), 2)


def actions_checksum(actions: Actions) -> str:
    """Of the times, the frames, and the rest, so that it shows which a person has edited."""
    spans = actions.segments
    seconds, frames, scores = (
        None if own is None else own.tolist() for own in (spans.seconds, spans.frames, spans.scores)
    )
    return "-".join(digest(part)[:8] for part in (seconds, frames, [spans.labels, scores]))


def _reconciled(spans: Spans, source: Source, times_edited: bool, frames_edited: bool) -> Spans:
    """Where a person changed only the times, or only the frames, the others follow."""
    if spans.seconds is None or spans.frames is None or not source.rate:
        return spans
    frames = np.rint((spans.seconds - source.offset) * float(source.rate)).clip(0, MAX_TIME).astype(int)
    apart = np.abs(frames - spans.frames) > 1
    if frames_edited and not times_edited:
        return replace(spans, seconds=np.where(apart, spans.frames / float(source.rate) + source.offset, spans.seconds))
    return replace(spans, frames=np.where(apart & times_edited, frames, spans.frames))


def actions_json(actions: Actions) -> dict[str, Any]:
    """A level is stored by column, since the finest has a segment for every few rows."""
    value: dict[str, Any] = {"method": actions.method, "segments": actions.segments.rows()}
    if actions.levels:
        value["level_sizes"] = [len(set(level.labels)) for level in actions.levels]
        value["levels"] = [
            {"labels": level.labels}
            | {key: None if own is None else own[:, 0].tolist() for key, own in _starts(level).items()}
            for level in actions.levels
        ]
    return value


def _starts(level: Spans) -> dict[str, np.ndarray | None]:
    return {"starts": level.seconds, "start_frames": level.frames}


def actions_from(value: dict[str, Any], source: Source) -> Actions:
    items = value["segments"]
    if source.rate:  # a segment that was typed in needs only its times
        items = [item if item.get("start") is None else {"start_frame": 0, "end_frame": 0} | item for item in items]
    labels = [item["label"] for item in items]
    scored = any("score" in item for item in items)
    segments = Spans(
        labels,
        ranges_of(items, "start", "end", np.float64),
        ranges_of(items, "start_frame", "end_frame", np.int64),
        np.array([item.get("score", 1) for item in items], np.float64) if scored else None,
    )
    if segments.seconds is None and segments.frames is None:
        raise ValueError("the segments have neither times nor frames")
    frames, duration = (
        kind(value[key]) if value.get(key) else None for key, kind in (("frames", int), ("duration", float))
    )

    def consecutive(starts: list[float] | None, end: float | None) -> np.ndarray | None:
        return None if starts is None else np.column_stack([starts, [*starts[1:], end]])

    levels = [
        Spans(level["labels"], consecutive(level["starts"], duration), consecutive(level["start_frames"], frames))
        for level in value.get("levels", [])
    ]
    method = str(value.get("method", "unknown"))
    if not all(0 <= (own or 0) < MAX_TIME for own in (frames, duration)):
        raise ValueError("the video's length is out of range")
    actions = Actions(method, source, frames, duration, segments, levels, value.get("settings"))  # type: ignore[arg-type]
    held, now = [*str(value.get("checksum")).split("-"), ""], actions_checksum(actions).split("-")
    segments = _reconciled(segments, source, held[0] != now[0], held[1] != now[1])
    starts = segments.frames if segments.seconds is None else segments.seconds
    order = np.argsort(starts[:, 0], kind="stable")  # type: ignore[index]
    return replace(actions, segments=segments.take(order), corrected=bool(value.get("corrected")) or held[:3] != now)
