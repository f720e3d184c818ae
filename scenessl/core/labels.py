"""Labels of cuts. Label i describes the cut after shot i, so a film of N shots has N - 1."""

from typing import Literal

import numpy as np

BOUNDARY = 1
UNCERTAIN = -1
"""MovieNet's annotators could not decide."""
UNKNOWN = -2
"""The cut has no label, and is neither trained on nor scored."""

Uncertain = Literal["boundary", "within", "skip"]


def settle(labels: np.ndarray, uncertain: Uncertain) -> np.ndarray:
    """Labels with the uncertain ones counted as boundaries, counted as cuts within a scene, or left out."""
    return np.where(labels == UNCERTAIN, {"boundary": BOUNDARY, "within": 0, "skip": UNKNOWN}[uncertain], labels)


def scene_numbers(labels: np.ndarray) -> np.ndarray:
    """The scene of each shot."""
    return np.append(0, np.cumsum(labels == BOUNDARY))
