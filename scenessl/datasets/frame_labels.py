"""A label for every frame, as Breakfast, GTEA and 50Salads keep them, and as MS-TCN and we predict them."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from scenessl.core.errors import InputError, reading, require
from scenessl.core.spans import runs
from scenessl.datasets.records import class_key, video_key
from scenessl.runtime.arrays import LONE, read_arrays
from scenessl.runtime.files import PathLike, existing, visible
from scenessl.runtime.tables import has_content, header_words, number, read_lines, read_text, split_cells
from scenessl.store.results import read_actions

MAX_FRAMES = 20_000_000
_SUFFIXES = ("", ".txt", ".csv", ".tsv", ".labels", ".npy", ".npz")
_HEADERS = (["label"], ["labels"], ["action"], ["class"])


def _spread(path: Path, ranges: list[tuple[int, int]], labels: list[str], end: int = 0) -> np.ndarray:
    """From half-open ranges. Frames in none are background."""
    end = max([end, *(last for _, last in ranges)])
    require(0 < end <= MAX_FRAMES, f"{path}: labels {end:,} frames, and the limit is from 1 to {MAX_FRAMES:,}")
    frames = np.full(end, "background", object)
    for (first, last), label in zip(ranges, labels):
        require(0 <= first <= last, f"{path}: has a segment from frame {first} to {last}")
        frames[first:last] = label
    return frames


def _read_text(path: Path) -> np.ndarray:
    # Thousands of lines in a row are the same, and each such run is parsed once.
    lines, repeats, reached = [], [], 1
    for line, run in groupby(read_text(path).splitlines()):
        reached += (count := len(list(run)))
        if has_content(line):
            lines.append((reached - count, line.strip(" ")))
            repeats.append(count)
    require(lines, f"{path}: is empty")
    if lines[0][1].startswith("###"):  # MS-TCN's predictions
        return np.array(
            " ".join(f"{line} " * count for (_, line), count in zip(lines[1:], repeats[1:])).split(), object
        )
    rows, separator = split_cells(path, lines)
    rows = [[cell for cell in cells if cell] for cells in rows]
    ranged = [re.fullmatch(r"(\d+)[-\t](\d+)\t([^\t]+)(.*)", "\t".join(cells)) for cells in rows]
    if ranged[-1]:  # counted from 1 unless they begin at 0, and inclusive unless each ends where the next starts
        first = next(place for place, found in enumerate(ranged) if found)
        for (place, _), found in zip(lines[first:], ranged[first:]):
            require(found, f"{path}, line {place}: expected a first frame, a last frame and a label")
        segments = [found for found in ranged if found]
        labels = [found[3] + found[4] * (separator is None) for found in segments]
        ranges = [(int(found[1]), int(found[2])) for found in segments]
        base, half_open = ranges[0][0] > 0, len(ranges) > 1 and all(a[1] == b[0] for a, b in pairwise(ranges))
        return _spread(path, [(first - base, last - base + (not half_open)) for first, last in ranges], labels)
    if repeats == [1]:
        return np.array(rows[0], object)
    header = next((place for place, cells in enumerate(rows[:3]) if header_words(cells[-1:]) in _HEADERS), None)
    if header is not None and rows.count(rows[header]) == repeats[header] == 1:
        rows = rows[header + 1 :]
    elif sum(repeats) > 2 and repeats[0] == 1 and len(rows[0]) > 1 and max(map(len, rows[1:])) == 1:  # a title
        rows = rows[1:]
    numbered = len(rows) > 1 and all(len(cells) > 1 and cells[0].isdigit() for cells in rows)
    return np.array([" ".join(cells[numbered:]) for cells in rows], object).repeat(repeats[len(repeats) - len(rows) :])


def _whole(label: object) -> object:
    """NumPy saves the label 1 as 1.000e+00."""
    value = number(str(label))
    return int(value) if value is not None and value.is_integer() else label


def relabelled(labels: np.ndarray, new: Callable[[Any], object], dtype: type) -> np.ndarray:
    starts, ends = runs(labels).T
    return np.array(list(map(cache(new), labels[starts].tolist())), dtype).repeat(ends - starts)


def read_frame_labels(path: Path) -> np.ndarray:
    """By `class_key`, so that two spellings of a label are one."""
    with reading(path, "a label for each frame"):
        if path.suffix.lower() == ".json":
            spans = (actions := read_actions(path)).segments
            spans = spans if spans.scores is None else spans.take(np.argsort(spans.scores))  # the surest is laid last
            require(spans.frames is not None, f"{path}: has no frame numbers")
            labels = _spread(path, spans.frames.tolist(), list(map(str, spans.labels)), actions.frames or 0)  # type: ignore[union-attr]
        elif path.suffix.lower() in (".npy", ".npz"):
            array = read_arrays(path, ["labels"] if path.suffix.lower() == ".npz" else [LONE])
            require(array, f"{path}: has no array named 'labels'")
            labels = np.atleast_1d(array.popitem()[1].squeeze())
            require(labels.ndim == 1, f"{path}: expected one label for each frame, not the shape {labels.shape}")
        else:
            labels = _read_text(path)
        require(len(labels), f"{path}: has no labels")
        return relabelled(labels, lambda label: class_key(_whole(label)), object)


def read_mapping(path: PathLike) -> dict[str, str]:
    """From lines of `NUMBER NAME`: the number of each name. Several names may share one."""
    rows, _ = split_cells(existing(path), read_lines(Path(path)))
    rows = [[cell for cell in cells if cell] for cells in rows]
    pairs = [cells for cells in rows if len(cells) > 1 and cells[0].removeprefix("-").isdecimal()]
    require(pairs and pairs == rows[-len(pairs) :], f"{path}: expected a number and a name on each line")
    return {class_key(" ".join(cells[1:])): cells[0] for cells in pairs}


def label_files(root: Path, results: bool = False) -> list[Path]:
    """A data set's `groundTruth`, or a folder's own files. Our results come before any exports beside them."""
    if not root.is_dir():
        return [root]
    files = visible(root / "groundTruth" if (root / "groundTruth").is_dir() else root)
    ours = [path for path in files if path.suffix.lower() == ".json"]
    others = [path for path in files if path.suffix.lower() in _SUFFIXES and not path.stem.startswith("mapping")]
    require(chosen := (ours or others) if results else (others or ours), f"{root}: holds no labels of frames")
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
            raise InputError(f"{self.path}: has no {name}.bundle" + f", only {', '.join(bundles)}" * bool(bundles))
        return {video_key(Path(line).stem) for _, line in read_lines(bundles[name]) if not line.startswith("#")}

    def activities(self) -> dict[Path, str]:
        """Each file's activity: the folder that its features are in, or else the word for it in its name."""
        folders = {video_key(path.stem): path.parent.name for path in visible(self.path, "features/*/*")}

        def activity(path: Path) -> str:
            found = re.fullmatch(r"P\d+_\w+_P\d+_([a-z]+)|S\d_([A-Za-z]+)_C\d", path.stem)  # Breakfast, GTEA
            return folders.get(video_key(path.stem)) or (found[1] or found[2] if found else "")

        return {path: activity(path) for path in self._files.values()}

    def usual_counts(self) -> dict[Path, int]:
        """For each file, the mean number of different labels in the videos of its activity: TW-FINCH's K."""
        activities = self.activities()
        totals: Counter[str] = Counter()
        for path, activity in activities.items():
            totals[activity] += len(set(read_frame_labels(path)))
        videos = Counter(activities.values())
        return {path: round(totals[activity] / videos[activity]) for path, activity in activities.items()}
