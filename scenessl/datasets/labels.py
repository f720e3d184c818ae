"""A collection of scene labels: a data set's root, a folder of label files, or one file."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from scenessl.core.errors import InputError, reading, require
from scenessl.core.labels import BOUNDARY, Uncertain, settle
from scenessl.core.timeline import Timeline
from scenessl.datasets.annotations import COUNT_SHOTS, READERS, Annotation, by_cut, by_overlap, read_annotation
from scenessl.datasets.layout import LABEL_FOLDERS, by_video, folders, kind_of, read_splits
from scenessl.datasets.shot_lists import ShotLists, read_shot_list
from scenessl.runtime.files import PathLike, existing, name_key, read_json, split_of, visible, within_limit
from scenessl.runtime.progress import log


def _is_bundle(path: Path) -> bool:
    """One file for many films: BaSSL's ndjson, or SCRL's JSON."""
    return path.suffix.lower() in (".ndjson", ".jsonl") or path.match("*scene_seg*.json")


class SceneLabels:
    def __init__(self, path: PathLike, uncertain: Uncertain = "boundary") -> None:
        self.path = existing(path)
        self.uncertain = uncertain
        self.splits: dict[str, list[str]] = {}
        self._bundled: dict[str, Annotation] = {}
        self._shots = ShotLists(self.path, among_labels=True)
        self._annotators: list[dict[str, list[Path]]] = []
        if self.path.is_dir():
            self._search()
        elif _is_bundle(self.path) or self._opens_with_splits():
            self._read_bundle(self.path)
        else:
            self._annotators = [by_video([self.path])]

    def _opens_with_splits(self) -> bool:
        with reading(self.path, "scene labels"):
            return self.path.suffix.lower() == ".json" and not {"train", "val", "test"}.isdisjoint(read_json(self.path))

    def _search(self) -> None:
        self.splits = read_splits(self.path)
        below = list(folders(self.path))
        places = next(filter(None, ([place for place in below if place.match(name)] for name in LABEL_FOLDERS)), [])
        if not places:
            for bundle in (file for place in below for file in visible(place) if _is_bundle(file)):
                if "pretrain" not in bundle.name and bundle.name != "log.jsonl":
                    self._read_bundle(bundle)
        if not (places and places[0].match("annotator_*")):
            places = places[:1] or [self.path]
        for place in places:
            files = [file for file in visible(place) if file.suffix.lower() in READERS]
            self._annotators.append(by_video([file for file in files if kind_of(file) not in ("shot", "cut")]))

    def _read_bundle(self, path: Path) -> None:
        rows: dict[str, list[tuple[int, int]]] = defaultdict(list)
        splits: dict[str, list[str]] = {}
        with reading(path, "scene labels"):
            if path.suffix.lower() == ".json":
                for split, films in read_json(path).items():
                    splits[split] = [film["name"] for film in films]
                    rows |= {film["name"]: [(int(shot), int(label)) for shot, label in film["label"]] for film in films}
            else:
                for shot in map(
                    json.loads, filter(str.strip, within_limit(path).read_text(encoding="utf-8-sig").splitlines())
                ):
                    rows[shot["video_id"]].append((int(shot["shot_id"]), int(shot["boundary_label"])))
                splits = {split: list(rows) for split in ("train", "val", "test") if f".{split}." in path.name}
            for name, labels in rows.items():
                columns = np.array(labels, np.int64).reshape(-1, 2).T
                self._bundled[name_key(name)] = partial(by_cut, f"{path}: {name}", *columns)
        self.splits |= splits

    def _annotations(self, name: str) -> list[Annotation]:
        if name_key(name) in self._bundled:
            return [self._bundled[name_key(name)]]
        found: list[Annotation] = []
        for annotator in self._annotators:
            files = annotator.get(name_key(name), [])
            # A correction comes before the result that it corrects, and a result before its own exports.
            files = [file for file in files if kind_of(file) == "corrected"] or files
            files = [file for file in files if file.suffix.lower() == ".json"] or files
            require(len(files) < 2, f"{self.path}: {' and '.join(file.name for file in files)} both label {name}")
            found += filter(None, map(read_annotation, files))
        return found

    def split_of(self, name: str) -> str:
        return split_of(name, self.splits)

    def select(self, names: Iterable[str], split: str | None = None) -> list[str]:
        """Those of `names` that have labels and are in `split`. One file labels one video, whatever its name."""
        names = list(names)
        if self.path.is_file() and not self._bundled and len(names) == 1:
            self._annotators = [{name_key(names[0]): [self.path]}]
        labelled = [name for name in names if self._annotations(name)]
        require(labelled, f"{self.path}: has no labels for {names[0]}" + " or any other input" * (len(names) > 1))
        if split is None:
            return labelled
        if split not in self.splits:
            raise InputError(f"{self.path}: has no split '{split}'; its splits are: {', '.join(self.splits) or 'none'}")
        chosen = [name for name in labelled if self.split_of(name) == split]
        keys = set(map(name_key, chosen))
        if absent := [name for name in self.splits[split] if name_key(name) not in keys and self._annotations(name)]:
            log.warning(
                "%d labelled films of the %s split are not among the inputs, such as %s", len(absent), split, absent[0]
            )
        return chosen

    def published(self, name: str) -> Timeline | None:
        """The shots that the data set's own labels refer to."""
        path = self._shots.find(name)
        return Timeline.from_frames(read_shot_list(path).frames) if path else None

    def timed(self, name: str, timeline: Timeline) -> Timeline:
        """A timeline that lacks frames, with those of the data set's shot file if that fits it."""
        published = self.published(name) if timeline.frames is None else None
        return replace(timeline, frames=published.frames) if published and len(published) == len(timeline) else timeline

    def read(self, name: str, timeline: Timeline) -> np.ndarray:
        """`[annotator, cut]` of 0, BOUNDARY and UNKNOWN, for the cuts of `timeline`."""
        timeline = self.timed(name, timeline)
        published = self.published(name) if timeline.frames is not None else None
        # Labels that count a data set's own shots are carried over to other shots through their frames.
        if published is None or np.array_equal(published.frames, timeline.frames):  # type: ignore[arg-type]
            return np.stack([settle(annotation(timeline), self.uncertain) for annotation in self._annotations(name)])
        published = replace(published, source=timeline.source)
        return np.stack([self._carry(annotation, published, timeline) for annotation in self._annotations(name)])

    def _carry(self, annotation: Annotation, published: Timeline, timeline: Timeline) -> np.ndarray:
        assert published.frames is not None
        if getattr(annotation, "func", None) not in COUNT_SHOTS:
            return annotation(timeline)
        labels = settle(annotation(published), self.uncertain)
        if len(published) == len(timeline) and np.abs(published.frames - timeline.frames).max() <= 2:
            return labels
        ends = np.flatnonzero(np.append(labels == BOUNDARY, True))
        scenes = np.column_stack([published.frames[np.append(0, ends[:-1] + 1), 0], published.frames[ends, 1]])
        return by_overlap(self.path, scenes, timeline.frames, "frames")
