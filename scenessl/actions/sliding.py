"""Segment-CNN's sliding windows, and their labels."""

from collections.abc import Sequence

import numpy as np

from scenessl.actions.config import ScnnConfig
from scenessl.actions.corpus import BACKGROUND, Corpus, Example, row_numbers
from scenessl.core.errors import require
from scenessl.core.spans import overlaps
from scenessl.training.task import Batches

_FALLBACK = 0.5  # the IoU that an action's best window needs, where none is a positive
_LABELLED = np.dtype([("video", int), ("range", float, 2), ("class", int), ("overlap", np.float32)])


def sliding_windows(edges: np.ndarray, lengths: Sequence[float], step: float) -> tuple[np.ndarray, np.ndarray]:
    """Every window that fits, and the place of its length. A video too short for any is one window."""
    duration = edges[-1] - edges[0]
    offsets = [np.arange(0, duration - length + 1e-6, step * length) for length in lengths]
    scales = np.repeat(np.arange(len(lengths)), list(map(len, offsets)))
    if not len(scales):
        return edges[None, [0, -1]], np.zeros(1, int)
    starts = edges[0] + np.concatenate(offsets)
    return np.column_stack([starts, starts + np.take(lengths, scales)]).clip(max=edges[-1]), scales


def sampled_rows(edges: np.ndarray, windows: np.ndarray, config: ScnnConfig) -> np.ndarray:
    """`[window, sample]`."""
    shares = (np.arange(config.samples) + 0.5) / config.samples * (1 + 2 * config.context) - config.context
    return row_numbers(edges, windows[:, :1] + np.diff(windows) * shares)


def _table(video: int, ranges: np.ndarray, classes: np.ndarray, overlap: np.ndarray | float) -> np.ndarray:
    table = np.empty(len(ranges), _LABELLED)
    table["video"], table["range"], table["class"], table["overlap"] = video, ranges, classes, overlap
    return table


def _labelled_windows(video: int, example: Example, config: ScnnConfig, lengths: list[float]) -> np.ndarray:
    """One video's windows that are clearly an action or clearly not, and then its actions themselves."""
    assert example.ranges is not None
    windows, _ = sliding_windows(example.edges, lengths, config.step)
    overlap, classes, positive = np.zeros(len(windows)), np.zeros(len(windows), int), np.zeros(len(windows), bool)
    for action, number in zip(example.ranges, example.classes):
        iou = overlaps(action[None], windows)[0]
        classes[iou > overlap] = number
        overlap = np.maximum(overlap, iou)
        positive[iou.argmax()] |= iou.max() > _FALLBACK
    positive |= overlap > config.positive
    is_clear = positive | (overlap < config.background)
    slid = _table(video, windows, np.where(positive, classes, BACKGROUND), overlap)
    # The actions themselves stand in for the paper's trimmed clips.
    whole = _table(video, example.ranges, example.classes, 1.0)
    return np.concatenate([slid[is_clear], whole[example.ranges[:, 0] < example.edges[-1]]])


class LabelledWindows(Batches):
    background_share = 0.5

    def __init__(self, corpus: Corpus, config: ScnnConfig, lengths: list[float]) -> None:
        self.corpus, self.config, self.fingerprint = corpus, config, corpus.fingerprint
        tables = [_labelled_windows(video, example, config, lengths) for video, example in enumerate(corpus.examples)]
        table = np.concatenate(tables)
        self._actions, self._background = table[table["class"] != BACKGROUND], table[table["class"] == BACKGROUND]
        has_both = len(self._actions) and len(self._background)
        require(has_both, "Segment-CNN needs training videos with both actions and background")
        self.samples = len(self._actions)

    def load(self, step: int, batch: int, part: slice, seed: int) -> dict[str, np.ndarray]:
        random = np.random.default_rng([seed, step])
        actions = self._actions[random.integers(len(self._actions), size=batch)]
        background = self._background[random.integers(len(self._background), size=batch)]
        table = np.where(random.random(batch) < self.background_share, background, actions)[part]
        vectors = []
        for video, window in zip(table["video"], table["range"]):
            example = self.corpus.examples[video]
            vectors.append(example.rows(sampled_rows(example.edges, window[None], self.config)[0]))
        return {"vectors": np.stack(vectors), "classes": table["class"].copy(), "overlap": table["overlap"].copy()}
