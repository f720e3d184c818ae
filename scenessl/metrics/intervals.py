"""Scores with 95% intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

_UPPER_QUANTILE = 0.975


class Estimate(NamedTuple):
    value: float
    margin: float | None = None
    """How far the interval reaches each way. None where there is too little to tell."""


def _margin(standard_error: float, samples: int) -> float:
    return float(stdtrit(samples - 1, _UPPER_QUANTILE) * standard_error)


def mean_estimate(values: Sequence[float]) -> Estimate:
    """By Student's t."""
    count = len(values)
    if count < 2:
        return Estimate(float(values[0]))
    return Estimate(float(np.mean(values)), _margin(np.std(values, ddof=1) / np.sqrt(count), count))


def jackknife_estimate(value: float, with_one_left_out: Sequence[float]) -> Estimate:
    """From a score, and the same score with each block of the data left out in turn."""
    count = len(with_one_left_out)
    if count < 2:
        return Estimate(value)
    return Estimate(value, _margin(np.std(with_one_left_out) * np.sqrt(count - 1), count))
