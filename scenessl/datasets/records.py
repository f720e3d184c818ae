"""Text tables whose rows each hold the name of a video: action labels, detections and clicks. Also lists of classes."""

import re
import unicodedata
from pathlib import Path

from scenessl.core.errors import InputError, require
from scenessl.runtime.files import VIDEO_SUFFIXES, name_key
from scenessl.runtime.tables import Table, in_seconds, read_table

_STARTS, _ENDS = ("t start", "start", "start time", "time"), ("t end", "end", "end time", "stop")
_NAMES = {
    "video": ("video id", "videoid", "video", "video name", "urlid", "url", "vid", "clip", "file", "filename", "name"),
    "start": (*_STARTS, *in_seconds(*_STARTS), "seconds"),
    "end": (*_ENDS, *in_seconds(*_ENDS)),
    "label": ("label", "class", "action", "tag", "class name", "category"),
    "score": ("score", "confidence", "conf", "probability", "prob"),
    "split": ("subset", "split"),
    "point": ("point", "frame"),
}
_EXTENSION = re.compile(f"^v_|({'|'.join(map(re.escape, VIDEO_SUFFIXES.split()))})$", re.IGNORECASE)
_COLUMNS = "video-id, t-start and t-end in seconds, and label"


def video_key(name: str) -> str:
    """ActivityNet's ids have a `v_` in the names of files, and none in the labels."""
    return name_key(_EXTENSION.sub("", unicodedata.normalize("NFC", name.strip())))


def class_key(name: object) -> str:
    """What `CricketShot` and `cricket shot` share. An accent may be typed in two ways too."""
    return re.sub(r"(?<=.)[\s_-]+", "", unicodedata.normalize("NFKC", str(name).strip().casefold()))


def read_records(path: Path) -> Table:
    """Either the header names the column of videos, or there is none and the videos come first."""
    table = read_table(path, _NAMES)
    columns = table.columns
    if columns:
        timed = "start" in columns or "point" in columns
        timed_in_other_units = not timed and any("start" in words for words in table.header)
        usable = "video" in columns and len(columns) > 1 and not timed_in_other_units
        require(usable, f"{path}: expected a header with the columns {_COLUMNS}")
        return table
    # A title may come before the data, but a row as wide as they are is an unknown header or a mistyped row.
    if not table.spaced and len(table.header) == len(table.rows[0]) and sum(map(bool, table.header)) > 1:
        raise InputError(
            f"{path}: the line above line {table.lines[0].number} is neither a row nor a header of {_COLUMNS}"
        )
    table.refuse([len(cells) < 2 for cells in table.rows], f"expected {_COLUMNS}")
    return table


def read_numbered_names(path: Path) -> list[tuple[int, str]]:
    """A list of classes, as lines of `NUMBER NAME`."""
    table = read_table(path, {})
    return list(zip(table.whole_numbers(0).tolist(), table.texts(1, to_the_end=True)))
