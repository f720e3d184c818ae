"""Scoring one list of shots against another."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scenessl.core.errors import expect
from scenessl.core.spans import touching
from scenessl.metrics.counts import rates


def count_matches(found: np.ndarray, truth: np.ndarray, tolerance: int) -> int:
    """The most one-to-one pairs of `[n, 2]` transitions that come within `tolerance` frames of each other.

    Of all that are free, the transition that ends first takes the partner that ends first. That costs no match, since
    its other partners reach everything later that this one does.
    """
    if not len(found) or not len(truth):
        return 0
    allowed = truth[np.argsort(truth[:, 0])] + np.array([-tolerance, tolerance])
    rows, columns = touching(found, allowed)
    earlier_ends, later_ends = np.sort([found[rows, 1], allowed[columns, 1]], axis=0)
    order = np.lexsort((later_ends, earlier_ends))
    matched_found, matched_truth = set(), set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist()):
        if row not in matched_found and column not in matched_truth:
            matched_found.add(row)
            matched_truth.add(column)
    return len(matched_found)


def shot_metrics(videos: Sequence[tuple[np.ndarray, np.ndarray]], tolerance: int) -> dict[str, Any]:
    """Takes each video's found and true transitions, and pools them."""
    expect(tolerance >= 0, "tolerance cannot be negative")
    hits = sum(count_matches(found, truth, tolerance) for found, truth in videos)
    found_count, true_count = sum(len(found) for found, _ in videos), sum(len(truth) for _, truth in videos)
    counts = {"found": hits, "false": found_count - hits, "missed": true_count - hits}
    return rates(hits, found_count, true_count) | counts
