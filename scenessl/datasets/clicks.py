"""Moments that a person clicked: on the background, as in BackTAL, or on an action, as in SF-Net, LACP and HR-Pro."""

import math
from dataclasses import dataclass

from scenessl.core.errors import require
from scenessl.datasets.records import class_key, read_records, video_key
from scenessl.runtime.files import PathLike, existing


@dataclass(frozen=True)
class Click:
    moment: float
    in_frames: bool
    """The moment is a frame's number, and not seconds."""
    label: str | None
    """None on the background."""


def read_clicks(path: PathLike) -> dict[str, list[Click]]:
    """By `video_key`."""
    records = read_records(existing(path))
    columns = records.columns or {"video": 0, "start": 1} | ({"label": 2} if max(map(len, records.rows)) > 2 else {})
    require("point" in columns or "start" in columns, f"{path}: has no column named Start, time or point")
    names = records.texts(columns["video"])
    moments = records.values(columns.get("point", columns.get("start", 0)))
    require(all(0 <= moment < math.inf for moment in moments), f"{path}: has a click before the start of a video")
    labels = records.texts(columns["label"], not records.columns) if "label" in columns else ["background"] * len(names)
    clicks: dict[str, list[Click]] = {}
    for name, moment, label in zip(names, moments, labels):
        background = class_key(label) in ("background", "backgroundbackground")
        clicks.setdefault(video_key(name), []).append(Click(moment, "point" in columns, None if background else label))
    return clicks
