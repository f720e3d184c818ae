"""Actions with their times, as truth or as results: THUMOS14, ActivityNet, HACS, CSV and our own."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np

from scenessl.core.errors import InputError, reading, require
from scenessl.core.spans import Spans
from scenessl.core.timeline import MAX_TIME
from scenessl.datasets.records import class_key, read_numbered_names, read_records, video_key
from scenessl.runtime.files import PathLike, existing, visible
from scenessl.runtime.progress import log
from scenessl.runtime.shapes import Number, load_json, shaped
from scenessl.runtime.tables import Table, number
from scenessl.store.results import is_result, read_actions

_SPLITS = {"training": "train", "validation": "val", "testing": "test"}
_THUMOS_VIDEO = re.compile(r"video_(validation|test)_\d+")
_THUMOS_FILE = re.compile(r"(.+)_(val|validation|test)", re.IGNORECASE)
_CLASS_LIST = "detclasslist.txt"
# THUMOS14 submissions number its 20 classes, in alphabetical order, as UCF101 does.
_UCF_NUMBERS = (7, 9, 12, 21, 22, 23, 24, 26, 31, 33, 36, 40, 45, 51, 68, 79, 85, 92, 93, 97)


def split_name(name: str) -> str:
    return _SPLITS.get(name.lower(), name.lower())


class _Action(TypedDict):
    label: str | int
    segment: tuple[Number, Number]
    score: NotRequired[Number]


class _Entry(TypedDict):
    annotations: list[_Action]
    subset: NotRequired[str | None]
    duration: NotRequired[Number | None]
    duration_second: NotRequired[Number | None]


@dataclass
class LabelledVideo:
    name: str
    split: str | None = None
    duration: float | None = None
    labels: list[str] = field(default_factory=list)
    seconds: list[tuple[float, float]] = field(default_factory=list)
    """Empty where the labels are of the whole video."""
    scores: list[float] = field(default_factory=list)
    ambiguous: list[tuple[float, float]] = field(default_factory=list)

    def spans(self) -> Spans:
        seconds = np.array(self.seconds, float).reshape(-1, 2) if len(self.seconds) == len(self.labels) else None
        scores = np.array(self.scores, float) if len(self.scores) == len(self.labels) else None
        return Spans(self.labels, seconds, None, scores)


class Detections:
    """The videos of one file, or of a folder of files."""

    def __init__(self, paths: Iterable[PathLike]) -> None:
        self.videos: dict[str, LabelledVideo] = {}
        self.numbers: dict[str, str] = {}
        """The class that each number stands for, where a list of classes says."""
        self._spellings: dict[str, str] = {}
        self._files: dict[str, Path] = {}
        roots = list(map(existing, paths))
        self.path = roots[0]
        for root in roots:
            for path in _files(root):
                self._read(path)
        require(self.videos, f"{self.path}: names no videos")

    @property
    def classes(self) -> list[str]:
        return sorted(self._spellings.values())

    def find(self, name: str) -> LabelledVideo | None:
        return self.videos.get(video_key(name))

    def for_training(self, names: list[str], split: str | None) -> dict[str, LabelledVideo]:
        """The labels of those of the named videos that are in `split`. By default that is never the test split."""
        known = {name: self.videos[video_key(name)] for name in names if self.find(name)}
        require(known, f"{self.path}: has labels for none of the inputs, such as {names[0]}")
        if len(known) < len(names):
            log.warning("%d of the %d inputs have no labels and are left out", len(names) - len(known), len(names))
        trains = any(video.split == "train" for video in self.videos.values())
        wanted = {split_name(split)} if split else {None, "train" if trains else "val"}
        chosen = {name: video for name, video in known.items() if video.split in wanted}
        require(chosen, f"{self.path}: none of the inputs is in the split '{min(filter(None, wanted))}'")
        return chosen

    def _video(self, name: str, split: str | None = None) -> LabelledVideo:
        key = video_key(name)
        # The THUMOS14 dialects call its two subsets by five names, and one of them calls the test set "validation".
        thumos = _THUMOS_VIDEO.fullmatch(key)
        if thumos:
            split = thumos[1]
        return self.videos.setdefault(key, LabelledVideo(name, split_name(split) if split else None))

    def _class(self, label: object) -> str:
        return self._spellings.setdefault(class_key(label), str(label))

    def _read(self, path: Path) -> None:
        if path.name.lower() == _CLASS_LIST:
            self.numbers |= {str(code): name for code, name in read_numbered_names(path)}
        elif path.suffix.lower() == ".json":
            self._read_json(path)
        else:
            self._read_table(path)

    def _read_json(self, path: Path) -> None:
        value = load_json(path, "actions")
        if is_result(value):
            self._read_entry(path, path.stem, _entry_of_result(path))
            return
        videos = value.get("database", value.get("results", value)) if isinstance(value, dict) else None
        if not isinstance(videos, dict):
            raise InputError(f"{path}: expected the videos by name, as in ActivityNet's files")
        for name, entry in videos.items():
            with reading(path, f"the actions of {name!r}"):
                entry = shaped({"annotations": entry} if isinstance(entry, list) else entry, _Entry, strict=False)
            self._read_entry(path, name, entry)

    def _read_entry(self, path: Path, name: str, entry: Any) -> None:
        other = self._files.setdefault(video_key(name), path)
        require(other == path, f"{other} and {path} both describe {name}; name one of them")
        video = self._video(name, entry.get("subset"))
        video.duration = entry.get("duration") or entry.get("duration_second") or None
        require(video.duration is None or video.duration > 0, f"{path}: {name} has the duration {video.duration}")
        for action in entry["annotations"]:
            start, end = action["segment"]
            require(-MAX_TIME < start <= end < MAX_TIME, f"{path}: {name} has a segment from {start:g} to {end:g}")
            self._add(video, action["label"], (start, end), action.get("score"))

    def _add(self, video: LabelledVideo, label: object, times: tuple[float, float] | None, score: float | None) -> None:
        if class_key(label) == "ambiguous":
            if times:
                video.ambiguous.append(times)
            return
        video.labels.append(self._class(label))
        if times:
            video.seconds.append(times)
        if score is not None:
            video.scores.append(score)

    def _read_table(self, path: Path) -> None:
        class_file = _THUMOS_FILE.fullmatch(path.stem)
        if class_file and not path.stat().st_size:
            return
        table = read_records(path)
        columns = table.columns or _columns(table)
        require(("start" in columns) == ("end" in columns), f"{path}: expected the columns t-start and t-end")
        names = table.texts(columns["video"])
        absent: list[Any] = [None] * len(names)
        if "label" in columns:
            labels = table.texts(columns["label"], to_the_end=columns["label"] == max(columns.values()))
        elif class_file:
            labels = [class_file[1]] * len(names)
        else:
            raise InputError(f"{path}: has no column of labels, and is not named as CLASS_test.txt is")
        ranges = _ranges(table, columns["start"], columns["end"]) if "start" in columns else absent
        splits = table.texts(columns["split"]) if "split" in columns else absent
        scores = table.numbers(columns["score"]) if "score" in columns else absent
        table.refuse([score is not None and not np.isfinite(score) for score in scores], "the score is too large")
        for name, split, label, times, score in zip(names, splits, labels, ranges, scores):
            self._add(self._video(name, split), label, times, score)

    def names_for(self, labels: Collection[str]) -> dict[str, str]:
        """Which of our classes each of another file's labels stands for, by its name or by its number."""
        by_name = {label: self._spellings[class_key(label)] for label in labels if class_key(label) in self._spellings}
        if by_name:
            return by_name
        numberings = [self.numbers]
        if len(self.classes) == len(_UCF_NUMBERS) and all(map(_THUMOS_VIDEO.fullmatch, self.videos)):
            numberings.append(dict(zip(map(str, _UCF_NUMBERS), self.classes)))
        for numbers in numberings:
            if set(labels) <= set(numbers):
                return {label: self._spellings.get(class_key(numbers[label]), numbers[label]) for label in labels}
        return {}


