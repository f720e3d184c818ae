"""Text tables whose rows each begin with the name of a video: action labels, detections and clicks."""

import re
from dataclasses import dataclass
from pathlib import Path

from scenessl.core.errors import require
from scenessl.core.timeline import clock_seconds
from scenessl.runtime.files import VIDEO_SUFFIXES, name_key
from scenessl.runtime.tables import Table, header_words, number, read_lines, split_cells

_NAMES = {
    "video": ("video id", "videoid", "video", "video name", "urlid", "url", "vid", "clip", "file", "filename", "name"),
    "start": ("t start", "start", "start time", "time", "seconds"),
    "end": ("t end", "end", "end time", "stop"),
    "label": ("label", "class", "action", "tag", "class name", "category"),
    "score": ("score", "confidence", "conf", "probability", "prob"),
    "split": ("subset", "split"),
    "point": ("point", "frame"),
}
_EXTENSION = re.compile(f"^v_|({'|'.join(map(re.escape, VIDEO_SUFFIXES.split()))})$", re.IGNORECASE)
_COLUMNS = "video-id, t-start and t-end in seconds, and label"


def video_key(name: str) -> str:
    """ActivityNet's ids have a `v_` in the names of files, and none in the labels."""
    return name_key(_EXTENSION.sub("", name.strip()))


def class_key(name: object) -> str:
    """What `CricketShot` and `cricket shot` share."""
    return re.sub(r"(?<=.)[\s_-]+", "", str(name).strip().casefold())


@dataclass(frozen=True)
class Records(Table):
    columns: dict[str, int]
    """By the keys of `_NAMES`; empty if there is no header."""
    spaced: bool
    """Spaces separate the cells, so a last cell may have been split."""

    def texts(self, column: int, last: bool = False) -> list[str]:
        for row, cells in enumerate(self.rows):
            if column >= len(cells) or not cells[column]:
                raise self.error(row, f"expected a value in column {column + 1}")
        return [" ".join(cells[column:]) if last and self.spaced else cells[column] for cells in self.rows]

    def values(self, column: int) -> list[float]:
        """Times may also be written as on a clock."""
        values = []
        for row, cell in enumerate(self.texts(column)):
            if (value := number(cell)) is None and (value := clock_seconds(cell)) is None:
                raise self.error(row, f"{cell[:40]!r} is not a number")
            values.append(value)
        return values

    def ranges(self, start: int, end: int) -> list[tuple[float, float]]:
        ranges = list(zip(self.values(start), self.values(end)))
        for row, (first, last) in enumerate(ranges):
            if last < first:
                raise self.error(row, f"ends at {last:g}, before its start at {first:g}")
        return ranges


def _named(words: list[str]) -> dict[str, int]:
    words = [re.sub(r" (in )?(s|secs?|seconds)$", "", word) for word in words]
    places = {key: [words.index(name) for name in names if name in words] for key, names in _NAMES.items()}
    return {key: own[0] for key, own in places.items() if own}


def read_records(path: Path) -> Records:
    rows, separator = split_cells(path, lines := read_lines(path))
    numbers = [line for line, _ in lines]
    for first, header in enumerate(map(header_words, rows[:20]), 1):
        if "video" in (columns := _named(header)) and len(columns) > 1:
            timed = "start" in columns or "point" in columns or not any("start" in word for word in header)
            require(timed, f"{path}, line {numbers[first - 1]}: expected the columns {_COLUMNS}")
            return Records(path, header, rows[first:], numbers[first:], columns, separator is None)
    margin = min(next((place for place, cell in enumerate(cells) if cell), 0) for cells in rows)
    rows = [cells[margin:] for cells in rows]
    first = next((place for place, cells in enumerate(rows) if cells[1:] and re.match(r"[-.]?\d", cells[1])), len(rows))
    require(first < len(rows), f"{path}: expected rows of {_COLUMNS}")
    # A title may come before the first row with a time. A row as wide as the data is a header or a mistyped row.
    if first and len(above := rows[first - 1]) == len(rows[first]):
        title = separator is None and not _named(header_words(above)) and all(number(cell) is None for cell in above)
        require(title, f"{path}, line {numbers[first - 1]}: is neither a row nor a header of {_COLUMNS}")
    return Records(path, [], rows[first:], numbers[first:], {}, separator is None)
