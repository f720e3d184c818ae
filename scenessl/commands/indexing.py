"""Working out which feature files are new to an index."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from scenessl.commands.inputs import Input
from scenessl.commands.naming import name_uniquely
from scenessl.core.errors import MismatchError, require
from scenessl.core.features import Features, OneSpace, Space
from scenessl.core.labels import scene_numbers
from scenessl.core.timeline import Source, Timeline
from scenessl.datasets.annotations import ResultScenes
from scenessl.datasets.copies import is_same_file
from scenessl.datasets.labels import SceneLabels
from scenessl.retrieval.additions import Addition, shot_table
from scenessl.retrieval.index import ShotIndex
from scenessl.retrieval.manifest import MANIFEST, IndexedFilm, Unit, clear_other_generations, read_manifest
from scenessl.runtime.files import PathLike, content_hash, locked, signature
from scenessl.runtime.hosting import hosted
from scenessl.runtime.progress import log, progress
from scenessl.store.features import read_features
from scenessl.store.media import find_video, seen_from


class _Scenes:
    """Matches results or labels to films, some of which may share a name."""

    def __init__(self, path: PathLike, inputs: list[Input]) -> None:
        self._labels = SceneLabels(path)
        self._labels.serve_alone([item.name for item in inputs])
        self._namesakes = Counter(item.name.casefold() for item in inputs)
        self.used = False

    def find(self, item: Input, name: str, features: Features) -> tuple[Timeline, np.ndarray | None]:
        """The film's shots, as corrected if they have been, and the scene of each. `name` is its name in the index."""
        timeline = features.timeline
        label_name = name
        annotations = self._labels.annotations(name, timeline)
        if not annotations:
            label_name = item.name
            annotations = self._labels.annotations(label_name, timeline)
        if not annotations:
            return timeline, None
        self.used = True
        result = annotations[0].result if isinstance(annotations[0], ResultScenes) else None
        is_its_own = result is not None and is_same_file(result.source, timeline.source)
        has_namesake = self._namesakes[item.name.casefold()] > 1 or name != item.name
        if has_namesake and label_name == item.name and not is_its_own:
            if result is not None and result.source.is_video:
                return timeline, None  # the namesake's
            raise MismatchError(f"{item.path}: the labels of {item.name} could be of another film of that name")
        if result and is_its_own and result.corrected and result.timeline.frames is not None and not features.windowing:
            timeline = result.timeline
        return timeline, scene_numbers(self._labels.read(label_name, timeline)[0])


class _Library:
    """An index as it is, and the films that would change it."""

    def __init__(self, folder: Path, old: ShotIndex | None, removed: Sequence[str], exact: bool, force: bool) -> None:
        self._folder, self._old = folder, old
        self._keeps_unchanged = not force
        self.held: dict[str, IndexedFilm] = {}
        self.added: list[Addition] = []
        self.unit: Unit | None = None
        self._encoder = OneSpace()
        if old is None:
            return
        for name in removed:
            old.film(name)  # which refuses a name that it lacks
        self.held = {film.name: film for film in old.videos if film.name not in removed}
        if exact and old.manifest.compressed:
            self._keeps_unchanged = False
        if self.held:
            self.unit = old.manifest.unit
        if self.held and not force:
            self._encoder.check(old.space, f"the index {folder}")

    def space(self) -> Space | None:
        """Of the films that were considered, with which any film that stays must agree."""
        staying = self.held.keys() - {addition.film.name for addition in self.added}
        if self._old and (staying or not self.added):
            self._encoder.check(self._old.space, f"the index {self._folder}")
        return self._encoder.space

    def owner(self, name: str) -> Source | None:
        """Features from other tools do not say which film they describe, so for them the name decides."""
        film = self.held.get(name)
        return film.source if film and film.source.signature else None

    def consider(self, item: Input, name: str, scenes: _Scenes | None) -> None:
        features = read_features(item.path)
        self._encoder.check(features.space, item.path)
        unit: Unit = "window" if features.windowing else "shot"
        if self.unit not in (None, unit):
            raise MismatchError(f"{item.path}: has {unit}s, but {self._folder} is of {self.unit}s; name another output")
        self.unit = unit
        timeline, numbers = scenes.find(item, name, features) if scenes else (features.timeline, None)
        shots, content = shot_table(timeline, numbers), content_hash(item.path)
        earlier = self.held.get(name)
        source = self._located(features.timeline.source, item.path.parent)
        # Release 0.2.0 knew a feature file by its signature.
        if self._old and earlier and (earlier.content == content or earlier.content == signature(item.path)):
            known = self._old.shots(self._old.rows(name))
            if numbers is None:
                shots = known.copy()
            is_same = all(np.array_equal(shots[key], known[key]) for key in ("frames", "scene"))
            if is_same and source.path == earlier.source.path and self._keeps_unchanged:
                return
        elif earlier and earlier.source.path != source.path:
            log.warning("%s: replaces %s, which the index held as %s", item.path, earlier.source.path, name)
        origin, frames = item.origin(), features.timeline.frames
        subtitles = 0 if timeline.seconds is None else len(features.signals.subtitles)
        film = IndexedFilm(name, len(shots), content, source, origin.shard if origin else None, subtitles)
        corrected = frames is not None and not np.array_equal(frames, shots["frames"])
        self.added.append(Addition(film, shots, item.path, features.vectors.shape, frames if corrected else None))

    def _located(self, source: Source, beside: Path) -> Source:
        """With the way to the video from the index's folder."""
        if source.is_video and not Path(source.path or "").exists():
            source = replace(source, path=str(find_video(source, beside, thorough=False) or source.path))
        return seen_from(source, self._folder)


def index_films(
    inputs: list[Input], folder: Path, exact: bool, scenes: PathLike | None, remove: Sequence[str], force: bool
) -> dict[str, Any]:
    labels = _Scenes(scenes, inputs) if scenes and inputs else None
    if remove:
        read_manifest(folder)  # before the lock would make the folder
    with locked(folder):
        old = ShotIndex(folder) if (folder / MANIFEST).exists() else None
        becomes_exact = bool(old and exact and not old.manifest.exact)
        library = _Library(folder, old, remove, exact, force)
        with progress("reading", len(inputs)) as report:
            for done, (item, named) in enumerate(zip(inputs, name_uniquely(inputs, library.owner)), 1):
                library.consider(item, named.name, labels)
                report(done)
        if labels:
            require(labels.used, f"{scenes}: has no labels for {inputs[0].name}, or for any other input")
        added, held, space, unit = library.added, library.held, library.space(), library.unit or "shot"
        del old, library  # Windows removes no file that is mapped
        if added or remove or becomes_exact:
            hosted("scenessl.retrieval.updating").update_index(folder, space, unit, added, remove, exact)
        now = read_manifest(folder)
        clear_other_generations(folder, now)
    return {
        "index": str(folder),
        "videos": len(now.videos),
        f"{now.unit}s": sum(film.count for film in now.videos),
        "structure": "compressed" if now.compressed else "exact",
        "added": sum(addition.film.name not in held for addition in added),
        "replaced": sum(addition.film.name in held for addition in added),
        "removed": len(set(remove)),
    }
