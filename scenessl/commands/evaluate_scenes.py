"""`evaluate shots`, `evaluate scenes` and `evaluate retrieval`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from scenessl.core.errors import InputError, MismatchError, expect, require
from scenessl.core.features import Whitener
from scenessl.core.labels import scene_numbers
from scenessl.core.timeline import Source
from scenessl.datasets.copies import shared_unit
from scenessl.datasets.labels import SceneLabels
from scenessl.datasets.layout import video_name
from scenessl.datasets.shot_lists import ShotLists, read_shot_list, shots_of
from scenessl.metrics.counts import mean_of
from scenessl.metrics.retrieval import PROTOCOL, retrieval_metrics
from scenessl.metrics.scenes import PROTOCOLS, ScoredCuts, scene_metrics
from scenessl.metrics.shots import shot_metrics
from scenessl.runtime.files import PathLike
from scenessl.runtime.progress import log
from scenessl.store.features import read_alike
from scenessl.store.results import read_result


def _transitions(found: Path, true: Path) -> tuple[np.ndarray, np.ndarray]:
    """Of two lists of one film's shots. Times become frames at the rate that a result among them gives."""
    timelines = {path: read_result(path).timeline for path in (true, found) if path.suffix.lower() == ".json"}
    ours = shots_of(timelines[found], found) if found in timelines else read_shot_list(found)
    theirs = shots_of(timelines[true], true) if true in timelines else read_shot_list(true)
    if len(timelines) == 2 and shared_unit(true, timelines[true], timelines[found]) != "frames":
        raise MismatchError(f"{true}: is of a copy at another frame rate, so its frames cannot be compared")
    source = next(iter(timelines.values())).source if timelines else Source()
    return ours.placed(source, found).transitions, theirs.placed(source, true).transitions


def evaluate_shots(paths: dict[str, Path], truth: PathLike, tolerance: int) -> dict[str, Any]:
    lists = ShotLists(truth)
    videos = []
    for name, path in paths.items():
        true = lists.find(name, len(paths) == 1) or lists.find(video_name(path))
        if true:
            videos.append(_transitions(path, true))
        else:
            log.warning("%s: has no true shot list and is left out", path)
    require(videos, f"{truth}: has no shot list named for any of the inputs")
    rule = f"transitions matched one to one within {tolerance} frames, pooled"
    protocol = dict.fromkeys(("precision", "recall", "f1"), rule)
    return shot_metrics(videos, tolerance) | {"videos": len(videos), "protocol": protocol}


def labelled(paths: dict[str, Path], labels: SceneLabels, split: str | None) -> dict[str, Path]:
    names = labels.select(paths, split)
    require(names, f"{labels.path}: none of the inputs is in the split '{split}'")
    if split is None and len(names) < len(paths):
        log.warning("%d of the %d inputs have no labels and are left out", len(paths) - len(names), len(paths))
    if split is None and labels.splits and "train" in map(labels.split_of, names):
        log.warning("training films are among those scored; papers report --split test")
    return {name: paths[name] for name in names}


def evaluate_scenes(paths: dict[str, Path], labels: SceneLabels) -> dict[str, Any]:
    annotators: dict[int, list[ScoredCuts]] = {}
    for name, path in paths.items():
        result = read_result(path)
        if result.scenes is None:
            raise InputError(f"{path}: has shots but no scenes; make it with 'scenessl segment'")
        found, frames = result.scenes.boundaries(), labels.timed(name, result.timeline).frames
        scores = found.astype(float) if result.boundary_scores is None else result.boundary_scores
        for annotator, truth in enumerate(labels.read(name, result.timeline)):
            annotators.setdefault(annotator, []).append(ScoredCuts(scores, found, truth, frames))
    tables = [scene_metrics(videos) for videos in annotators.values()]
    means = {name: mean_of(table[name] for table in tables) for name in PROTOCOLS}
    return means | {"annotators": len(tables), "protocol": PROTOCOLS}


def evaluate_retrieval(paths: dict[str, Path], labels: SceneLabels, whitening: float | None) -> dict[str, Any]:
    expect(whitening is None or 0 <= whitening <= 1, "whitening must be from 0 to 1")
    whiten = None if whitening is None else Whitener((film.vectors for film in read_alike(paths.values())), whitening)

    def films() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for name, film in zip(paths, read_alike(paths.values())):
            for truth in labels.read(name, film.timeline):
                yield whiten(film.vectors) if whiten else film.vectors, scene_numbers(truth)

    scores = retrieval_metrics(films())
    return scores | {"protocol": dict.fromkeys(scores, PROTOCOL)}
