"""Same-scene retrieval: how well a shot's nearest neighbours in its own film share its scene."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from scenessl.core.features import unit_length
from scenessl.metrics.counts import mean_of

PROTOCOL = (
    "cosine neighbours within the same film, the query left out; precision at k is pooled over the queries whose "
    "scene has k other shots, and mAP over those whose scene has any"
)
_BLOCK_ROWS = 256


def _ranks_of_mates(points: np.ndarray, scenes: np.ndarray) -> Iterator[np.ndarray]:
    """For each shot, the rising ranks of its scene's other shots among its neighbours. Ties go to the earlier shot."""
    for first in range(0, len(points), _BLOCK_ROWS):
        for shot, costs in enumerate(-points[first : first + _BLOCK_ROWS] @ points.T, first):
            costs[shot] = np.inf
            mates = np.flatnonzero(scenes == scenes[shot])
            # Sorting the values is ten times as fast as sorting their places, which only ties call for.
            ordered = np.sort(costs)
            ranks = ordered.searchsorted(costs[mates], "right")
            for tied in np.flatnonzero(ranks - ordered.searchsorted(costs[mates]) > 1).tolist():
                ranks[tied] -= np.count_nonzero(costs[mates[tied] + 1 :] == costs[mates[tied]])
            yield np.sort(ranks)[:-1]


def retrieval_metrics(
    films: Iterable[tuple[np.ndarray, np.ndarray]], depths: Sequence[int] = (1, 5, 10)
) -> dict[str, float | None]:
    """Takes each film's `[unit, dim]` vectors and the scene number of each unit."""
    precisions: dict[int, list[float]] = {k: [] for k in depths}
    average_precisions = []
    for vectors, scenes in films:
        for ranks in _ranks_of_mates(unit_length(vectors), scenes):
            for k in depths:
                if k <= len(ranks):
                    precisions[k].append(ranks.searchsorted(k, "right") / k)
            if len(ranks):
                average_precisions.append((np.arange(1, len(ranks) + 1) / ranks).mean())
    return {f"precision_at_{k}": mean_of(precisions[k]) for k in depths} | {"map": mean_of(average_precisions)}
