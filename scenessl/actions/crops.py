"""Batches of evenly spaced rows with the actions in them, for locators that learn from full labels."""

import math

import numpy as np

from scenessl.actions.corpus import BACKGROUND, Corpus
from scenessl.training.task import Batches

_LEAST_SHARE_KEPT = 0.3  # of an action that a crop cuts; less than this is no longer called that action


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

    def _piece(self, random: np.random.Generator, room: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows, ranges and classes of at most `room` steps of one video."""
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
        return rows, inside[kept], example.classes[kept]

    def _crop(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, ranges, classes, filled = [], [], [], 0
        while filled < self.length:
            piece_rows, piece_ranges, piece_classes = self._piece(random, self.length - filled)
            rows.append(piece_rows)
            ranges.append(piece_ranges + filled)
            classes.append(piece_classes)
            filled += len(piece_rows)
        return np.concatenate(rows), np.concatenate(ranges), np.concatenate(classes)

    def load(self, step: int, batch: int, part: slice, seed: int) -> dict[str, np.ndarray]:
        crops = [self._crop(np.random.default_rng([seed, step, sample])) for sample in range(batch)[part]]
        places = max(1, *(len(crop_classes) for _, _, crop_classes in crops))
        ranges = np.zeros((len(crops), places, 2), np.float32)
        classes = np.full((len(crops), places), BACKGROUND)
        present = np.zeros((len(crops), self.length, len(self.corpus.classes)), np.float32)
        for sample, (_, crop_ranges, crop_classes) in enumerate(crops):
            ranges[sample, : len(crop_ranges)] = crop_ranges
            classes[sample, : len(crop_classes)] = crop_classes
            for (start, end), number in zip(np.rint(crop_ranges).astype(int), crop_classes):
                present[sample, start:end, number] = 1
        vectors = np.stack([rows for rows, _, _ in crops])
        return {"vectors": vectors, "present": present, "ranges": ranges, "classes": classes}
