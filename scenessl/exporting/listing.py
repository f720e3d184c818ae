"""What every export reads of a result: its scenes, shots or actions, each with a title."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from scenessl.core.errors import InputError
from scenessl.core.segments import Result
from scenessl.core.spans import Actions


def one_line(text: str) -> str:
    """A line break in a name would start a new record in most formats."""
    return re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029]", " ", text).encode("utf-8", "replace").decode()


def spreadsheet(rows: Iterable[Iterable[object]], ending: str = "\n") -> str:
    """CSV in which no text can pass for a formula."""

    def cell(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value) else value

    text = io.StringIO()
    csv.writer(text, lineterminator=ending).writerows(map(cell, row) for row in rows)
    return text.getvalue()


@dataclass(frozen=True)
class Listing:
    noun: str
    columns: list[str]
    rows: list[dict[str, Any]]
    titles: list[str]

    @classmethod
    def of(cls, result: Result | Actions) -> "Listing":
        times = ["start", "end", "start_frame", "end_frame"]
        if isinstance(result, Actions):
            names = [f"Action {label}" if isinstance(label, int) else label for label in result.segments.labels]
            rows = [row | {"label": one_line(str(row["label"]))} for row in result.segments.rows()]
            columns = [*times, "label", *["score"] * (result.segments.scores is not None)]
            return cls("action", columns, rows, list(map(one_line, names)))
        noun, rows = "scene" if result.scenes else "shot", result.segments.spans()
        titles = [f"{noun.title()} {number + 1}" for number in range(len(rows))]
        return cls(noun, [*times, "start_shot", "end_shot"], rows, titles)

    def chapters(self) -> list[tuple[float, float]]:
        """Each one's seconds. Scenes and shots run on to the next one's start, so that no moment lacks a chapter."""
        if any(row["start"] is None for row in self.rows):
            raise InputError("this format needs times, and no frame rate is known")
        if self.noun == "action":
            return [(row["start"], row["end"]) for row in self.rows]
        return list(pairwise([*(row["start"] for row in self.rows), self.rows[-1]["end"]]))
