"""Shot lists: PySceneDetect's CSV, MovieNet's and BBC's frame ranges, cuts as frames or times, and our own results."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from scenessl.core.errors import InputError, require
from scenessl.core.shots import ShotList
from scenessl.core.timeline import Source, Timeline
from scenessl.datasets.layout import by_video, folders, kind_of
from scenessl.datasets.times import TIME_NAMES, clock_times, refuse_other_units, rising_seconds, times_in_column
from scenessl.runtime.files import PathLike, existing, name_key, visible
from scenessl.runtime.tables import Table, in_seconds, number, read_table, read_text
from scenessl.store.results import read_result

RANGE_NAMES: dict[str, Sequence[str]] = {
    "first frame": ("start frame", "first frame"),
    "last frame": ("end frame", "last frame"),
    "start": ("start", "starts"),
    "end": ("end", "ends"),
    "first shot": ("start shot", "first shot"),
    "length": ("length frames",),
}
_NAMES = RANGE_NAMES | {"time": [*TIME_NAMES, *in_seconds("cut", "cuts")], "frame": ("frame", "frames", "cut frame")}
_SUFFIXES = (".txt", ".csv", ".tsv", ".json")
_FOLDERS = ("shot", "shots", "shot_movie318")  # MovieNet's, BBC's and scene318's
_OVERLAP_FRAMES = 5
"""Published lists overlap by this much, or by up to half of a shot."""


def frame_ranges(table: Table) -> np.ndarray:
    """Half-open `[row, 2]` ranges, with small overlaps taken from the earlier range."""
    columns = table.columns
    first = columns.get("first frame", columns.get("start", 0))
    last = columns.get("last frame", columns.get("end", first + 1))
    starts, ends = table.whole_numbers(first), table.whole_numbers(last)
    steps = starts[1:] - ends[:-1]
    from_pyscenedetect = "start timecode" in table.header and "length" in columns
    half_open = "first shot" in columns or (steps == 0).sum() > (steps == 1).sum()  # only ours number the shots
    if from_pyscenedetect:
        starts = starts - 1  # it counts from 1 and includes the end
    elif not half_open:
        ends = ends + 1
    out_of_order = (ends <= starts) | (np.diff(starts, prepend=-1) <= 0)
    table.refuse(out_of_order, "the range is empty, or does not start after the one before it")
    allowed_overlap = np.maximum(_OVERLAP_FRAMES, (ends - starts)[:-1] / 2)
    overlapping = ends[:-1] - starts[1:] > allowed_overlap
    table.refuse(overlapping, "read as a first and a last frame, this lies mostly in the next row")
    ends[:-1] = np.minimum(ends[:-1], starts[1:])
    return np.column_stack([starts, ends])


def _cuts(table: Table, column: int) -> ShotList:
    """`n` is a new shot's first frame, and `a~b` a gradual transition."""
    transitions = np.empty((len(table.rows), 2), np.int64)
    for row, text in enumerate(table.texts(column)):
        first, gradual, last = text.partition("~")
        transitions[row] = table.whole_number(row, first), table.whole_number(row, last if gradual else first)
    starts = transitions.sum(axis=1) // 2
    out_of_order = (transitions[:, 1] < transitions[:, 0]) | (np.diff(starts, prepend=-1) <= 0)
    table.refuse(out_of_order, "the cut does not come after the one before it")
    return replace(ShotList.from_cuts(starts), transitions=transitions[starts > 0])


def _has_fractions(table: Table, column: int) -> bool:
    """Frames are whole, so such a column holds seconds."""
    return any((number(text) or 0) % 1 for text in table.cells(column))


def _from_table(table: Table) -> ShotList:
    columns = table.columns
    width = len(table.rows[0])
    if "first frame" in columns and ("last frame" in columns or "end" in columns):
        return ShotList.from_frames(frame_ranges(table))
    for name in ("first frame", "frame"):
        if name in columns:
            return _cuts(table, columns[name])
    refuse_other_units(table)
    first = columns.get("time", columns.get("start", 0))
    if "time" in columns or _has_fractions(table, first):
        times = times_in_column(table, first)
    else:
        times = clock_times(table) or []
    if times:
        return ShotList.from_seconds(rising_seconds(table, times, Source()))
    if "start" in columns and "end" not in columns:
        return _cuts(table, first)
    if width > 1:
        return ShotList.from_frames(frame_ranges(table))
    table.refuse([len(cells) > 1 for cells in table.rows], "expected one cut on each line")
    return _cuts(table, 0)


def shots_of(timeline: Timeline, path: Path) -> ShotList:
    if timeline.frames is None:
        raise InputError(f"{path}: its shots have no frame numbers")
    return replace(ShotList.from_frames(timeline.frames), signature=timeline.source.signature)


def read_shot_list(path: Path) -> ShotList:
    if path.suffix.lower() == ".json":
        return shots_of(read_result(path).timeline, path)
    if kind_of(path) == "cut" and not read_text(path).strip():
        return ShotList.from_cuts(np.zeros(0, np.int64))
    return _from_table(read_table(path, _NAMES))


class ShotLists:
    """One file, a folder of files named for their videos, or a data set's root."""

    def __init__(self, path: PathLike, among_labels: bool = False) -> None:
        """`among_labels` looks in or beside a set of labels, where a file must say by its name that it lists shots."""
        self.path = existing(path)
        groups = []
        if self.path.is_dir():
            groups = [visible(folder) for folder in folders(self.path) if folder.name.lower() in _FOLDERS]
        if among_labels:
            self.path = self.path if self.path.is_dir() else self.path.parent
            groups.append([file for file in visible(self.path) if kind_of(file) == "shot"])
        elif self.path.is_dir():
            groups.append(visible(self.path))
        self._groups = [by_video([file for file in files if file.suffix.lower() in _SUFFIXES]) for files in groups]

    def find(self, name: str, alone: bool = False) -> Path | None:
        """A video's file. A single file serves a video of any name if that video is `alone`."""
        key = name_key(name)
        if self.path.is_file():
            return self.path if alone or key in by_video([self.path]) else None
        files = next((group[key] for group in self._groups if key in group), [])
        files = [file for file in files if kind_of(file) in ("shot", "cut")] or files
        files = [file for file in files if file.suffix == ".json"] or files  # a result, rather than its exports
        rivals = " and ".join(file.name for file in files)
        require(len(files) < 2, f"{self.path}: {rivals} could each list {name}'s shots")
        return files[0] if files else None
