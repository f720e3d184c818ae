"""Actions with their times, as truth or as results: THUMOS14, ActivityNet, HACS, CSV and our own."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from scenessl.core.errors import InputError, reading, require
from scenessl.core.spans import Spans
from scenessl.core.timeline import MAX_TIME
from scenessl.datasets.records import class_key, read_records, video_key
from scenessl.runtime.files import PathLike, existing, read_json, visible
from scenessl.runtime.progress import log
from scenessl.runtime.tables import number, read_lines
from scenessl.store.results import is_result, read_actions

_SPLITS = {"training": "train", "validation": "val", "testing": "test"}
_THUMOS_VIDEO = re.compile(r"video_(validation|test)_\d+")
_THUMOS_FILE = re.compile(r"(.+)_(val|validation|test)", re.IGNORECASE)
_CLASS_LIST = "detclasslist.txt"
# THUMOS14 submissions number its 20 classes, in alphabetical order, as UCF101 does.
_UCF_NUMBERS = (7, 9, 12, 21, 22, 23, 24, 26, 31, 33, 36, 40, 45, 51, 68, 79, 85, 92, 93, 97)


def split_name(name: str) -> str:
    return _SPLITS.get(name.lower(), name.lower())


@dataclass
class Video:
    name: str
    split: str | None = None
    duration: float | None = None
    labels: list[str] = field(default_factory=list)
    seconds: list[tuple[float, float]] = field(default_factory=list)
    """Empty where the labels are of the whole video."""
    scores: list[float] = field(default_factory=list)
    ambiguous: list[tuple[float, float]] = field(default_factory=list)

    def spans(self) -> Spans:
        timed, scored = (len(own) == len(self.labels) for own in (self.seconds, self.scores))
        seconds = np.array(self.seconds, float).reshape(-1, 2) if timed else None
        return Spans(self.labels, seconds, None, np.array(self.scores, float) if scored else None)


class Detections:
    """The videos of one file, or of a folder of files."""

    def __init__(self, paths: Iterable[PathLike]) -> None:
        self.videos: dict[str, Video] = {}
        self.numbers: dict[str, str] = {}
        """The class that each number stands for, where a list of classes says."""
        self._spellings: dict[str, str] = {}
        self._files: dict[str, Path] = {}
        roots = list(map(existing, paths))
        self.path = roots[0]
        for path in (path for root in roots for path in _files(root)):
            with reading(path, "actions"):
                self._read(path)
        require(self.videos, f"{self.path}: names no videos")

    @property
    def classes(self) -> list[str]:
        return sorted(self._spellings.values())

    def find(self, name: str) -> Video | None:
        return self.videos.get(video_key(name))

    def for_training(self, names: list[str], split: str | None) -> dict[str, Video]:
        """The labels of those of the named videos that are in `split`. By default that is never the test split."""
        known = {name: video for name in names if (video := self.find(name))}
        require(known, f"{self.path}: has labels for none of the inputs, such as {names[0]}")
        if len(known) < len(names):
            log.warning("%d of the %d inputs have no labels and are left out", len(names) - len(known), len(names))
        trains = any(video.split == "train" for video in self.videos.values())
        wanted = {split_name(split)} if split else {None, "train" if trains else "val"}
        chosen = {name: video for name, video in known.items() if video.split in wanted}
        require(chosen, f"{self.path}: none of the inputs is in the split '{min(filter(None, wanted))}'")
        return chosen

    def _video(self, name: str, split: str | None = None) -> Video:
        key = video_key(name)
        # The THUMOS14 dialects call its two subsets by five names, and one of them calls the test set "validation".
        split = thumos[1] if (thumos := _THUMOS_VIDEO.fullmatch(key)) else split
        return self.videos.setdefault(key, Video(name, split_name(split) if split else None))

    def _class(self, label: object) -> str:
        return self._spellings.setdefault(class_key(label), str(label))

    def _read(self, path: Path) -> None:
        if path.name.lower() == _CLASS_LIST:
            self.numbers |= dict(line.split(None, 1) for _, line in read_lines(path))
        elif path.suffix.lower() != ".json":
            self._read_text(path)
        elif is_result(value := read_json(path)):
            spans = (actions := read_actions(path)).segments
            require(spans.seconds is not None, f"{path}: has no times, since its features had none")
            scores = np.ones(len(spans)) if spans.scores is None else spans.scores
            items = [{"label": a, "segment": b, "score": c} for a, b, c in zip(spans.labels, spans.seconds, scores)]  # type: ignore[arg-type]
            self._read_entry(path, path.stem, {"annotations": items, "duration": actions.duration})
        else:
            require(isinstance(value, dict), f"{path}: expected the videos by name, as in ActivityNet's files")
            for name, entry in value.get("database", value.get("results", value)).items():
                self._read_entry(path, name, {"annotations": entry} if isinstance(entry, list) else entry)

    def _read_entry(self, path: Path, name: str, entry: Any) -> None:
        require(isinstance(entry, dict) and "annotations" in entry, f"{path}: '{name}' is not a video with annotations")
        other = self._files.setdefault(video_key(name), path)
        require(other == path, f"{other} and {path} both describe {name}; name one of them")
        video = self._video(name, entry.get("subset"))
        video.duration = float(entry.get("duration") or entry.get("duration_second") or 0) or None
        require(0 < (video.duration or 1) < np.inf, f"{path}: {name} has the duration {video.duration}")
        for item in entry["annotations"]:
            start, end = map(float, item["segment"])
            require(-MAX_TIME < start <= end < MAX_TIME, f"{path}: {name} has a segment from {start:g} to {end:g}")
            if class_key(item["label"]) == "ambiguous":
                video.ambiguous.append((start, end))
                continue
            video.labels.append(self._class(item["label"]))
            video.seconds.append((start, end))
            if "score" in item:
                video.scores.append(score := float(item["score"]))
                require(np.isfinite(score), f"{path}: {name} has the score {score}")

    def _read_text(self, path: Path) -> None:
        named = _THUMOS_FILE.fullmatch(path.stem)
        if named and not path.stat().st_size:
            return
        records = read_records(path)
        columns = records.columns or _columns(records.rows, records.spaced)
        require(("start" in columns) == ("end" in columns), f"{path}: expected the columns t-start and t-end")
        names = records.texts(columns["video"])
        if "label" in columns:
            labels = records.texts(columns["label"], last=columns["label"] == max(columns.values()))
        elif named:
            labels = [named[1]] * len(names)
        else:
            raise InputError(f"{path}: has no column of labels, and is not named as CLASS_test.txt is")
        ranges = records.ranges(columns["start"], columns["end"]) if "start" in columns else []
        scores = records.values(columns["score"]) if "score" in columns else []
        require(
            (np.abs(ranges) < MAX_TIME).all() and np.isfinite(scores).all(), f"{path}: holds a number that is too large"
        )
        splits = records.texts(columns["split"]) if "split" in columns else [None] * len(names)
        for row, (name, label, split) in enumerate(zip(names, labels, splits)):
            video = self._video(name, split)
            if class_key(label) == "ambiguous":
                video.ambiguous += ranges[row : row + 1]
            else:
                video.labels.append(self._class(label))
                video.seconds += ranges[row : row + 1]
                video.scores += scores[row : row + 1]

    def names_for(self, labels: Collection[str]) -> dict[str, str]:
        """Which of our classes each of another file's labels stands for, by its name or by its number."""
        found = {label: self._spellings[key] for label in labels if (key := class_key(label)) in self._spellings}
        thumos = len(self.classes) == len(_UCF_NUMBERS) and all(map(_THUMOS_VIDEO.fullmatch, self.videos))
        for numbers in (self.numbers, dict(zip(map(str, _UCF_NUMBERS), self.classes)) if thumos else {}):
            if not found and set(labels) <= set(numbers):
                return {label: self._spellings.get(class_key(numbers[label]), numbers[label]) for label in labels}
        return found


