"""For `compare`: scoring every encoder on the same shots, which the figures in their summaries need not be of."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from scenessl.core.features import unit_length
from scenessl.core.labels import BOUNDARY, scene_numbers
from scenessl.datasets.labels import SceneLabels
from scenessl.encoder.devices import embedding_device
from scenessl.encoder.embedding import Embedder
from scenessl.encoder.network import load_encoder
from scenessl.exporting.comparison import Comparison, Picture, Query
from scenessl.metrics.intervals import Estimate, jackknife_estimate
from scenessl.pretraining.corpus import choose_probes
from scenessl.pretraining.dataset import ShotDataset, Stretch
from scenessl.pretraining.monitor import film_figures
from scenessl.runtime.files import PathLike, split_of
from scenessl.runtime.progress import progress
from scenessl.store.frames import KEYFRAMES, FrameStore, Shard
from scenessl.training.records import Record

_BLOCKS = 8
"""Neighbouring shots are alike, so an interval comes from leaving out whole stretches of a film."""
_QUERIES = 8
_NEAREST = 5


@dataclass
class _Film:
    shard: Shard
    shots: range
    fingerprint: str
    labels: np.ndarray | None
    """Of the cuts between those shots."""
    points: dict[str, np.ndarray] = field(default_factory=dict)
    """Each run's unit vectors for them."""


def score_encoders(comparison: Comparison, records: dict[str, Record], folder: Path, labels: PathLike | None) -> None:
    store = FrameStore(folder)
    films = _choose_films(records, store, SceneLabels(labels) if labels else None)
    with progress("scoring encoders", len(records)) as report:
        for done, (run, record) in enumerate(records.items(), 1):
            embedder = Embedder(load_encoder(record.folder), device=embedding_device())
            for film in films:
                film.points[run] = unit_length(embedder.shard(film.shard, shots=film.shots))
                for figure, estimate in film_estimates(film.points[run], film.labels).items():
                    comparison.add_score(figure, film.shard.name, run, estimate)
            advantage = _advantage(record, films)
            if advantage:
                comparison.notes.append(f"{run}: {advantage} the shots scored, which would flatter it")
            report(done)
    comparison.queries = [_query(film, place) for film, place in _query_places(films)]


def _choose_films(records: dict[str, Record], store: FrameStore, labels: SceneLabels | None) -> list[_Film]:
    whole_films = {film.name: film for film in ShotDataset(store).stretches}
    labelled = labels.select(whole_films) if labels else []
    films = []
    for probe in _held_out_probes(records, whole_films) or _spare_probes(store, whole_films, labelled):
        assert isinstance(probe.film, Shard)
        cut_labels = None
        if labels and probe.name in labelled:
            cut_labels = labels.read(probe.name, probe.film.timeline)[0][probe.shots[:-1]]
        films.append(_Film(probe.film, probe.shots, probe.fingerprint(), cut_labels))
    return films


def _held_out_probes(records: dict[str, Record], films: dict[str, Stretch]) -> list[Stretch]:
    """The shots that the first run to hold any of this store's out was judged on."""
    for record in records.values():
        held_out = record.held_out_shots()
        probes = [films[name].part(shots.start, shots.stop) for name, shots in held_out.items() if name in films]
        if probes and all(probes):
            return probes
    return []


def _spare_probes(store: FrameStore, films: dict[str, Stretch], labelled: list[str]) -> list[Stretch]:
    """Of validation films if there are any. Test films are left for the final score."""
    for split in ("val", "train"):
        of_split = [film for name, film in films.items() if split_of(name, store.splits) == split]
        if of_split:
            return choose_probes(of_split, labelled)
    return choose_probes(list(films.values()), labelled)


def _advantage(record: Record, films: list[_Film]) -> str | None:
    """By the run's own record. This store's splits prove nothing, since the run may have had another store's."""
    origin = record.origin
    if origin is None:
        return "may have been trained on"
    others = [film for film in films if origin["held_out"].get(film.shard.name) != film.fingerprint]
    if any(film.shard.name in origin["trained_on"] for film in others):
        return "may have been trained on"
    if record.summary.get("kept_step") and len(others) < len(films):
        return "its encoder was chosen as the best of several on"
    return None


def film_estimates(points: np.ndarray, labels: np.ndarray | None) -> dict[str, Estimate]:
    def figures(shots: np.ndarray) -> dict[str, float]:
        if labels is None:
            return film_figures(points[shots], None)
        ends_scene = np.diff(scene_numbers(labels)[shots]) > 0
        return film_figures(points[shots], np.where(ends_scene, BOUNDARY, labels[shots[:-1]]))

    shots = np.arange(len(points))
    whole = figures(shots)
    if not whole:
        return {}
    partial = [figures(np.delete(shots, block)) for block in np.array_split(shots, min(_BLOCKS, len(shots)))]
    estimates = {}
    for name, value in whole.items():
        is_always_defined = all(name in found for found in partial)
        estimates[name] = jackknife_estimate(value, [found[name] for found in partial] if is_always_defined else [])
    return estimates


def _query_places(films: list[_Film]) -> list[tuple[_Film, int]]:
    """Shots at even distances through all the films."""
    places = [(film, place) for film in films for place in range(len(film.shots))]
    gap = max(len(places) // _QUERIES, 1)
    return places[gap // 2 :: gap][:_QUERIES]


def _query(film: _Film, place: int) -> Query:
    scenes = None if film.labels is None else scene_numbers(film.labels)

    def picture(other: int) -> Picture:
        shot = film.shots[other]
        (jpegs,) = film.shard.jpegs(shot, shot + 1)
        shares_scene = None if scenes is None or other == place else bool(scenes[other] == scenes[place])
        return Picture(shot, jpegs[KEYFRAMES // 2], shares_scene)

    nearest = {}
    for run, points in film.points.items():
        ranked = np.argsort(-points @ points[place], kind="stable")
        nearest[run] = [picture(other) for other in ranked[ranked != place][:_NEAREST]]
    return Query(film.shard.name, picture(place), nearest)
