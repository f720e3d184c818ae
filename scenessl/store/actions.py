"""The actions in a result file."""

from dataclasses import replace
from typing import Any

import numpy as np

from scenessl.core.files import digest
from scenessl.core.spans import Actions, Spans
from scenessl.core.timeline import MAX_TIME, Source


def ranges_of(items: list[dict[str, Any]], start: str, end: str, dtype: type) -> np.ndarray | None:
    if items and all(item.get(start) is None for item in items):
        return None
    return np.array([(item[start], item[end]) for item in items], dtype).reshape(len(items), 2)


def actions_checksum(actions: Actions) -> str:
    return digest(actions.segments.rows())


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
    corrected = bool(value.get("corrected")) or value.get("checksum") != actions_checksum(actions)
    starts = segments.frames if segments.seconds is None else segments.seconds
    return replace(actions, segments=segments.take(np.argsort(starts[:, 0], kind="stable")), corrected=corrected)  # type: ignore[index]
