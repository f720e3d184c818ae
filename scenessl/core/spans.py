"""Labelled stretches of a video, which may overlap, and the actions found in one video."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from scenessl.core.errors import BadValueError
from scenessl.core.timeline import MAX_TIME, Source, Timeline


def runs(values: np.ndarray) -> np.ndarray:
    """`[run, 2]`: where each stretch of equal values starts and ends."""
    edges = np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])
    return np.column_stack([edges[:-1], edges[1:]])[: len(values)]


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The intersection over union of each of `[m, 2]` ranges with each of `[n, 2]`."""
    shared = (np.minimum(first[:, 1:], second[:, 1]) - np.maximum(first[:, :1], second[:, 0])).clip(0)
    return shared / (np.diff(first) + np.diff(second).T - shared).clip(1e-12)


def touching(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of the pairs of closed ranges that meet. It is quick if `second` is in order."""
    latest_end_so_far = np.maximum.accumulate(second[:, 1])
    earliest_start_to_come = np.minimum.accumulate(second[::-1, 0])[::-1]
    # Each of the first can meet only a run of the second, and all those pairs are then tried.
    run_starts = latest_end_so_far.searchsorted(first[:, 0])
    counts = (earliest_start_to_come.searchsorted(first[:, 1], "right") - run_starts).clip(0)
    rows = np.repeat(np.arange(len(first)), counts)
    place_in_run = np.arange(len(rows)) - (counts.cumsum() - counts)[rows]
    columns = run_starts[rows] + place_in_run
    meet = (first[rows, 0] <= second[columns, 1]) & (first[rows, 1] >= second[columns, 0])
    return rows[meet], columns[meet]


@dataclass(frozen=True, eq=False)
class Spans:
    """Stretches of a video, each with a label. They may overlap."""

    labels: list[Any]
    """Class names, or the numbers of clusters."""
    seconds: np.ndarray | None = None
    """`[span, 2]`, where known."""
    frames: np.ndarray | None = None
    """`[span, 2]` first frame and end frame, where known."""
    scores: np.ndarray | None = None
    """The higher, the surer."""

    def __post_init__(self) -> None:
        if not isinstance(self.labels, list) or not all(isinstance(label, str | int) for label in self.labels):
            raise BadValueError("a segment's label must be a name or a whole number")
        for name, ranges in (("seconds", self.seconds), ("frames", self.frames)):
            if ranges is None:
                continue
            wrong = ~(np.abs(ranges) < MAX_TIME).all(axis=1) | (ranges[:, 1] < ranges[:, 0])
            if wrong.any():
                raise BadValueError(f"segment {wrong.argmax()} has the {name} {ranges[wrong.argmax()].tolist()}")
        if self.scores is not None and not np.isfinite(self.scores).all():
            raise BadValueError(f"segment {np.isfinite(self.scores).argmin()} has a score that is not a number")

    def __len__(self) -> int:
        return len(self.labels)

    @classmethod
    def of_units(cls, timeline: Timeline, labels: np.ndarray) -> Self:
        """From a label for each unit."""
        starts, ends = runs(labels).T

        def joined(ranges: np.ndarray | None) -> np.ndarray | None:
            return None if ranges is None else np.column_stack([ranges[starts, 0], ranges[ends - 1, 1]])

        return cls(labels[starts].tolist(), joined(timeline.seconds), joined(timeline.frames))

    def take(self, places: np.ndarray) -> "Spans":
        def taken(column: np.ndarray | None) -> np.ndarray | None:
            return None if column is None else column[places]

        labels = [self.labels[place] for place in places]
        return Spans(labels, taken(self.seconds), taken(self.frames), taken(self.scores))

    def rows(self) -> list[dict[str, Any]]:
        """A dict for each span, with its seconds, frames, label and any score, as in a result file."""
        unknown = [[None, None]] * len(self)
        seconds = unknown if self.seconds is None else self.seconds.tolist()
        frames = unknown if self.frames is None else self.frames.tolist()
        rows = [
            {"start": start, "end": end, "start_frame": start_frame, "end_frame": end_frame, "label": label}
            for (start, end), (start_frame, end_frame), label in zip(seconds, frames, self.labels)
        ]
        if self.scores is not None:
            for row, score in zip(rows, self.scores.tolist()):
                row["score"] = score
        return rows


@dataclass(frozen=True, eq=False)
class Actions:
    """What one method found in one video."""

    method: str
    source: Source
    frames: int | None
    duration: float | None
    segments: Spans
    """In order of their starts."""
    levels: list[Spans] = field(default_factory=list)
    """TW-FINCH's whole hierarchy, finest first."""
    settings: str | None = None
    """A hash of the input and options that gave this result."""
    corrected: bool = False
    """A person has changed the segments since they were found."""
    reviewed: bool = False
    """A person has looked through the whole result."""
    extras: dict[str, Any] = field(default_factory=dict)
    """What a person added to the file that means nothing to scenessl, and is kept for them."""

    @classmethod
    def on(cls, timeline: Timeline, method: str, segments: Spans, levels: list[Spans] | None = None) -> Self:
        whole = timeline.span(0, len(timeline))
        return cls(method, timeline.source, whole["end_frame"], whole["end"], segments, levels or [])

    def moved(self, video: Path) -> "Actions":
        return replace(self, source=replace(self.source, path=str(video.absolute())))
