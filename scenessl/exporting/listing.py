"""What every export reads of a result: its scenes, shots or actions, each with a title."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from scenessl.core.errors import require
from scenessl.core.segments import Result
from scenessl.core.spans import Actions

Level = Literal["scenes", "shots"]
_TIMES = ["start", "end", "start_frame", "end_frame"]
_SHOTS = ["start_shot", "end_shot"]
_BYTE_ORDER_MARK = "\ufeff"


def one_line(text: str) -> str:
    """A line break in a name would start a new record in most formats, and XML cannot hold the other controls."""
    return re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029\ufffe\uffff]", " ", text).encode("utf-8", "replace").decode()


def _cell(value: object) -> object:
    looks_like_a_formula = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value)
    return f"'{value}" if looks_like_a_formula else value


def spreadsheet(rows: Iterable[Iterable[object]], ending: str = "\n") -> str:
    """CSV in which no text can pass for a formula, and which Excel shows in the right letters."""
    file = io.StringIO()
    csv.writer(file, lineterminator=ending).writerows(map(_cell, row) for row in rows)
    text = file.getvalue()
    # Excel takes a file for UTF-8 only if it has the mark. ASCII needs none, and so troubles no other reader.
    return text if text.isascii() else _BYTE_ORDER_MARK + text


def middle_of_longest(shots: np.ndarray) -> float:
    """Of `[shot, 2]` seconds. It shows a scene better than the scene's own middle, which may lie in a transition."""
    return float(shots[np.diff(shots).argmax()].mean())


class Titled(NamedTuple):
    start: float
    end: float
    title: str


@dataclass(frozen=True)
class Listing:
    noun: str
    """`scene`, `shot` or `action`."""
    columns: list[str]
    rows: list[dict[str, Any]]
    titles: list[str]

    @classmethod
    def of(cls, result: Result | Actions, level: Level = "scenes") -> Self:
        """A result with no scenes lists its shots at either level."""
        if isinstance(result, Actions):
            return cls._of_actions(result)
        if result.scenes is None:
            rows = result.segments.spans()
            return cls("shot", [*_TIMES, *_SHOTS], rows, [f"Shot {number + 1}" for number in range(len(rows))])
        scenes = result.scenes.spans()
        titles = [one_line(scene.get("title", f"Scene {number + 1}")) for number, scene in enumerate(scenes)]
        if level == "scenes":
            return cls("scene", [*_TIMES, *_SHOTS], scenes, titles)
        rows, shot_titles = [], []
        for number, (scene, title) in enumerate(zip(scenes, titles), 1):
            for shot in range(scene["start_shot"], scene["end_shot"]):
                numbers = {"start_shot": shot, "end_shot": shot + 1, "scene": number}
                shot_titles.append(f"{title}, shot {shot + 1}")
                given_title = {"title": shot_titles[-1]} if "title" in scene else {}
                rows.append(result.timeline.span(shot, shot + 1) | numbers | given_title)
        return cls("shot", [*_TIMES, *_SHOTS, "scene"], rows, shot_titles)

    @classmethod
    def _of_actions(cls, actions: Actions) -> Self:
        segments = actions.segments
        titles = [f"Action {label}" if isinstance(label, int) else one_line(label) for label in segments.labels]
        rows = [row | {"label": one_line(str(row["label"]))} for row in segments.rows()]
        columns = [*_TIMES, "label"] if segments.scores is None else [*_TIMES, "label", "score"]
        return cls("action", columns, rows, titles)

    def timed(self) -> list[Titled]:
        """Each one's seconds. Scenes and shots run on to the next one's start, so that no moment is left out."""
        require(
            all(row["start"] is not None for row in self.rows), "this format needs times, and no frame rate is known"
        )
        starts, ends = [row["start"] for row in self.rows], [row["end"] for row in self.rows]
        if self.noun != "action":
            ends[:-1] = starts[1:]
        return list(map(Titled, starts, ends, self.titles))
