"""One person's scenes for one film, in each form that they are published or typed, as labels of a timeline's cuts."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from scenessl.core.errors import InputError, MismatchError, require
from scenessl.core.labels import BOUNDARY, UNKNOWN, scene_numbers
from scenessl.core.segments import Result, Segments, Title
from scenessl.core.timeline import Source, Timeline
from scenessl.datasets.copies import Unit, shared_unit
from scenessl.datasets.times import TypedTime, rising_seconds
from scenessl.runtime.tables import Table

_PAST_THE_END = 1.05
"""A scene may start this far into the film, since labels are often made on a slightly longer copy."""
_FILMS_OPENING = 1.0
"""A lone start within this many seconds means that the film is one scene."""
_LEAST_SHARE_LABELLED = 1 / 3
"""Ranges of frames that end sooner than this are more likely to be seconds."""
_SHOT_COUNT_SLACK = 2
"""MovieNet's files disagree by this much on how many shots a film has."""


class Annotation:
    counts_shots: ClassVar[bool] = False
    """It numbers a data set's shots, rather than giving frames or times."""

    def labels(self, timeline: Timeline) -> np.ndarray:
        """For the cut after each shot but the last."""
        raise NotImplementedError

    def titles(self, timeline: Timeline) -> dict[int, Title]:
        """By the number of the scene on that timeline."""
        return {}


@dataclass(frozen=True, eq=False)
class CutLabels(Annotation):
    """A label for each shot. MovieNet has a film with one row too many and a film with one too few."""

    counts_shots = True
    origin: object
    shots: np.ndarray
    values: np.ndarray

    def labels(self, timeline: Timeline) -> np.ndarray:
        order = np.argsort(self.shots, kind="stable")
        for expected, shot in enumerate(self.shots[order].tolist()):
            if shot != expected:
                cause = f"shot {expected} is missing" if shot > expected else f"shot {shot} is there twice"
                raise InputError(f"{self.origin}: shots must be numbered from 0, one row each, but {cause}")
        require(np.isin(self.values, (-1, 0, 1)).all(), f"{self.origin}: labels must be 0, 1 or -1")
        if not len(timeline) - 2 <= len(self.values) <= len(timeline):
            raise MismatchError(f"{self.origin}: has {len(self.values)} labels, but the film has {len(timeline)} shots")
        return np.append(self.values[order], UNKNOWN)[: len(timeline) - 1]


@dataclass(frozen=True, eq=False)
class FirstShots(Annotation):
    """The shots that start a scene."""

    counts_shots = True
    origin: object
    starts: np.ndarray
    closed: bool = False
    """The list ends with the number of shots, as BBC's do."""

    def labels(self, timeline: Timeline) -> np.ndarray:
        last, count = self.starts[-1], len(timeline)
        if self.closed and last != count:
            raise MismatchError(f"{self.origin}: ends with {last} as the number of shots, but the film has {count}")
        rising = self.starts[0] >= 0 and (np.diff(self.starts) > 0).all()
        require(rising, f"{self.origin}: the scenes' first shots must rise")
        if last > count:
            raise MismatchError(f"{self.origin}: goes on to shot {last}, but the film has {count} shots")
        return np.isin(np.arange(1, count), self.starts).astype(np.int64)


def _whole_length(source: Source, unit: Unit) -> float:
    """Of the video, since a timeline may be of only a stretch of it. It is 0 where it is not known."""
    seconds = source.duration or 0
    return seconds if unit == "seconds" else source.frame_at(seconds)


@dataclass(frozen=True, eq=False)
class Stretches(Annotation):
    """Scenes as `[scene, 2]` ranges, in order."""

    origin: object
    ranges: np.ndarray
    unit: Unit
    names: dict[int, Title] | None = None
    """By the number of the range."""

    def shots(self, timeline: Timeline) -> np.ndarray:
        shots = getattr(timeline, self.unit)
        if shots is None:
            raise MismatchError(f"{self.origin}: gives scenes in {self.unit}, but the shots' {self.unit} are not known")
        return shots

    def _owners(self, timeline: Timeline) -> np.ndarray:
        """For each shot, the range that it overlaps most, or the nearest where it lies in a gap."""
        shots = self.shots(timeline)
        starts, ends = self.ranges.T
        films_end = max(shots[-1, 1], _whole_length(timeline.source, self.unit))
        if starts[-1] > _PAST_THE_END * films_end:
            length = f"{films_end:g} {self.unit}"
            raise MismatchError(f"{self.origin}: a scene starts at {starts[-1]:g}, but the film has {length}")
        earliest = (np.searchsorted(starts, shots[:, 0], "right") - 1).clip(0)
        latest = np.searchsorted(starts, shots[:, 1])
        owners = np.empty(len(shots), np.int64)
        for shot, (start, end) in enumerate(shots):
            near = slice(earliest[shot], latest[shot] + 1)
            overlap = np.minimum(ends[near], end) - np.maximum(starts[near], start)
            owners[shot] = earliest[shot] + overlap.argmax()
        return owners

    def labels(self, timeline: Timeline) -> np.ndarray:
        return (np.diff(self._owners(timeline)) != 0).astype(np.int64)

    def titles(self, timeline: Timeline) -> dict[int, Title]:
        names = self.names or {}
        scenes = scene_numbers(self.labels(timeline)).tolist()
        return {scene: names[owner] for scene, owner in zip(scenes, self._owners(timeline).tolist()) if owner in names}


