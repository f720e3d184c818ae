"""Scoring one list of shots against another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from scenessl.core.errors import expect
from scenessl.core.spans import touching
from scenessl.metrics.counts import rates


def count_matches(found: np.ndarray, truth: np.ndarray, tolerance: int) -> int:
    """The most one-to-one pairs of `[n, 2]` transitions that come within `tolerance` frames of each other."""
    if not len(found) or not len(truth):
        return 0
    pairs = touching(found, truth + np.array([-tolerance, tolerance]))
    near = csr_array((np.ones(len(pairs[0]), bool), pairs), (len(found), len(truth)))
    return int((maximum_bipartite_matching(near) >= 0).sum())


def shot_metrics(videos: Sequence[tuple[np.ndarray, np.ndarray]], tolerance: int) -> dict[str, Any]:
    """Takes each video's found and true transitions, and pools them."""
    expect(tolerance >= 0, "tolerance cannot be negative")
    hits = sum(count_matches(found, truth, tolerance) for found, truth in videos)
    found_count, true_count = sum(len(found) for found, _ in videos), sum(len(truth) for _, truth in videos)
    counts = {"found": hits, "false": found_count - hits, "missed": true_count - hits}
    return rates(hits, found_count, true_count) | counts
