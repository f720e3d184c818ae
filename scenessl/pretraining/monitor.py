"""Watching the encoder itself during pretraining, since a falling loss proves nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from scenessl.core.features import unit_length
from scenessl.core.labels import BOUNDARY, UNKNOWN, scene_numbers
from scenessl.encoder.embedding import Embedder
from scenessl.metrics.retrieval import retrieval_metrics
from scenessl.metrics.scenes import average_precision
from scenessl.pretraining.corpus import LEAST_PROBE_SHOTS, Corpus, choose_probes
from scenessl.pretraining.dataset import Stretch
from scenessl.scenes.label_free import boundary_scores

Figures = dict[str, float]

_DEPTH = 5
"""How many of a shot's most similar shots the precisions count."""
_NEAR = 8
_PIECE_SHOTS = 6
_SHUFFLES = 8


@dataclass(frozen=True)
class Measurement:
    figures: Figures
    films: dict[str, Figures]
    """Each held-out film's own."""


def neighbour_precision(points: np.ndarray) -> float | None:
    """The share of each shot's most similar shots that lie within `_NEAR` of it."""
    if len(points) < LEAST_PROBE_SHOTS:
        return None
    cosines = points @ points.T
    np.fill_diagonal(cosines, -np.inf)
    similar = np.argsort(-cosines)[:, :_DEPTH]
    return float((np.abs(similar - np.arange(len(points))[:, None]) <= _NEAR).mean())


def join_ap(points: np.ndarray, films: np.ndarray) -> float | None:
    """How well the joins are found when shots are cut into short pieces and spliced in another order.

    `films` numbers the film of each shot. A join of shots that were near each other anyway is not scored.
    """
    if len(points) < LEAST_PROBE_SHOTS:
        return None
    random = np.random.default_rng(0)
    shots = np.arange(len(points))
    truth, scores = [], []
    for shuffle in range(_SHUFFLES):
        opens_piece = ((shots[1:] + shuffle) % _PIECE_SHOTS == 0) | (np.diff(films) != 0)
        pieces = np.split(shots, shots[1:][opens_piece])
        order = np.concatenate([pieces[piece] for piece in random.permutation(len(pieces))])
        is_join = (np.abs(np.diff(order)) > _NEAR) | (np.diff(films[order]) != 0)
        is_scored = is_join | (np.diff(order) == 1)
        truth.append(is_join[is_scored])
        scores.append(boundary_scores(points[order])[is_scored])
    return _average_precision(np.concatenate(truth), np.concatenate(scores))


def _average_precision(truth: np.ndarray, scores: np.ndarray) -> float | None:
    """None where any scores would do as well as any others."""
    return None if truth.all() else average_precision(truth, scores)


def film_figures(points: np.ndarray, labels: np.ndarray | None) -> Figures:
    """From a film's shots as vectors of length 1, and the labels of its cuts if it has any."""
    figures = {"neighbour_precision": neighbour_precision(points), "join_ap": join_ap(points, np.zeros(len(points)))}
    if labels is not None and BOUNDARY in labels:
        retrieval = retrieval_metrics([(points, scene_numbers(labels))], [_DEPTH])
        figures["same_scene_precision"] = retrieval[f"precision_at_{_DEPTH}"]
        is_known = labels != UNKNOWN
        figures["boundary_ap"] = _average_precision(labels[is_known] == BOUNDARY, boundary_scores(points)[is_known])
    return {name: value for name, value in figures.items() if value is not None}


def _collapse_figures(points: np.ndarray) -> Figures:
    strengths = np.linalg.svd(points - points.mean(axis=0), compute_uv=False) + 1e-12
    shares = strengths / strengths.sum()
    return {
        "effective_rank": float(np.exp(-shares @ np.log(shares))),
        "spread": float(np.sqrt(np.square(strengths).sum() / len(points))),
    }


def _batches(probe: Stretch, embedder: Embedder) -> Iterator[np.ndarray]:
    card = embedder.encoder.card
    for start in range(0, len(probe), embedder.batch):
        shots = probe.part(start, start + embedder.batch).keyframes()
        yield np.array([[card.fitted(frame) for frame in keyframes] for keyframes in shots])


def _embed(probes: Sequence[Stretch], embedder: Embedder) -> list[np.ndarray]:
    return [unit_length(embedder.run(_batches(probe, embedder), len(probe))) for probe in probes]


def measure(embedder: Embedder, corpus: Corpus) -> Measurement:
    """Each figure is the mean over the held-out films that have it."""
    if not corpus.probes:  # training shots can show a collapse, and nothing more
        seen = [probe.part(0, LEAST_PROBE_SHOTS) for probe in choose_probes(corpus.training.stretches)]
        return Measurement(_collapse_figures(np.concatenate(_embed(seen, embedder))), {})
    embedded = _embed(corpus.probes, embedder)
    films = {}
    values = defaultdict(list)
    for probe, points in zip(corpus.probes, embedded):
        labels = corpus.labels[probe.name][probe.shots[:-1]] if probe.name in corpus.labels else None
        films[probe.name] = film_figures(points, labels)
        for name, value in films[probe.name].items():
            values[name].append(value)
    all_points = np.concatenate(embedded)
    if "join_ap" not in values:  # each film is too short to be spliced with itself
        across_films = join_ap(all_points, np.repeat(np.arange(len(embedded)), [len(points) for points in embedded]))
        if across_films is not None:
            values["join_ap"].append(across_films)
    means = {name: float(np.mean(of_films)) for name, of_films in values.items()}
    return Measurement(_collapse_figures(all_points) | means, films)