class Fitted(Annotation):
    """A form that becomes one of the others once the film is known."""

    def fitted(self, timeline: Timeline) -> Annotation:
        raise NotImplementedError

    def labels(self, timeline: Timeline) -> np.ndarray:
        return self.fitted(timeline).labels(timeline)

    def titles(self, timeline: Timeline) -> dict[int, Title]:
        return self.fitted(timeline).titles(timeline)


def _from_starts(path: Path, starts: np.ndarray, titles: list[str], unit: Unit, timeline: Timeline) -> Stretches:
    untitled_opening = starts[0] > 0
    edges = np.concatenate([[0], starts[starts > 0], [np.inf]])
    names = {scene: Title(text) for scene, text in enumerate(titles, int(untitled_opening)) if text}
    scenes = Stretches(path, np.column_stack([edges[:-1], edges[1:]]), unit, names)

    # Minutes written as 1.20, and a spreadsheet's fractions of a day, are both far too small.
    shots = scenes.shots(timeline)
    holding = np.searchsorted(shots[1:, 0], starts, "right")
    begins_later = timeline.frames is not None and timeline.frames[0, 0] > 0
    if starts[0] >= shots[-1, 1] or (begins_later and starts[-1] < shots[0, 0]):
        return scenes  # the timeline is a stretch that lies within one scene
    says_one_scene = len(starts) == 1 and starts[0] <= _FILMS_OPENING
    # Two starts in a shot may be its two ends, typed a little off.
    marks_a_cut = len(starts) <= 2 and (scenes.labels(timeline) == BOUNDARY).any()
    if holding[0] == holding[-1] and not says_one_scene and not marks_a_cut:
        where = "the first shot" if holding[0] == 0 else f"shot {holding[0]}"
        raise MismatchError(f"{path}: as {unit}, the starts all fall inside {where}; write times as 83.5 or 1:23.5")
    return scenes


@dataclass(frozen=True, eq=False)
class StartTimes(Fitted):
    table: Table
    times: list[TypedTime]

    def fitted(self, timeline: Timeline) -> Annotation:
        starts = rising_seconds(self.table, self.times, timeline.source)
        return _from_starts(self.table.path, starts, [time.title for time in self.times], "seconds", timeline)


@dataclass(frozen=True, eq=False)
class StartFrames(Fitted):
    path: Path
    starts: np.ndarray
    names: list[str]

    def fitted(self, timeline: Timeline) -> Annotation:
        return _from_starts(self.path, self.starts, self.names, "frames", timeline)


@dataclass(frozen=True, eq=False)
class FrameRanges(Fitted):
    """Two columns of whole numbers, as OVSD and RAI have, which a person might also have meant as seconds."""

    path: Path
    ranges: np.ndarray

    def fitted(self, timeline: Timeline) -> Annotation:
        if timeline.frames is not None and self.ranges[-1, 1] < _LEAST_SHARE_LABELLED * timeline.frames[-1, 1]:
            raise MismatchError(
                f"{self.path}: as frames, its scenes end at {self.ranges[-1, 1]} of the film's "
                f"{timeline.frames[-1, 1]}; if they are seconds, head their column 'start time'"
            )
        return Stretches(self.path, self.ranges, "frames")


@dataclass(frozen=True, eq=False)
class MovieNetScenes(Fitted):
    """These give both shots and frames."""

    path: Path
    shots: np.ndarray
    frames: np.ndarray

    def fitted(self, timeline: Timeline) -> Annotation:
        if abs(self.shots[-1, 1] - len(timeline)) <= _SHOT_COUNT_SLACK or timeline.frames is None:
            return FirstShots(self.path, np.unique(self.shots[:, 0]))
        return Stretches(self.path, self.frames[np.argsort(self.frames[:, 0])], "frames")


@dataclass(frozen=True, eq=False)
class ResultScenes(Fitted):
    """One of our results, whose shots may have been corrected or found in another copy of the film."""

    path: Path
    result: Result
    scenes: Segments

    def fitted(self, timeline: Timeline) -> Annotation:
        described = self.result.timeline
        if described.frames is None or timeline.frames is None:
            return FirstShots(self.path, np.append(self.scenes.start, len(described)), closed=True)
        unit = shared_unit(self.path, described, timeline)
        shots = getattr(described, unit)
        ranges = np.column_stack([shots[self.scenes.start, 0], shots[self.scenes.end - 1, 1]])
        return Stretches(self.path, ranges, unit, self.scenes.titles)

    def labels(self, timeline: Timeline) -> np.ndarray:
        """A result for a stretch says nothing of the cuts outside it."""
        fitted = self.fitted(timeline)
        labels = fitted.labels(timeline)
        if isinstance(fitted, Stretches):
            cuts = fitted.shots(timeline)[1:, 0]
            labels[(cuts <= fitted.ranges[0, 0]) | (cuts >= fitted.ranges[-1, 1])] = UNKNOWN
        return labels
