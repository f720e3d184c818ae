"""Making a locator's inputs tell of actions, and not of the video that they are in.

Who is filmed, and where, can move every row of a video further than any action does. A locator that has only each
video's classes then learns to recognise the videos.
"""

from dataclasses import replace

import numpy as np

from scenessl.actions.corpus import Corpus

_TINY = 1e-12
_VARIANCE_FLOOR = 0.1  # of the mean variance, so that a number that barely moves is not raised to pure noise


def setting_variance(means: np.ndarray, presence: np.ndarray) -> float:
    """The variance of videos' means that a linear fit to their classes leaves unexplained."""
    design = np.column_stack([presence, np.ones(len(presence))])
    weights, _, rank, _ = np.linalg.lstsq(design, means)
    freedom = len(means) - rank
    return float(np.square(means - design @ weights).sum() / freedom) if freedom else 0.0


def centred(corpus: Corpus, share: float | None) -> tuple[Corpus, float]:
    """With that share of each video's mean taken from its rows. By default, the settings' share of all variance.

    No more is taken, since a mean also holds the video's actions, and taking it away prints them on the background.
    """
    if share == 0:
        return corpus, 0.0
    means = np.stack([example.rows().mean(axis=0) for example in corpus.examples])
    if share is None:
        _, variances = moments(corpus)
        share = min(setting_variance(means, corpus.presence()) / max(float(variances.sum()), _TINY), 1.0)
    examples = [replace(example, offset=share * mean) for example, mean in zip(corpus.examples, means)]
    return replace(corpus, examples=examples), share


def moments(corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of each number in a row."""
    total, squares = np.zeros(1), np.zeros(1)
    for example in corpus.examples:
        rows = example.rows()
        total = total + rows.sum(axis=0, dtype=np.float64)
        squares = squares + np.square(rows).sum(axis=0, dtype=np.float64)
    mean = total / corpus.row_counts.sum()
    return mean, (squares / corpus.row_counts.sum() - mean**2).clip(0)


def spreads(variances: np.ndarray, widths: list[int], each: bool) -> np.ndarray:
    """What to divide rows by: one value for all their numbers, or one for `each`. `widths` are the streams'."""
    if not each:
        return np.sqrt(variances.mean().clip(_TINY))
    streams = np.split(variances, np.cumsum(widths)[:-1])
    floored = np.concatenate([stream + _VARIANCE_FLOOR * stream.mean() for stream in streams])
    return np.sqrt(floored.clip(_TINY))
