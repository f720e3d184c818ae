"""Watching the encoder itself during pretraining, since a falling loss proves nothing."""

from dataclasses import dataclass

import numpy as np

from scenessl.core.features import unit_length
from scenessl.core.labels import scene_numbers
from scenessl.datasets.labels import SceneLabels
from scenessl.encoder.embedding import Embedder
from scenessl.metrics.retrieval import retrieval_metrics
from scenessl.runtime.files import split_of
from scenessl.store.frames import FrameStore, Shard

FIGURES = ("effective_rank", "spread", "neighbour_precision", "same_scene_precision")
_FILMS = 4
_SHOTS = {"labelled": 256, "unlabelled": 64}
_NEAR = 8


@dataclass(frozen=True, eq=False)
class Probe:
    """A run of one film's shots, with their scenes if there are labels."""

    shard: Shard
    shots: range
    scenes: np.ndarray | None


def choose_probes(store: FrameStore, split: str, labels: SceneLabels | None) -> list[Probe]:
    """Validation films where the store has any, and never test films unless they are trained on anyway."""
    held_out = [shard for shard in store.shards() if split_of(shard.name, store.splits) == "val"]
    shards = {shard.name: shard for shard in held_out or store.shards(split)}
    names = labels.select(shards) if labels else list(shards)
    probes = []
    for shard in (shards[name] for name in names[:: max(len(names) // _FILMS, 1)][:_FILMS]):
        count = min(len(shard), _SHOTS["labelled" if labels else "unlabelled"])
        first = (len(shard) - count) // 2
        scenes = scene_numbers(labels.read(shard.name, shard.timeline)[0])[first : first + count] if labels else None
        probes.append(Probe(shard, range(first, first + count), scenes))
    return probes


def _neighbour_precision(points: np.ndarray) -> float:
    """The share of each shot's 5 most similar shots that lie within `_NEAR` of it: a stand-in for scene labels."""
    cosines = points @ points.T
    np.fill_diagonal(cosines, -np.inf)
    return float((np.abs(np.argsort(-cosines)[:, :5] - np.arange(len(points))[:, None]) <= _NEAR).mean())


def measure(embedder: Embedder, probes: list[Probe]) -> dict[str, float]:
    films = [unit_length(embedder.shard(probe.shard, shots=probe.shots)) for probe in probes]
    points = np.concatenate(films)
    strengths = np.linalg.svd(points - points.mean(axis=0), compute_uv=False) + 1e-12
    shares = strengths / strengths.sum()
    figures = {
        "effective_rank": float(np.exp(-shares @ np.log(shares))),
        "spread": float(np.sqrt(np.square(strengths).sum() / len(points))),
        "neighbour_precision": float(np.mean([_neighbour_precision(film) for film in films])),
    }
    labelled = [(film, probe.scenes) for film, probe in zip(films, probes) if probe.scenes is not None]
    if labelled and (precision := retrieval_metrics(labelled, [5])["precision_at_5"]) is not None:
        figures["same_scene_precision"] = precision
    return figures


def verdict(start: dict[str, float], end: dict[str, float]) -> str | None:
    """What is wrong with the trained encoder, if anything."""
    for name, floor in (("spread", 1e-3), ("effective_rank", 1.5)):
        if end[name] < max(0.2 * start[name], min(floor, 0.5 * start[name])):
            return f"the encoder has collapsed: its {name} fell from {start[name]:.3g} to {end[name]:.3g}"
    name = "same_scene_precision" if "same_scene_precision" in end else "neighbour_precision"
    if end[name] < start[name] - 0.005:
        return f"the encoder is worse than it started: its {name} at 5 fell from {start[name]:.3f} to {end[name]:.3f}"
    return None
