"""Batches of evenly spaced rows with the actions in them, for locators that learn from full labels."""

import math
from typing import NamedTuple

import numpy as np

from scenessl.actions.corpus import BACKGROUND, Corpus
from scenessl.training.task import Batches

_LEAST_SHARE_KEPT = 0.3  # of an action that a crop cuts; with less, it is `present` but has no range


class _Piece(NamedTuple):
    rows: np.ndarray
    present: np.ndarray
    ranges: np.ndarray
    classes: np.ndarray


class Crops(Batches):
    """Each crop is `length` steps of about `step` seconds. Where a video ends another follows, so nothing is padded.

    A batch has `vectors`, `[batch, step, dim]`; `present`, `[batch, step, class]`; and each action's `classes`,
    `[batch, action]`, and `ranges` in steps, `[batch, action, 2]`. Spare places have the class `BACKGROUND`.
    """

    def __init__(self, corpus: Corpus, step: float, length: int, stretch: float = 1.0) -> None:
        """Each piece of a video is played up to `stretch` times faster or slower."""
        self.corpus, self.step, self.length, self.stretch = corpus, step, length, stretch
        self.samples = math.ceil(corpus.durations.sum() / (step * length))
        self.fingerprint = corpus.fingerprint
        self._ends = corpus.durations.cumsum()

    def _piece(self, random: np.random.Generator, room: int) -> _Piece:
        """At most `room` steps of one video."""
        example = self.corpus.examples[self._ends.searchsorted(random.uniform(0, self._ends[-1]))]
        assert example.ranges is not None
        step = self.step * self.stretch ** random.uniform(-1, 1)
        count = int(np.clip(round(example.duration / step), 1, room))
        spare = max(example.duration - count * step, 0)
        # Drawn from past both ends, so that a video's first and last seconds are seen about as often as the rest.
        overhang = count * step / 2
        start = example.edges[0] + np.clip(random.uniform(-overhang, spare + overhang), 0, spare)
        rows = example.rows_at(start + (np.arange(count) + random.random(count)) * step)
        whole = (example.ranges - start) / step
        inside = whole.clip(0, count)
        lengths = inside[:, 1] - inside[:, 0]
        needed = _LEAST_SHARE_KEPT * np.minimum(whole[:, 1] - whole[:, 0], self.length)
        kept = lengths > needed
        present = np.zeros((count, len(self.corpus.classes)), np.float32)
        is_seen = lengths > 0
        for (first, end), number in zip(np.rint(inside[is_seen]).astype(int), example.classes[is_seen]):
            present[first:end, number] = 1
        return _Piece(rows, present, inside[kept], example.classes[kept])

    def _crop(self, random: np.random.Generator) -> _Piece:
        pieces, filled = [], 0
        while filled < self.length:
            piece = self._piece(random, self.length - filled)
            pieces.append(piece._replace(ranges=piece.ranges + filled))
            filled += len(piece.rows)
        return _Piece(*(np.concatenate(parts) for parts in zip(*pieces)))

    def load(self, step: int, batch: int, part: slice, seed: int) -> dict[str, np.ndarray]:
        crops = [self._crop(np.random.default_rng([seed, step, sample])) for sample in range(batch)[part]]
        places = max(1, *(len(crop.classes) for crop in crops))
        ranges = np.zeros((len(crops), places, 2), np.float32)
        classes = np.full((len(crops), places), BACKGROUND)
        for sample, crop in enumerate(crops):
            ranges[sample, : len(crop.ranges)] = crop.ranges
            classes[sample, : len(crop.classes)] = crop.classes
        vectors, present = np.stack([crop.rows for crop in crops]), np.stack([crop.present for crop in crops])
        return {"vectors": vectors, "present": present, "ranges": ranges, "classes": classes}
