"""A collection of scene labels: a data set's root, a folder of label files, or one file."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypedDict

import numpy as np

from scenessl.core.errors import InputError, MismatchError, reading, require
from scenessl.core.labels import BOUNDARY, Uncertain, settle
from scenessl.core.segments import Segments
from scenessl.core.timeline import Source, Timeline
from scenessl.datasets.annotation_files import SUFFIXES, read_annotation
from scenessl.datasets.annotations import Annotation, CutLabels, ResultScenes, Stretches
from scenessl.datasets.copies import is_same_file
from scenessl.datasets.layout import LABEL_FOLDERS, SPLITS, by_video, folders, kind_of, read_splits
from scenessl.datasets.shot_lists import ShotLists, read_shot_list
from scenessl.runtime.files import PathLike, existing, name_key, split_of, visible
from scenessl.runtime.progress import log
from scenessl.runtime.shapes import load_json, parse_json
from scenessl.runtime.tables import read_lines
from scenessl.store.results import read_result

_SAME_CUT_FRAMES = 2


class _ScrlFilm(TypedDict):
    name: str
    label: list[tuple[int | str, int | str]]


class _BasslShot(TypedDict):
    video_id: str
    shot_id: int | str
    boundary_label: int | str


def _is_bundle(path: Path) -> bool:
    """One file for many films: BaSSL's ndjson, or SCRL's JSON."""
    return path.suffix.lower() in (".ndjson", ".jsonl") or path.match("*scene_seg*.json")


def _opens_with_splits(path: Path) -> bool:
    value = load_json(path, "scene labels") if path.suffix.lower() == ".json" else None
    return isinstance(value, dict) and any(split in value for split in SPLITS)


def _label_folders(below: list[Path]) -> list[Path]:
    """A folder for each annotator, or else the one folder that is most likely to hold labels, if any is."""
    for pattern in LABEL_FOLDERS:
        found = [folder for folder in below if folder.match(pattern)]
        if found:
            return found if "*" in pattern else found[:1]
    return []


def _preferred(files: list[Path]) -> list[Path]:
    """A correction comes before the result that it corrects, and a result before its own exports."""
    files = [file for file in files if kind_of(file) == "corrected"] or files
    return [file for file in files if file.suffix.lower() == ".json"] or files


def _settles_it(annotation: Annotation, timeline: Timeline) -> bool:
    """Whether labels of a film's name need no second opinion. A person's, made on another copy, outrank a method's."""
    if not isinstance(annotation, ResultScenes) or is_same_file(annotation.result.source, timeline.source):
        return True
    with suppress(MismatchError):
        annotation.fitted(timeline)
        return annotation.result.corrected or annotation.result.reviewed
    return False


