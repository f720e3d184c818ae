"""Runs of a timeline's units, and what was found in one video."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from scenessl.core.timeline import Source, Timeline


@dataclass(frozen=True)
class Title:
    text: str
    generated: bool = False
    """A model drafted it, and nobody has changed it since."""


@dataclass(frozen=True, eq=False)
class Segments:
    """Segment i covers the units from `start[i]` up to `end[i]`."""

    timeline: Timeline
    start: np.ndarray
    end: np.ndarray
    titles: dict[int, Title] = field(default_factory=dict)
    """By the number of the segment, for those that have one."""

    def __len__(self) -> int:
        return len(self.start)

    @classmethod
    def from_boundaries(cls, timeline: Timeline, boundaries: np.ndarray) -> Self:
        """Segments that cover the timeline. `boundaries[i]` says whether one ends with unit i."""
        edges = np.concatenate([[0], np.flatnonzero(boundaries) + 1, [len(timeline)]])
        return cls(timeline, edges[:-1], edges[1:])

    def boundaries(self) -> np.ndarray:
        """For the cut after each unit but the last, whether a segment ends there."""
        return np.isin(np.arange(1, len(self.timeline)), self.end)

    def spans(self) -> list[dict[str, Any]]:
        """A dict for each segment, with its seconds, frames, shots and any title, as in a result file."""
        spans = [
            self.timeline.span(start, end) | {"start_shot": start, "end_shot": end}
            for start, end in zip(self.start.tolist(), self.end.tolist())
        ]
        for number, title in self.titles.items():
            spans[number]["title"] = title.text
            if title.generated:
                spans[number]["title_generated"] = True
        return spans


@dataclass(frozen=True, eq=False)
class Result:
    """A video's shots and, once it has been segmented, its scenes."""

    timeline: Timeline
    """The shots."""
    boundary_scores: np.ndarray | None = None
    """From 0 to 1; entry i belongs to the cut after shot i."""
    scenes: Segments | None = None
    """None until the video is segmented. `.spans()` lists them as dicts, and `.boundaries()` marks their cuts."""
    settings: str | None = None
    """A hash of the input and options that gave this result."""
    corrected: bool = False
    """A person has changed the shots or scenes since they were found."""
    evidence: dict[str, np.ndarray] = field(default_factory=dict)
    """What each kind of evidence, such as `colour`, added to the log odds of each cut's score."""
    reviewed: bool = False
    """A person has looked through the whole result."""
    extras: dict[str, Any] = field(default_factory=dict)
    """What a person added to the file that means nothing to scenessl, and is kept for them."""

    @property
    def source(self) -> Source:
        return self.timeline.source

    @property
    def segments(self) -> Segments:
        """The scenes, or one segment per shot where there are none."""
        return self.scenes or Segments.from_boundaries(self.timeline, np.ones(len(self.timeline) - 1, bool))

    def moved(self, video: Path) -> "Result":
        return replace(self, timeline=replace(self.timeline, source=replace(self.source, path=str(video.absolute()))))
