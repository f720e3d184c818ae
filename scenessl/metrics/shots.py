"""Scoring one list of shots against another."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching


def count_matches(found: np.ndarray, truth: np.ndarray, tolerance: int) -> int:
    """The most one-to-one pairs of `[n, 2]` transitions that come within `tolerance` frames of each other."""
    if not len(found) or not len(truth):
        return 0
    near = (found[:, :1] <= truth[:, 1] + tolerance) & (found[:, 1:] >= truth[:, 0] - tolerance)
    return int((maximum_bipartite_matching(csr_array(near)) >= 0).sum())
