"""`evaluate shots`, `evaluate scenes` and `evaluate retrieval`."""

from pathlib import Path
from typing import Any

import numpy as np

from scenessl.core.errors import InputError, require
from scenessl.core.features import Whitener
from scenessl.core.labels import scene_numbers
from scenessl.datasets.labels import SceneLabels
from scenessl.datasets.layout import video_name
from scenessl.datasets.shot_lists import ShotLists, read_shot_list
from scenessl.metrics.counts import rates
from scenessl.metrics.retrieval import PROTOCOL, retrieval_metrics
from scenessl.runtime.files import PathLike
from scenessl.runtime.progress import log
from scenessl.store.features import read_alike
from scenessl.store.results import read_result


def score_shots(paths: dict[str, Path], truth: PathLike, tolerance: int) -> dict[str, Any]:
    from scenessl.metrics.shots import count_matches

    require(tolerance >= 0, "tolerance cannot be negative")
    lists = ShotLists(truth)
    counts = []
    for name, path in paths.items():
        if true := lists.find(name, len(paths) == 1) or lists.find(video_name(path)):
            ours, theirs = read_shot_list(path).transitions, read_shot_list(true).transitions
            counts.append((count_matches(ours, theirs, tolerance), len(ours), len(theirs)))
        else:
            log.warning("%s: has no true shot list and is left out", path)
    require(counts, f"{truth}: has no shot list named for any of the inputs")
    hits, found, true_count = map(sum, zip(*counts))
    scores = rates(hits, found, true_count)
    protocol = dict.fromkeys(scores, f"transitions matched one to one within {tolerance} frames, pooled")
    return scores | {
        "found": hits,
        "false": found - hits,
        "missed": true_count - hits,
        "videos": len(counts),
        "protocol": protocol,
    }


def labelled(paths: dict[str, Path], labels: SceneLabels, split: str | None) -> dict[str, Path]:
    names = labels.select(paths, split)
    require(names, f"{labels.path}: none of the inputs is in the split '{split}'")
    if split is None and len(names) < len(paths):
        log.warning("%d of the %d inputs have no labels and are left out", len(paths) - len(names), len(paths))
    if split is None and labels.splits and "train" in map(labels.split_of, names):
        log.warning("training films are among those scored; papers report --split test")
    return {name: paths[name] for name in names}


def score_scenes(paths: dict[str, Path], labels: SceneLabels) -> dict[str, Any]:
    from scenessl.metrics.scenes import PROTOCOLS, Case, scene_metrics

    annotators: dict[int, list[Case]] = {}
    for name, path in paths.items():
        result = read_result(path)
        if result.scenes is None:
            raise InputError(f"{path}: has shots but no scenes; make it with 'scenessl segment'")
        found, frames = result.scenes.boundaries(), labels.timed(name, result.timeline).frames
        scores = found.astype(float) if result.boundary_scores is None else result.boundary_scores
        for annotator, own in enumerate(labels.read(name, result.timeline)):
            annotators.setdefault(annotator, []).append(Case(scores, found, own, frames))
    tables = [scene_metrics(cases) for cases in annotators.values()]
    values = {name: [table[name] for table in tables if table[name] is not None] for name in PROTOCOLS}
    means = {name: float(np.mean(own)) if own else None for name, own in values.items()}  # type: ignore[arg-type]
    return means | {"annotators": len(tables), "protocol": PROTOCOLS}


def score_retrieval(paths: dict[str, Path], labels: SceneLabels, whitening: float | None) -> dict[str, Any]:
    require(whitening is None or 0 <= whitening <= 1, "whitening must be from 0 to 1")
    whiten = None if whitening is None else Whitener((film.vectors for film in read_alike(paths.values())), whitening)
    scores = retrieval_metrics(
        (whiten(film.vectors) if whiten else film.vectors, scene_numbers(own))
        for name, film in zip(paths, read_alike(paths.values()))
        for own in labels.read(name, film.timeline)
    )
    return scores | {"protocol": dict.fromkeys(scores, PROTOCOL)}
