"""Moments that a person clicked: on the background, as in BackTAL, or on an action, as in SF-Net, LACP and HR-Pro."""

import math
from dataclasses import dataclass

from scenessl.core.errors import require
from scenessl.datasets.records import class_key, read_records, video_key
from scenessl.runtime.files import PathLike, existing

_BACKGROUND = ("background", "backgroundbackground")


@dataclass(frozen=True)
class Click:
    moment: float
    in_frames: bool
    """The moment is a frame's number, and not seconds."""
    label: str | None
    """None on the background."""


def read_clicks(path: PathLike) -> dict[str, list[Click]]:
    """By `video_key`."""
    table = read_records(existing(path))
    columns = table.columns
    if not columns:
        columns = {"video": 0, "start": 1}
        if any(len(cells) > 2 for cells in table.rows):
            columns["label"] = 2
        table.refuse([len(cells) > 3 and not table.spaced for cells in table.rows], "expected video, seconds and class")
    in_frames = "point" in columns
    require(in_frames or "start" in columns, f"{path}: has no column named Start, time or point")
    names = table.texts(columns["video"])
    moments = table.numbers(columns["point" if in_frames else "start"])
    table.refuse([not 0 <= moment < math.inf for moment in moments], "the click is outside the video")
    labels = ["background"] * len(names)
    if "label" in columns:
        labels = table.texts(columns["label"], to_the_end=not table.columns)
    clicks: dict[str, list[Click]] = {}
    for name, moment, label in zip(names, moments, labels):
        click = Click(moment, in_frames, None if class_key(label) in _BACKGROUND else label)
        clicks.setdefault(video_key(name), []).append(click)
    return clicks
