"""How a film's shots relate to their neighbours, on a scale that is the same for any film and any features."""

import numpy as np

from scenessl.core.features import unit_length
from scenessl.core.timeline import Timeline

BAND = 64
"""The furthest apart that two shots are compared."""
_ROUNDING = 1e-8
"""The variance of unit vectors below which they differ only by rounding."""
_LEAST_VARIANCE = 1e-4
"""Of a shot's cosines with the film."""
_SHOTS_AT_ONCE = 256
_LEAST_LENGTH_SPREAD = 0.5
_LENGTH_LIMIT = 3
"""In standard deviations."""


def is_constant(vectors: np.ndarray) -> bool:
    return bool(unit_length(vectors).var(axis=0).sum() < _ROUNDING)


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
        band = np.zeros((count, BAND), np.float32)
        if self.variances.sum() < _ROUNDING * count:
            return band
        points = unit_length(self.points * (self.variances + self.variances.mean()) ** (-whitening / 2))
        mean, spread = _cosine_statistics(points)
        for first in range(0, count, _SHOTS_AT_ONCE):
            shots = np.arange(first, min(first + _SHOTS_AT_ONCE, count))
            later = shots[:, None] + np.arange(1, BAND + 1)
            inside = later < count
            later = np.minimum(later, count - 1)
            cosines = np.take_along_axis(points[shots] @ points[first : later.max() + 1].T, later - first, axis=1)
            for_earlier = (cosines - mean[shots, None]) / spread[shots, None]
            for_later = (cosines - mean[later]) / spread[later]
            band[shots] = np.where(inside, (for_earlier + for_later) / 2, 0)
        return band


def _cosine_statistics(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of each point's cosines with all the others, in time linear in their number."""
    others = len(points) - 1
    with_itself = np.vecdot(points, points)
    mean = (points @ points.sum(axis=0) - with_itself) / others
    mean_square = (np.vecdot(points @ (points.T @ points), points) - with_itself) / others
    return mean, np.sqrt(np.maximum(mean_square - mean**2, _LEAST_VARIANCE))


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
    return np.clip((logs - logs.mean()) / max(logs.std(), _LEAST_LENGTH_SPREAD), -_LENGTH_LIMIT, _LENGTH_LIMIT)