class SceneLabels:
    def __init__(self, path: PathLike, uncertain: Uncertain = "boundary") -> None:
        self.path = existing(path)
        self.uncertain = uncertain
        self.splits: dict[str, list[str]] = {}
        self._bundled: dict[str, Annotation] = {}
        self._tables: dict[Path, Annotation | None] = {}
        self._shots = ShotLists(self.path, among_labels=True)
        self._annotators: list[dict[str, list[Path]]] = []
        if self.path.is_dir():
            self._search()
        elif _is_bundle(self.path) or _opens_with_splits(self.path):
            self._read_bundle(self.path)
        else:
            self._annotators = [by_video([self.path])]

    def _search(self) -> None:
        self.splits = read_splits(self.path)
        below = list(folders(self.path))
        places = _label_folders(below)
        for folder in [] if places else below:
            for file in visible(folder):
                if _is_bundle(file) and "pretrain" not in file.name and file.name != "log.jsonl":
                    self._read_bundle(file)
        for place in places or [self.path]:
            files = [file for file in visible(place) if file.suffix.lower() in SUFFIXES]
            self._annotators.append(by_video([file for file in files if kind_of(file) not in ("shot", "cut")]))

    def _read_bundle(self, path: Path) -> None:
        rows: dict[str, list[tuple[int | str, int | str]]] = defaultdict(list)
        if path.suffix.lower() == ".json":
            for split, films in load_json(path, "scene labels", dict[str, list[_ScrlFilm]]).items():
                self.splits[split] = [film["name"] for film in films]
                rows |= {film["name"]: film["label"] for film in films}
        else:
            for line in read_lines(path):
                with reading(f"{path}, line {line.number}", "a shot's label"):
                    shot = parse_json(line.text, _BasslShot)
                rows[shot["video_id"]].append((shot["shot_id"], shot["boundary_label"]))
            self.splits |= {split: list(rows) for split in SPLITS if f".{split}." in path.name}
        for name, pairs in rows.items():
            # Both tools write numbers as text, such as "0042".
            with reading(path, f"labels of {name}", ValueError, OverflowError):
                shots, values = np.array(pairs, str).astype(np.int64).reshape(-1, 2).T
            self._bundled[name_key(name)] = CutLabels(f"{path}: {name}", shots, values)

    @cached_property
    def _results(self) -> dict[str | None, list[tuple[Path, Source]]]:
        """Those of the files that are our results with scenes, by their video's signature."""
        files = {file for annotator in self._annotators for named in annotator.values() for file in named}
        results = defaultdict(list)
        for file in sorted(file for file in files if file.suffix.lower() == ".json"):
            with suppress(InputError):  # it is reported if a film asks for it by name
                result = read_result(file)
                if result.scenes is not None:
                    results[result.source.signature].append((file, result.source))
        return results

    def _read_file(self, path: Path) -> Annotation | None:
        """A table is parsed once. Results are not kept, since a library's would fill the memory."""
        if path.suffix.lower() == ".json":
            return read_annotation(path)
        if path not in self._tables:
            self._tables[path] = read_annotation(path)
        return self._tables[path]

    def _named(self, name: str) -> list[Annotation]:
        if name_key(name) in self._bundled:
            return [self._bundled[name_key(name)]]
        found: list[Annotation] = []
        for annotator in self._annotators:
            files = _preferred(annotator.get(name_key(name), []))
            require(len(files) < 2, f"{self.path}: {' and '.join(file.name for file in files)} both label {name}")
            annotation = self._read_file(files[0]) if files else None
            if annotation:
                found.append(annotation)
        return found

    def annotations(self, name: str, timeline: Timeline) -> list[Annotation]:
        """One for each annotator. Where films share a name, a result belongs to the video that it was made from."""
        named, source = self._named(name), timeline.source
        if not source.is_video or len(self._annotators) != 1 or any(_settles_it(one, timeline) for one in named):
            return named
        files = [file for file, other in self._results.get(source.signature, []) if is_same_file(other, source)]
        annotation = read_annotation(_preferred(files)[0]) if files else None
        return [annotation] if annotation else named

    def split_of(self, name: str) -> str:
        return split_of(name, self.splits)

    def serve_alone(self, names: list[str]) -> None:
        """One file labels one video, whatever its name."""
        if self.path.is_file() and not self._bundled and len(names) == 1:
            self._annotators = [{name_key(names[0]): [self.path]}]

    def select(self, names: Iterable[str], split: str | None = None) -> list[str]:
        """Those of `names` that have labels and are in `split`."""
        names = list(names)
        self.serve_alone(names)
        labelled = [name for name in names if self._named(name)]
        others = " or any other input" if len(names) > 1 else ""
        require(labelled, f"{self.path}: has no labels for {names[0]}{others}")
        if split is None:
            return labelled
        if split not in self.splits:
            raise InputError(f"{self.path}: has no split '{split}'; its splits are: {', '.join(self.splits) or 'none'}")
        chosen = [name for name in labelled if self.split_of(name) == split]
        keys = set(map(name_key, chosen))
        absent = [name for name in self.splits[split] if name_key(name) not in keys and self._named(name)]
        if absent:
            message = "%d labelled films of the %s split are not among the inputs, such as %s"
            log.warning(message, len(absent), split, absent[0])
        return chosen

    def published(self, name: str, source: Source) -> Timeline | None:
        """The shots that the data set's own labels refer to."""
        path = self._shots.find(name)
        if path is None:
            return None
        return replace(Timeline.from_frames(read_shot_list(path).placed(source, path).frames), source=source)

    def timed(self, name: str, timeline: Timeline) -> Timeline:
        """A timeline that lacks frames, with those of the data set's shot file if that fits it."""
        published = self.published(name, timeline.source) if timeline.frames is None else None
        return replace(timeline, frames=published.frames) if published and len(published) == len(timeline) else timeline

    def read(self, name: str, timeline: Timeline) -> np.ndarray:
        """`[annotator, cut]` of 0, BOUNDARY and UNKNOWN, for the cuts of `timeline`."""
        timeline = self.timed(name, timeline)
        return np.stack([self._labels(name, one, timeline) for one in self.annotations(name, timeline)])

    def scenes(self, name: str, timeline: Timeline) -> Segments:
        """The first annotator's, with their titles."""
        timeline = self.timed(name, timeline)
        annotation = self.annotations(name, timeline)[0]
        scenes = Segments.from_boundaries(timeline, self._labels(name, annotation, timeline) == BOUNDARY)
        return replace(scenes, titles=annotation.titles(timeline))

    def _labels(self, name: str, annotation: Annotation, timeline: Timeline) -> np.ndarray:
        """Labels that count a data set's own shots are carried over to other shots through their frames."""
        published = self.published(name, timeline.source) if annotation.counts_shots else None
        if published is None or published.frames is None or timeline.frames is None:
            return settle(annotation.labels(timeline), self.uncertain)
        labels = settle(annotation.labels(published), self.uncertain)
        shots = published.frames
        if len(shots) == len(timeline) and np.abs(shots - timeline.frames).max() <= _SAME_CUT_FRAMES:
            return labels
        scenes = Segments.from_boundaries(published, labels == BOUNDARY)
        ranges = np.column_stack([shots[scenes.start, 0], shots[scenes.end - 1, 1]])
        return Stretches(self.path, ranges, "frames").labels(timeline)


def read_scenes(path: PathLike, timeline: Timeline) -> Segments:
    """One film's scenes from a file of labels in any form, fitted to a timeline's shots, with any titles."""
    labels = SceneLabels(path)
    (name,) = labels.select([Path(path).stem])
    return labels.scenes(name, timeline)
