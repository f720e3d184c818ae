"""Scoring one list of shots against another."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from scenessl.core.spans import touching


def count_matches(found: np.ndarray, truth: np.ndarray, tolerance: int) -> int:
    """The most one-to-one pairs of `[n, 2]` transitions that come within `tolerance` frames of each other."""
    if not len(found) or not len(truth):
        return 0
    pairs = touching(found, truth + np.array([-tolerance, tolerance]))
    near = csr_array((np.ones(len(pairs[0]), bool), pairs), (len(found), len(truth)))
    return int((maximum_bipartite_matching(near) >= 0).sum())