def _entry_of_result(path: Path) -> dict[str, Any]:
    actions = read_actions(path)
    require(actions.segments.seconds is not None, f"{path}: has no times, since its features had none")
    annotations = [
        {"label": row["label"], "segment": (row["start"], row["end"]), "score": row.get("score", 1.0)}
        for row in actions.segments.rows()
    ]
    return {"annotations": annotations, "duration": actions.duration}


def _ranges(table: Table, start_column: int, end_column: int) -> list[tuple[float, float]]:
    ranges = list(zip(table.numbers(start_column), table.numbers(end_column)))
    for row, (start, end) in enumerate(ranges):
        if end < start:
            raise table.error(row, f"ends at {end:g}, before its start at {start:g}")
        if start <= -MAX_TIME or end >= MAX_TIME:
            raise table.error(row, "holds a number that is too large")
    return ranges


def _mostly_numbers(cells: list[str]) -> bool:
    return 2 * sum(number(cell) is not None for cell in cells) >= len(cells)


def _columns(table: Table) -> dict[str, int]:
    """Without a header: the video, its start and end, and then a label and a score in either order."""
    columns = {"video": 0, "start": 1, "end": 2}
    widths = [len(cells) for cells in table.rows]
    if not table.spaced:  # such as decimal commas between commas
        table.refuse([width > 5 or width != widths[0] for width in widths], "has too many or too few cells")
    if max(widths) < 4:
        return columns
    if min(widths) < 5:
        return columns | {"label": 3}
    fourth, fifth = table.cells(3), table.cells(4)
    may_be_labels = not _mostly_numbers(fourth) or table.spaced or all(cell.isdigit() for cell in fourth)
    if may_be_labels and _mostly_numbers(fifth):
        return columns | {"label": 3, "score": 4}
    if _mostly_numbers(fourth):
        return columns | {"score": 3, "label": 4}
    return columns | {"label": 3}


def _files(root: Path) -> list[Path]:
    """A folder's THUMOS14 class files if it has any, or else its JSON files, or else its tables."""
    if not root.is_dir():
        return [root]
    files = visible(root) + visible(root, "*/*") + visible(root, "*/*/*")
    thumos = [path for path in files if path.suffix == ".txt" and _THUMOS_FILE.fullmatch(path.stem)]
    if thumos:
        return thumos + [path for path in files if path.name.lower() == _CLASS_LIST]
    for suffixes in ((".json",), (".csv", ".tsv"), (".txt",)):
        chosen = [path for path in files if path.suffix.lower() in suffixes]
        if chosen:
            return chosen
    raise InputError(f"{root}: holds no labels or results of actions")
