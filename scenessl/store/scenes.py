"""Reading the scenes of a result file, where a person may have moved one by its shot numbers, times or frames."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from scenessl.core.errors import BadValueError, expect
from scenessl.core.segments import Segments, Title
from scenessl.core.timeline import Timeline
from scenessl.runtime.shapes import Whole
from scenessl.store.edits import Span, mark

_TYPED_SECONDS = 0.02
"""How far a typed time may lie from the cut that it means."""


class Scene(Span, total=False):
    start_shot: Whole
    end_shot: Whole
    title: str | Whole | None
    title_generated: bool


def edge_marks(scenes: Segments) -> str:
    """For the checksum: where each scene starts and ends, which tells a typed time from one left behind."""
    ranges = scenes.timeline.seconds if scenes.timeline.frames is None else scenes.timeline.frames
    if ranges is None:
        return ""
    return "".join(map(mark, np.union1d(ranges[scenes.start, 0], ranges[scenes.end - 1, 1])))


class _Place(NamedTuple):
    """Where a time or a frame puts one side of a scene."""

    cut: int
    """The nearest, as the count of shots before it."""
    fault: str | None


@dataclass(frozen=True)
class WrittenScenes:
    scenes: list[Any]
    timeline: Timeline
    numbers_were_edited: bool
    """Of the scenes' shots or the shots' frames."""
    cuts_were_moved: bool
    written_edges: set[str]
    """The `edge_marks` from before any edit. Release 0.2.0 kept none."""

    def read(self) -> Segments:
        expect(self.scenes, "it has an empty list of scenes")
        shots = len(self.timeline)
        edges: list[Any] = [self._boundary(number) for number in range(len(self.scenes) + 1)]
        if edges[-1] is None:
            edges[-1] = shots
        reached = 0
        for number, (start, end) in enumerate(pairwise(edges)):
            expect(
                end is not None and reached == start < end <= shots,
                f"scene {number} covers shots {start} to {end}, but must start at {reached} "
                f"and end after that, at {shots} at most",
            )
            reached = end
        expect(reached == shots, f"the scenes end at shot {reached}, but there are {shots} shots")
        titles = {
            number: Title(str(scene["title"]), scene.get("title_generated", False))
            for number, scene in enumerate(self.scenes)
            if scene.get("title") not in (None, "")
        }
        return Segments(self.timeline, np.array(edges[:-1]), np.array(edges[1:]), titles)

    def _boundary(self, number: int) -> int | None:
        """The first shot of a scene, from whichever was edited of its start and the end of the scene before."""
        before = self.scenes[number - 1] if number else {}
        after = self.scenes[number] if number < len(self.scenes) else {}
        written = after.get("start_shot") if after else before.get("end_shot")
        expect(
            written in (None, before.get("end_shot", written)),
            f"scene {number} has a start_shot of {written}, but must start at {before.get('end_shot')}, "
            "the end_shot of the scene before it",
        )
        cuts = self._cuts_named(after, "start", number)
        if written is not None or not cuts:  # a scene that was typed in overrules the end of the one that it splits
            cuts |= self._cuts_named(before, "end", number - 1)
        others = [cut for cut in cuts if cut != written]
        expect(len(others) < 2, f"the times and frames at the start of scene {number} name different cuts")
        return others[0] if others else written

    def _cuts_named(self, scene: Any, side: str, number: int) -> set[int]:
        """By the time and the frame of a scene's `start` or `end`, unless an edit elsewhere has left those behind."""
        keys = [key for key in (side, f"{side}_frame") if scene.get(key) is not None]
        if keys and self._is_at_its_shot(scene, side, keys):
            return set()
        places = [self._place(key, scene[key], number) for key in keys]
        if f"{side}_shot" in scene and keys:
            are_alike = len({(place.cut, place.fault is None) for place in places}) == 1  # so neither was edited alone
            was_typed = bool(self.written_edges) and mark(scene[keys[-1]]) not in self.written_edges
            if are_alike and not was_typed and (self.numbers_were_edited or self.cuts_were_moved):
                return set()
            if self.cuts_were_moved and not are_alike:
                places = [place for place in places if not place.fault]
        for place in places:
            if place.fault:
                raise BadValueError(place.fault)
        return {place.cut for place in places}

    def _is_at_its_shot(self, scene: Any, side: str, keys: list[str]) -> bool:
        """As every side is in a result that nobody has edited."""
        shot = scene.get("start_shot", -1) if side == "start" else scene.get("end_shot", 0) - 1
        is_known = 0 <= shot < len(self.timeline) and self._edges.keys() >= set(keys)
        return is_known and all(self._edges[key][shot] == scene[key] for key in keys)

    @cached_property
    def _edges(self) -> dict[str, list[float]]:
        """Each shot's value of each key that the shots have."""
        edges = {}
        for unit, ranges in (("", self.timeline.seconds), ("_frame", self.timeline.frames)):
            if ranges is not None:
                edges[f"start{unit}"], edges[f"end{unit}"] = ranges.T.tolist()
        return edges

    def _place(self, key: str, value: float, number: int) -> _Place:
        side, _, unit = key.partition("_")
        if key not in self._edges:
            return _Place(0, f"scene {number} has a {key}, but the shots have none; give its {side}_shot")
        edges = self._edges[key]
        shot = min(bisect_left(edges, value), len(edges) - 1)
        if shot and value - edges[shot - 1] <= edges[shot] - value:
            shot -= 1
        cut = shot if side == "start" else shot + 1
        if abs(edges[shot] - value) <= (0 if unit else _TYPED_SECONDS):
            return _Place(cut, None)
        return _Place(cut, f"the {key} of scene {number} is {value}, which is at no cut; the nearest is {edges[shot]}")
