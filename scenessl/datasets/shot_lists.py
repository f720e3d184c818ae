"""Shot lists: PySceneDetect's CSV, MovieNet's and BBC's frame ranges, lists of cuts, and our own results."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from scenessl.core.errors import InputError, require
from scenessl.core.shots import OPEN_END, ShotList
from scenessl.datasets.layout import by_video, folders, kind_of
from scenessl.runtime.files import PathLike, existing, name_key, visible
from scenessl.runtime.tables import Table, read_table
from scenessl.store.results import read_result

_SUFFIXES = (".txt", ".csv", ".tsv", ".json")
_FOLDERS = ("shot", "shots", "shot_movie318")  # MovieNet's, BBC's and scene318's


def frame_ranges(table: Table) -> np.ndarray:
    """Half-open `[row, 2]` ranges, with small overlaps taken from the earlier range."""
    first, last = table.find("start frame", "first frame") or 0, table.find("end frame", "last frame")
    starts, ends = table.column(first), table.column(first + 1 if last is None else last)
    if table.find("start timecode") is not None and table.find("length frames") is not None:
        starts = starts - 1  # PySceneDetect counts from 1 and includes the end
    else:
        steps = starts[1:] - ends[:-1]
        ours = table.find("start shot") is not None
        ends = ends if ours or (steps == 0).sum() > (steps == 1).sum() else ends + 1
    wrong = (starts < 0) | (ends <= starts) | (np.diff(starts, prepend=-1) <= 0)
    if wrong.any():
        raise table.error(int(wrong.argmax()), "the range is empty, or does not start after the one before it")
    if (overlaps := ends[:-1] - starts[1:] > np.maximum(5, (ends - starts)[:-1] / 2)).any():
        raise table.error(int(overlaps.argmax()), "read as a first and a last frame, this lies mostly in the next row")
    ends[:-1] = np.minimum(ends[:-1], starts[1:])
    return np.column_stack([starts, ends])


def _cuts(table: Table) -> ShotList:
    """`n` is a new shot's first frame, and `a~b` a gradual transition."""
    if np.any(wide := [len(cells) > 1 for cells in table.rows]):
        raise table.error(int(np.argmax(wide)), "expected one cut on each line")
    pairs = Table(table.path, [], [(cells[0].split("~") * 2)[:2] for cells in table.rows], table.lines)
    transitions = np.column_stack([pairs.column(0), pairs.column(1)])
    starts = transitions.sum(axis=1) // 2
    wrong = (transitions[:, 1] < transitions[:, 0]) | (np.diff(starts, prepend=-1) <= 0)
    if wrong.any():
        raise table.error(int(wrong.argmax()), "the cut does not come after the one before it")
    edges = np.concatenate([[0], starts[starts > 0], [OPEN_END]])
    return ShotList(np.column_stack([edges[:-1], edges[1:]]), transitions[starts > 0])


def read_shot_list(path: Path) -> ShotList:
    if path.suffix.lower() == ".json":
        timeline = read_result(path).timeline
        if timeline.frames is None:
            raise InputError(f"{path}: its shots have no frame numbers")
        return replace(ShotList.from_frames(timeline.frames), signature=timeline.source.signature)
    if kind_of(path) == "cut" and not path.read_bytes().strip():
        return ShotList.from_frames(np.array([[0, OPEN_END]]))
    table = read_table(path)
    return _cuts(table) if len(table.rows[0]) == 1 else ShotList.from_frames(frame_ranges(table))


class ShotLists:
    """One file, a folder of files named for their videos, or a data set's root."""

    def __init__(self, path: PathLike, among_labels: bool = False) -> None:
        """`among_labels` looks in or beside a set of labels, where a file must say by its name that it lists shots."""
        self.path = existing(path)
        places = (
            [folder for folder in folders(self.path) if folder.name.lower() in _FOLDERS] if self.path.is_dir() else []
        )
        files = [visible(place) for place in places]
        if among_labels:
            self.path = self.path if self.path.is_dir() else self.path.parent
            files.append([file for file in visible(self.path) if kind_of(file) == "shot"])
        elif self.path.is_dir():
            files.append(visible(self.path))
        self._places = [by_video([file for file in place if file.suffix.lower() in _SUFFIXES]) for place in files]

    def find(self, name: str, alone: bool = False) -> Path | None:
        """A video's file. A single file serves a video of any name if that video is `alone`."""
        if self.path.is_file():
            return self.path if alone or name_key(name) in by_video([self.path]) else None
        files = next((place[name_key(name)] for place in self._places if name_key(name) in place), [])
        files = [file for file in files if kind_of(file) in ("shot", "cut")] or files
        files = [file for file in files if file.suffix == ".json"] or files  # a result, rather than its exports
        require(
            len(files) < 2, f"{self.path}: {' and '.join(file.name for file in files)} could each list {name}'s shots"
        )
        return files[0] if files else None
