"""How a film's shots relate to their neighbours, on a scale that is the same for any film and any features."""

import numpy as np

from scenessl.core.features import unit_length
from scenessl.core.timeline import Timeline

BAND = 64
"""The furthest apart that two shots are compared."""


class Relations:
    """One film's shots in principal coordinates, with what they all share removed."""

    def __init__(self, vectors: np.ndarray) -> None:
        points = unit_length(vectors)
        points -= points.mean(axis=0)
        # Whichever of the two product matrices is smaller will do.
        if len(points) < points.shape[1]:
            variances, directions = np.linalg.eigh(points @ points.T)
            self.points = directions * np.sqrt(np.maximum(variances, 0))
        else:
            variances, directions = np.linalg.eigh(points.T @ points)
            self.points = points @ directions
        self.variances = np.maximum(variances, 0)

    def band(self, whitening: float) -> np.ndarray:
        """`[unit, BAND]`: column k compares a shot with the one k + 1 later, and is 0 past the film's end.

        The film's strongest directions are damped. Each cosine is then counted in standard deviations of the two
        shots' cosines with the whole film, so a shot that resembles everything links nothing.
        """
        count = len(self.points)
        if self.variances.sum() < 1e-8 * count:  # every shot is the same, and what is left is rounding
            return np.zeros((count, BAND), np.float32)
        points = unit_length(self.points * (self.variances + self.variances.mean()) ** (-whitening / 2))
        own = np.vecdot(points, points)
        mean = (points @ points.sum(axis=0) - own) / (count - 1)
        square = (np.vecdot(points @ (points.T @ points), points) - own) / (count - 1)
        spread = np.sqrt(np.maximum(square - mean**2, 1e-4))
        band = np.zeros((count, BAND), np.float32)
        for first in range(0, count, 256):
            rows = np.arange(first, min(first + 256, count))[:, None]
            later = rows + np.arange(1, BAND + 1)
            inside, later = later < count, np.minimum(later, count - 1)
            cosines = np.take_along_axis(points[rows[:, 0]] @ points[first : later.max() + 1].T, later - first, axis=1)
            band[rows[:, 0]] = (
                inside * ((cosines - mean[rows]) / spread[rows] + (cosines - mean[later]) / spread[later]) / 2
            )
        return band


def shifted(values: np.ndarray, by: int, fill: float = 0.0) -> np.ndarray:
    """Row i holds `values[i + by]`, or `fill` where there is no such row."""
    rows = np.arange(len(values)) + by
    result = values[np.clip(rows, 0, len(values) - 1)]
    result[(rows < 0) | (rows >= len(values))] = fill
    return result


def across(band: np.ndarray, reach: int) -> np.ndarray:
    """`[unit, reach, reach]`: the shots up to the cut after each unit, nearest first, against those after it."""
    return np.stack([shifted(band[:, back : back + reach], -back) for back in range(reach)], axis=1)


def log_lengths(timeline: Timeline) -> np.ndarray:
    """Each shot's log length, standardised within the film; zeros where lengths are unknown."""
    lengths = timeline.lengths()
    if lengths is None:
        return np.zeros(len(timeline))
    logs = np.log(lengths)
    return np.clip((logs - logs.mean()) / max(logs.std(), 0.5), -3, 3)
