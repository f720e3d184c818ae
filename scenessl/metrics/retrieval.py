"""Same-scene retrieval: how well a shot's nearest neighbours in its own film share its scene."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from scenessl.core.features import unit_length
from scenessl.core.spans import runs
from scenessl.metrics.counts import mean_of

PROTOCOL = (
    "cosine neighbours within the same film, the query left out; precision at k is pooled over the queries whose "
    "scene has k other shots, and mAP over those whose scene has any"
)
_BLOCK_ROWS = 256


def _ranks_among(costs: np.ndarray, members: np.ndarray) -> np.ndarray:
    """`[query, mate]`: the rising ranks, from 1, of the other members of the queries' scene.

    `costs` is `[query, shot]`, lower for closer shots, and infinite for the query. Ties go to the earlier shot.
    """
    mates = np.sort(costs[:, members], axis=1)[:, :-1]
    # No shot that is further than every mate can change a rank, so only the closer ones are sorted.
    depth = max(np.count_nonzero(row <= furthest) for row, furthest in zip(costs, mates[:, -1]))
    closest = np.sort(np.partition(costs, depth, axis=1)[:, : depth + 1], axis=1)
    ranks = 1 + np.array([row.searchsorted(values) for row, values in zip(closest, mates)])

    has_ties = (np.take_along_axis(closest, ranks, axis=1) == mates).any(axis=1)
    for query in np.flatnonzero(has_ties):
        near = np.flatnonzero(costs[query] <= mates[query, -1])
        in_order = near[np.argsort(costs[query, near], kind="stable")]
        ranks[query] = 1 + np.flatnonzero(np.isin(in_order, members))
    return ranks


def _ranks_of_mates(points: np.ndarray, scenes: np.ndarray) -> Iterator[np.ndarray]:
    """`[query, mate]` for a few shots of one scene at a time. A shot that is alone in its scene is left out."""
    by_scene = np.argsort(scenes, kind="stable")
    members = {scenes[by_scene[start]]: by_scene[start:end] for start, end in runs(scenes[by_scene])}
    for first in range(0, len(points), _BLOCK_ROWS):
        block = slice(first, first + _BLOCK_ROWS)
        costs = -points[block] @ points.T
        np.fill_diagonal(costs[:, first:], np.inf)
        for start, end in runs(scenes[block]):
            scene = members[scenes[first + start]]
            if len(scene) > 1:
                yield _ranks_among(costs[start:end], scene)


def retrieval_metrics(
    films: Iterable[tuple[np.ndarray, np.ndarray]], depths: Sequence[int] = (1, 5, 10)
) -> dict[str, float | None]:
    """Takes each film's `[unit, dim]` vectors and the scene number of each unit.

    A mate's rank depends on its query's cosine with every other shot, so the time grows with the square of a film's
    length. The memory does not.
    """
    precisions: dict[int, list[float]] = {k: [] for k in depths}
    average_precisions: list[float] = []
    for vectors, scenes in films:
        for ranks in _ranks_of_mates(unit_length(vectors), scenes):
            mate_count = ranks.shape[1]
            for k in precisions:
                if k <= mate_count:
                    precisions[k] += ((ranks[:, :k] <= k).sum(axis=1) / k).tolist()
            average_precisions += (np.arange(1, mate_count + 1) / ranks).mean(axis=1).tolist()
    return {f"precision_at_{k}": mean_of(precisions[k]) for k in depths} | {"map": mean_of(average_precisions)}
