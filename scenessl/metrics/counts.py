"""Precision, recall, F1, overlap and means."""

from collections.abc import Iterable

import numpy as np


def mean_of(values: Iterable[float | None]) -> float | None:
    """Of those that are defined."""
    defined = [value for value in values if value is not None]
    return float(np.mean(defined)) if defined else None


def rates(hits: int, found: int, true: int) -> dict[str, float]:
    """Finding nothing where there is nothing is perfect; any other empty ratio is 0."""
    nothing = float(found + true == 0)
    return {
        "precision": hits / found if found else nothing,
        "recall": hits / true if true else nothing,
        "f1": 2 * hits / (found + true) if found + true else nothing,
    }


def paired_overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The intersection over union of `[pair, 2]` ranges of frames that meet, row by row."""
    edges = np.sort(np.hstack([first, second]))
    return (edges[:, 2] - edges[:, 1]) / (edges[:, 3] - edges[:, 0]).clip(1)
