"""Text tables whose rows each begin with the name of a video: action labels, detections and clicks."""

import re
from dataclasses import dataclass
from pathlib import Path

from scenessl.core.errors import InputError
from scenessl.core.files import name_key
from scenessl.core.tables import header_words, number, read_lines, split_cells
from scenessl.core.timeline import clock_seconds

_NAMES = {
    "video": ("video id", "videoid", "video", "video name", "urlid", "vid", "file", "filename"),
    "start": ("t start", "start", "start time", "start seconds", "time"),
    "end": ("t end", "end", "end time", "end seconds", "stop"),
    "label": ("label", "class", "action", "tag", "class name", "category"),
    "score": ("score", "confidence"),
    "point": ("point",),
}


def video_key(name: str) -> str:
    """ActivityNet's ids have a `v_` in the names of files, and none in the labels."""
    return name_key(re.sub(r"^v_|\.(mp4|avi|mkv|webm|mov)$", "", name.strip(), flags=re.IGNORECASE))


def class_key(name: object) -> str:
    """What `CricketShot` and `cricket shot` share."""
    return re.sub(r"(?<=.)[\s_-]+", "", str(name).strip().casefold())


@dataclass(frozen=True)
class Records:
    path: Path
    columns: dict[str, int]
    """By the keys of `_NAMES`; empty if there is no header."""
    rows: list[list[str]]
    lines: list[int]
    spaced: bool
    """Spaces separate the cells, so a last cell may have been split."""

    def _error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {cause}")

    def texts(self, column: int, last: bool = False) -> list[str]:
        for row, cells in enumerate(self.rows):
            if column >= len(cells) or not cells[column]:
                raise self._error(row, f"expected a value in column {column + 1}")
        return [" ".join(cells[column:]) if last and self.spaced else cells[column] for cells in self.rows]

    def numbers(self, column: int) -> list[float]:
        """Times may also be written as on a clock."""
        values = []
        for row, cell in enumerate(self.texts(column)):
            if (value := number(cell)) is None and (value := clock_seconds(cell)) is None:
                raise self._error(row, f"{cell[:40]!r} is not a number")
            values.append(value)
        return values

    def ranges(self, start: int, end: int) -> list[tuple[float, float]]:
        ranges = list(zip(self.numbers(start), self.numbers(end)))
        for row, (first, last) in enumerate(ranges):
            if last < first:
                raise self._error(row, f"ends at {last:g}, before its start at {first:g}")
        return ranges


def read_records(path: Path) -> Records:
    rows, separator = split_cells(path, lines := read_lines(path))
    columns: dict[str, int] = {}
    for place, words in enumerate(map(header_words, rows[:20])):
        found = {key: next((words.index(own) for own in names if own in words), -1) for key, names in _NAMES.items()}
        if found["video"] >= 0 and sum(column >= 0 for column in found.values()) > 1:
            columns, first = {key: column for key, column in found.items() if column >= 0}, place + 1
            break
    else:
        margin = min(next((place for place, cell in enumerate(cells) if cell), 0) for cells in rows)
        rows = [cells[margin:] for cells in rows]
        # What comes before the first row with a time in it is a title. A mistyped time is still data, and is refused.
        timed = (place for place, cells in enumerate(rows) if cells[1:] and re.match(r"[-.]?\d", cells[1]))
        if (first := next(timed, -1)) < 0:
            raise InputError(f"{path}: expected rows of video-id, t-start, t-end and label")
    return Records(path, columns, rows[first:], [line for line, _ in lines[first:]], separator is None)
