"""A label for every frame, as Breakfast, GTEA and 50Salads keep them, and as MS-TCN and we predict them."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from scenessl.core.errors import InputError, require
from scenessl.core.spans import runs
from scenessl.datasets.records import class_key, read_numbered_names, video_key
from scenessl.runtime.arrays import LONE, read_arrays
from scenessl.runtime.files import PathLike, existing, visible
from scenessl.runtime.tables import Line, Table, has_content, number, parse_table, read_lines, read_text
from scenessl.store.results import read_actions

MAX_FRAMES = 20_000_000
_SUFFIXES = ("", ".txt", ".csv", ".tsv", ".labels", ".npy", ".npz")
_LABEL_NAMES = {"label": ("label", "labels", "action", "class")}
_RANGE_NAMES = _LABEL_NAMES | {
    "first": ("start frame", "first frame", "start"),
    "last": ("end frame", "last frame", "end"),
}
_DASHED_RANGE = re.compile(r"(\d+)-(\d+)")
_ACTIVITY = re.compile(r"P\d+_\w+_P\d+_([a-z]+)|S\d_([A-Za-z]+)_C\d")  # in Breakfast's names, and in GTEA's


def _spread(path: Path, ranges: list[tuple[int, int]], labels: list[str], end: int = 0) -> np.ndarray:
    """From half-open ranges. Frames in none are background."""
    end = max([end, *(last for _, last in ranges)])
    require(0 < end <= MAX_FRAMES, f"{path}: labels {end:,} frames, and the limit is from 1 to {MAX_FRAMES:,}")
    frames = np.full(end, "background", object)
    for (first, last), label in zip(ranges, labels):
        require(0 <= first <= last, f"{path}: has a segment from frame {first} to {last}")
        frames[first:last] = label
    return frames


def _runs_of_lines(path: Path) -> tuple[list[Line], dict[int, int]]:
    """Thousands of lines in a row are the same, so only two of each run are parsed, and the second stands for the rest.

    Also gives, by a line's number, how many it stands for.
    """
    lines, repeats = [], {}
    first = 1
    for text, run in groupby(read_text(path).splitlines()):
        count = len(list(run))
        if has_content(text):
            lines.append(Line(first, text.strip(" ")))
            repeats[first] = 1
            if count > 1:
                lines.append(Line(first + 1, text.strip(" ")))
                repeats[first + 1] = count - 1
        first += count
    require(lines, f"{path}: is empty")
    return lines, repeats


def _range_cells(cells: list[str]) -> list[str]:
    """The first frame, the last, and the words of the label, or nothing if a row is not like that."""
    cells = [cell for cell in cells if cell]
    dashed = _DASHED_RANGE.fullmatch(cells[0]) if cells else None
    if dashed:
        cells = [*dashed.groups(), *cells[1:]]
    return cells if len(cells) > 2 and None not in (number(cells[0]), number(cells[1])) else []


def _names_ranges(table: Table) -> bool:
    return "first" in table.columns and "last" in table.columns


def _from_ranges(table: Table) -> np.ndarray:
    """Counted from 1 unless they begin at 0, and inclusive unless each ends where the next starts."""
    if _names_ranges(table):
        columns = {"label": 2} | table.columns
    else:
        columns = {"first": 0, "last": 1, "label": 2}
        table = replace(table, rows=[_range_cells(cells) for cells in table.rows])
        table.refuse([not cells for cells in table.rows], "expected a first frame, a last frame and a label")
    ranges = list(zip(table.whole_numbers(columns["first"]).tolist(), table.whole_numbers(columns["last"]).tolist()))
    labels = table.texts(columns["label"], to_the_end=columns["label"] == max(columns.values()))
    ordered = sorted(ranges)
    base = 1 if ordered[0][0] > 0 else 0
    half_open = len(ranges) > 1 and all(earlier[1] == later[0] for earlier, later in pairwise(ordered))
    past_last = 0 if half_open else 1
    return _spread(table.path, [(first - base, last - base + past_last) for first, last in ranges], labels)


def _read_text(path: Path) -> np.ndarray:
    lines, repeats = _runs_of_lines(path)
    if lines[0].text.startswith("###"):  # MS-TCN's predictions
        return np.array([word for line in lines[1:] for word in line.text.split() * repeats[line.number]], object)
    table = parse_table(path, lines, _RANGE_NAMES, only_text=True)
    if _names_ranges(table) or _range_cells(table.rows[-1]):
        return _from_ranges(parse_table(path, lines, _RANGE_NAMES))
    if len(lines) == 1:
        return np.array(table.rows[0], object)
    if "label" in table.columns:
        labels = table.texts(table.columns["label"], to_the_end=True)
    else:
        numbered = len(table.rows) > 1 and all(len(cells) > 1 and cells[0].isdigit() for cells in table.rows)
        labels = [" ".join(cells[1:] if numbered else cells) for cells in table.rows]
    return np.array(labels, object).repeat([repeats[line.number] for line in table.lines])


def _from_result(path: Path) -> np.ndarray:
    actions = read_actions(path)
    spans = actions.segments
    if spans.scores is not None:
        spans = spans.take(np.argsort(spans.scores))  # the surest is laid last
    if spans.frames is None:
        raise InputError(f"{path}: has no frame numbers")
    return _spread(path, spans.frames.tolist(), list(map(str, spans.labels)), actions.frames or 0)


def _from_array(path: Path) -> np.ndarray:
    name = "labels" if path.suffix.lower() == ".npz" else LONE
    arrays = read_arrays(path, [name])
    require(arrays, f"{path}: has no array named 'labels'")
    labels = np.atleast_1d(arrays[name].squeeze())
    require(labels.ndim == 1, f"{path}: expected one label for each frame, not the shape {labels.shape}")
    require(labels.dtype.kind in "fiubUS", f"{path}: labels cannot be of the type {labels.dtype}")
    return labels


def _whole(label: object) -> object:
    """NumPy saves the label 1 as 1.000e+00."""
    value = number(str(label))
    return int(value) if value is not None and value.is_integer() else label


def relabelled(labels: np.ndarray, new: Callable[[Any], object], dtype: type) -> np.ndarray:
    starts, ends = runs(labels).T
    return np.array(list(map(cache(new), labels[starts].tolist())), dtype).repeat(ends - starts)


def read_frame_labels(path: Path) -> np.ndarray:
    """By `class_key`, so that two spellings of a label are one."""
    readers = {".json": _from_result, ".npy": _from_array, ".npz": _from_array}
    labels = readers.get(path.suffix.lower(), _read_text)(path)
    require(len(labels), f"{path}: has no labels")
    return relabelled(labels, lambda label: class_key(_whole(label)), object)


def read_mapping(path: PathLike) -> dict[str, str]:
    """From lines of `NUMBER NAME`: the number of each name. Several names may share one."""
    return {class_key(name): str(code) for code, name in read_numbered_names(existing(path))}


def label_files(root: Path, results: bool = False) -> list[Path]:
    """A data set's `groundTruth`, or a folder's own files. Our results come before any exports beside them."""
    if not root.is_dir():
        return [root]
    files = visible(root / "groundTruth" if (root / "groundTruth").is_dir() else root)
    ours = [path for path in files if path.suffix.lower() == ".json"]
    others = [path for path in files if path.suffix.lower() in _SUFFIXES and not path.stem.startswith("mapping")]
    chosen = (ours or others) if results else (others or ours)
    require(chosen, f"{root}: holds no labels of frames")
    return chosen


class FrameLabels:
    def __init__(self, path: PathLike) -> None:
        self.path = existing(path)
        self._files = {video_key(file.stem): file for file in label_files(self.path)}

    def find(self, name: str, alone: bool = False) -> Path | None:
        """One file that is named outright serves one video of any name."""
        return self.path if alone and self.path.is_file() else self._files.get(video_key(name))

    def mapping(self) -> dict[str, str]:
        """The data set's own, where it has just one."""
        found = [*self.path.glob("mapping.txt"), *self.path.glob("mapping/mapping.txt")]
        return read_mapping(found[0]) if found else {}

    def split(self, name: str) -> set[str]:
        """The videos of a bundle, such as `test.split1`."""
        bundles = {path.stem: path for path in visible(self.path, "**/*.bundle")}
        if name not in bundles:
            others = f", only {', '.join(bundles)}" if bundles else ""
            raise InputError(f"{self.path}: has no {name}.bundle{others}")
        return {video_key(Path(line.text).stem) for line in read_lines(bundles[name]) if not line.text.startswith("#")}

    def activities(self) -> dict[Path, str]:
        """Each file's activity: the folder that its features are in, or else the word for it in its name."""
        folders = {video_key(path.stem): path.parent.name for path in visible(self.path, "features/*/*")}

        def activity(path: Path) -> str:
            if video_key(path.stem) in folders:
                return folders[video_key(path.stem)]
            found = _ACTIVITY.fullmatch(path.stem)
            return (found[1] or found[2]) if found else ""

        return {path: activity(path) for path in self._files.values()}

    def usual_counts(self) -> dict[Path, int]:
        """For each file, the mean number of different labels in the videos of its activity: TW-FINCH's K."""
        activities = self.activities()
        totals: Counter[str] = Counter()
        for path, activity in activities.items():
            totals[activity] += len(set(read_frame_labels(path)))
        videos = Counter(activities.values())
        return {path: round(totals[activity] / videos[activity]) for path, activity in activities.items()}
