"""Labelled films, and the windows of shots that a head is trained on."""

from dataclasses import dataclass, replace

import numpy as np

from scenessl.core.labels import BOUNDARY, UNKNOWN
from scenessl.scenes.head import Head
from scenessl.training.task import Batches

_HELD_OUT = 0.2


@dataclass(frozen=True, eq=False)
class Film:
    name: str
    inputs: np.ndarray
    """`[unit, input]`."""
    labels: np.ndarray
    """`[annotator, cut]`."""


def hold_out(films: list[Film], seed: int) -> tuple[list[Film], list[Film]]:
    """Training and validation films. Fewer than five films each give up a stretch instead, as one is too many."""
    random = np.random.default_rng(seed)
    if len(films) >= 1 / _HELD_OUT:
        chosen = set(random.choice(len(films), round(_HELD_OUT * len(films)), replace=False).tolist())
        return tuple([film for place, film in enumerate(films) if (place in chosen) == held] for held in (False, True))  # type: ignore[return-value]
    training, validation = [], []
    for film in films:
        # The stretch is the last fifth by boundaries, so that it has some.
        boundaries = np.flatnonzero(film.labels[0] == BOUNDARY)
        kept = len(boundaries) - int(np.ceil(_HELD_OUT * len(boundaries)))
        start = boundaries[kept - 1] + 1 if kept else film.labels.shape[1]
        held = np.arange(film.labels.shape[1]) >= start
        training.append(replace(film, labels=np.where(held, UNKNOWN, film.labels)))
        validation.append(replace(film, labels=np.where(held, film.labels, UNKNOWN)))
    return training, validation


class Windows(Batches):
    """In each epoch a film is tiled with windows from a new random offset, and all the windows are shuffled."""

    def __init__(self, films: list[Film], head: Head, scene_shuffling: bool, fingerprint: str) -> None:
        self.films, self.scene_shuffling, self.fingerprint = films, scene_shuffling, fingerprint
        self.window, self.trained = head.window, head.trained
        lengths = np.array([len(film.inputs) for film in films])
        self._counts = -(-lengths // len(self.trained))
        self.samples = int(self._counts.sum())
        self.cuts = sum(int((film.labels[0] != UNKNOWN).sum()) for film in films)
        self._epoch: tuple[int, np.ndarray] | None = None

    def _windows(self, epoch: int, seed: int) -> np.ndarray:
        """`[sample, 2]`: the film and first shot of each of an epoch's windows."""
        if self._epoch is None or self._epoch[0] != epoch:
            random, stride = np.random.default_rng([seed, epoch]), len(self.trained)
            windows = [
                np.column_stack([np.full(count, film), np.arange(count) * stride + offset - self.trained.start])
                for film, count in enumerate(self._counts)
                for offset in [random.integers(stride) - stride // 2]
            ]
            self._epoch = epoch, random.permutation(np.concatenate(windows))
        return self._epoch[1]

    def load(self, step: int, batch: int, part: slice, seed: int) -> dict[str, np.ndarray]:
        random = np.random.default_rng([seed, step, part.start])
        inputs, labels = [], []
        for sample in range(step * batch + part.start, step * batch + part.stop):
            number, start = self._windows(sample // self.samples, seed)[sample % self.samples]
            film, rows = self.films[number], start + np.arange(self.window)
            cuts = np.append(film.labels[random.integers(len(film.labels))], UNKNOWN)
            own = np.where(rows < 0, UNKNOWN, cuts[rows.clip(0, len(cuts) - 1)])
            if self.scene_shuffling:
                rows, own = _shuffle_scenes(rows, own, random)
            inputs.append(film.inputs[rows.clip(0, len(cuts) - 1)])
            labels.append(own[self.trained.start : self.trained.stop])
        return {"inputs": np.stack(inputs), "labels": np.stack(labels)}


def _shuffle_scenes(rows: np.ndarray, labels: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Permutes a window's scenes. Every join is a boundary, and the window's last shot ends none."""
    scenes = np.split(np.arange(len(rows)), np.flatnonzero(labels[:-1] == BOUNDARY) + 1)
    scenes = [scenes[place] for place in random.permutation(len(scenes))]
    order = np.concatenate(scenes)
    shuffled = np.minimum(labels[order], 0)
    shuffled[np.cumsum([len(scene) for scene in scenes[:-1]], dtype=int) - 1] = BOUNDARY
    return rows[order], shuffled
