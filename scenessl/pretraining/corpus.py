"""Dividing footage into shots to train on, and probes: shots to judge the encoder on.

On its training films an encoder learns the order of the shots: retrieval there rises even as boundaries get worse.
"""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from scenessl.core.errors import require
from scenessl.core.labels import BOUNDARY, UNKNOWN, scene_numbers
from scenessl.pretraining.dataset import ShotDataset, Stretch

LEAST_PROBE_SHOTS = 16
_MOST_PROBES = 8
"""Unless the films are shorter than a usual probe."""
_MOST_PROBE_SHOTS = 256
_USUAL_PROBE_SHOTS = 32
"""Fewer, longer probes are preferred to ones shorter than this, which would hold too few scenes."""


@dataclass(frozen=True)
class Corpus:
    training: ShotDataset
    probes: Sequence[Stretch]
    """Empty if nothing could be held out."""
    labels: Mapping[str, np.ndarray]
    """Those of each labelled film's cuts. They are never trained on."""

    @property
    def fingerprint(self) -> str:
        return self.training.fingerprint

    def training_scenes(self) -> np.ndarray | None:
        """Each training shot's scene, numbered through all the films, or -1 where its film has no labels."""
        if not any(name in self.labels for name in self.training.names):
            return None
        scenes, first = [], 0
        for stretch in self.training.stretches:
            if stretch.name in self.labels:
                scenes.append(first + scene_numbers(self.labels[stretch.name])[stretch.shots])
            else:
                scenes.append(np.full(len(stretch), -1))
            first += len(stretch.film)
        return np.concatenate(scenes)


def _candidates(films: Sequence[Stretch], labelled: Container[str], shots: int) -> Sequence[Stretch]:
    """The films that have labels, or failing those, the ones that can fill a probe of `shots`."""
    with_labels = [film for film in films if film.name in labelled and len(film) >= LEAST_PROBE_SHOTS]
    return with_labels or [film for film in films if len(film) >= shots]


def _probe_shots(films: Sequence[Stretch]) -> int:
    mean_length = sum(map(len, films)) // len(films)
    return min(_USUAL_PROBE_SHOTS, mean_length)


def _spread_out(films: Sequence[Stretch], labelled: Container[str], wanted: float = math.inf) -> list[Stretch]:
    """Films from all through the list, with about `wanted` shots to give between them."""
    shots = _probe_shots(films)
    candidates = _candidates(films, labelled, shots)
    wanted = min(wanted, _MOST_PROBES * _USUAL_PROBE_SHOTS)
    count = min(math.ceil(wanted / shots), len(candidates))
    return [candidates[place * len(candidates) // count] for place in range(count)]


def _around_middle(film: Stretch, shots: int) -> tuple[Stretch, Stretch, Stretch]:
    """What comes before the film's middle `shots`, those shots, and what comes after them."""
    start = max(len(film) - shots, 0) // 2
    return film.part(0, start), film.part(start, start + shots), film.part(start + shots, len(film))


def choose_probes(films: Sequence[Stretch], labelled: Container[str] = ()) -> list[Stretch]:
    """A bounded sample of films, so that a validation takes the same time for a data set of any size."""
    return [_around_middle(film, _MOST_PROBE_SHOTS)[1] for film in _spread_out(films, labelled)]


def hold_out(
    films: Sequence[Stretch], share: float, labelled: Container[str] = ()
) -> tuple[list[Stretch], list[Stretch]]:
    """The stretches to train on and the probes: short films whole, and the middles of longer ones.

    A second copy of a film that gives a probe is in neither.
    """
    total = sum(map(len, films))
    if not share or total < 2 * LEAST_PROBE_SHOTS:
        return list(films), []
    budget = max(round(share * total), LEAST_PROBE_SHOTS)
    chosen = _spread_out(films, labelled, budget)
    shots_each = min(math.ceil(budget / len(chosen)), _MOST_PROBE_SHOTS)
    training, probes = [], []
    for film in films:
        if film in chosen:
            before, middle, after = _around_middle(film, shots_each)
            probes.append(middle)
            training += [part for part in (before, after) if len(part)]
        elif not any(film.is_copy_of(held) for held in chosen):
            training.append(film)
    return (training, probes) if training else (list(films), [])


def _check_labels(films: Sequence[Stretch], labels: Mapping[str, np.ndarray]) -> None:
    labelled = [film for film in films if film.name in labels]
    require(labelled, f"the labels are of {next(iter(labels))} and the like, but the films are such as {films[0].name}")
    for film in labelled:
        cuts, given = len(film.film) - 1, labels[film.name]
        require(len(given) == cuts, f"{film.name}: has {cuts} cuts, but labels for {len(given)}")
        is_binary = np.isin(given, (0, BOUNDARY, UNKNOWN)).all()
        require(is_binary, f"{film.name}: its labels must be 1 for a cut that ends a scene, and 0 for any other")


def make_corpus(
    shots: ShotDataset, validation: ShotDataset | None, labels: Mapping[str, np.ndarray], held_out: float
) -> Corpus:
    """The probes come from the validation films or, where there are none, out of the training shots."""
    if labels:
        _check_labels([*shots.stretches, *(validation.stretches if validation else [])], labels)
    if validation:
        shared = sorted(set(shots.names) & set(validation.names))
        require(not shared, f"{', '.join(shared[:3])}: cannot be both trained on and a validation film")
        return Corpus(shots, choose_probes(validation.stretches, labels), labels)
    training, probes = hold_out(shots.stretches, held_out, labels)
    return Corpus(shots.of(training), probes, labels)