def _mostly_numbers(cells: list[str]) -> bool:
    return 2 * sum(number(cell) is not None for cell in cells) >= len(cells)


def _columns(rows: list[list[str]], spaced: bool) -> dict[str, int]:
    """Without a header: the video, its start and end, and then a label and a score in either order."""
    columns, width = {"video": 0, "start": 1, "end": 2}, min(map(len, rows))
    if width < 4:
        return columns | ({"label": 3} if max(map(len, rows)) > 3 else {})
    fourth, fifth = (width > 4 and _mostly_numbers([cells[place] for cells in rows]) for place in (3, 4))
    if fifth and (not fourth or spaced or all(cells[3].isdigit() for cells in rows)):
        return columns | {"label": 3, "score": 4}
    return columns | ({"score": 3, "label": 4} if fourth else {"label": 3})


def _files(root: Path) -> list[Path]:
    """A folder's THUMOS14 class files if it has any, or else its JSON files, or else its tables."""
    if not root.is_dir():
        return [root]
    files = visible(root) + visible(root, "*/*") + visible(root, "*/*/*")
    if thumos := [path for path in files if path.suffix == ".txt" and _THUMOS_FILE.fullmatch(path.stem)]:
        return thumos + [path for path in files if path.name.lower() == _CLASS_LIST]
    for suffixes in ((".json",), (".csv", ".tsv"), (".txt",)):
        if chosen := [path for path in files if path.suffix.lower() in suffixes]:
            return chosen
    raise InputError(f"{root}: holds no labels or results of actions")
