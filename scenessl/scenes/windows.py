"""The windows of shots that a head is trained on, and the part of the films that is held out."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from scenessl.core.labels import BOUNDARY, UNKNOWN
from scenessl.scenes.cards import NO_CARDS, Cards
from scenessl.scenes.head import Head
from scenessl.training.task import Batches

_HELD_OUT = 0.2


@dataclass(frozen=True, eq=False)
class HeadInputs:
    """One film as a head reads it, with its labels."""

    name: str
    inputs: np.ndarray
    """`[unit, input]`."""
    labels: np.ndarray
    """`[annotator, cut]`."""
    cards: Cards = NO_CARDS


def hold_out(films: list[HeadInputs], seed: int) -> tuple[list[HeadInputs], list[HeadInputs]]:
    """Training and validation films. Fewer than five films each give up a stretch instead, as one is too many."""
    training, validation = [], []
    if len(films) >= 1 / _HELD_OUT:
        chosen = np.random.default_rng(seed).choice(len(films), round(_HELD_OUT * len(films)), replace=False)
        validation = [films[place] for place in sorted(chosen)]
        return [film for film in films if film not in validation], validation
    for film in films:
        # The stretch is the last fifth by boundaries, so that it has some.
        cuts = film.labels.shape[1]
        boundaries = np.flatnonzero(film.labels[0] == BOUNDARY)
        kept = len(boundaries) - math.ceil(_HELD_OUT * len(boundaries))
        start = boundaries[kept - 1] + 1 if kept else cuts
        held = np.arange(cuts) >= start
        training.append(replace(film, labels=np.where(held, UNKNOWN, film.labels)))
        validation.append(replace(film, labels=np.where(held, film.labels, UNKNOWN)))
    return training, validation


class Windows(Batches):
    """In each epoch a film is tiled with windows from a new random offset, and all the windows are shuffled."""

    def __init__(self, films: list[HeadInputs], head: Head, scene_shuffling: bool, fingerprint: str = "") -> None:
        self.films, self.scene_shuffling, self.fingerprint = films, scene_shuffling, fingerprint
        self.window, self.trained = head.window, head.trained
        self._counts = [math.ceil(len(film.inputs) / len(self.trained)) for film in films]
        self.samples = sum(self._counts)
        self.cuts = sum(int((film.labels[0] != UNKNOWN).sum()) for film in films)
        self._cached_epoch = lru_cache(maxsize=2)(self._epoch)

    def _epoch(self, epoch: int, seed: int) -> np.ndarray:
        """`[sample, 2]`: the film and first shot of each of an epoch's windows."""
        random, stride = np.random.default_rng([seed, epoch]), len(self.trained)
        windows = []
        for film, count in enumerate(self._counts):
            offset = random.integers(stride) - stride // 2
            starts = np.arange(count) * stride + offset - self.trained.start
            windows.append(np.column_stack([np.full(count, film), starts]))
        return random.permutation(np.concatenate(windows))

    def _sample(self, film: HeadInputs, start: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A window's inputs and labels. Past either end of the film, its end shot is repeated with no label."""
        wanted = start + np.arange(self.window)
        rows = wanted.clip(0, len(film.inputs) - 1)
        annotator = random.integers(len(film.labels))
        labels = np.append(film.labels[annotator], UNKNOWN)[rows]
        labels[wanted < 0] = UNKNOWN
        if self.scene_shuffling:
            rows, labels = _shuffle_scenes(rows, labels, random)
        return film.inputs[rows], labels[self.trained.start : self.trained.stop]

    def load(self, step: int, batch: int, part: slice, seed: int) -> dict[str, np.ndarray]:
        random = np.random.default_rng([seed, step, part.start])
        samples = []
        for sample in range(step * batch + part.start, step * batch + part.stop):
            epoch, place = divmod(sample, self.samples)
            film, start = self._cached_epoch(epoch, seed)[place]
            samples.append(self._sample(self.films[film], start, random))
        inputs, labels = zip(*samples)
        return {"inputs": np.stack(inputs), "labels": np.stack(labels)}


def _shuffle_scenes(rows: np.ndarray, labels: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Permutes a window's scenes. Every join is a boundary, and the window's last shot ends none."""
    scenes = np.split(np.arange(len(rows)), np.flatnonzero(labels[:-1] == BOUNDARY) + 1)
    scenes = [scenes[place] for place in random.permutation(len(scenes))]
    order = np.concatenate(scenes)
    shuffled = np.minimum(labels[order], 0)
    shuffled[np.cumsum([len(scene) for scene in scenes[:-1]], dtype=int) - 1] = BOUNDARY
    return rows[order], shuffled
