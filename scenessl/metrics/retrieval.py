"""Same-scene retrieval: how well a shot's nearest neighbours in its own film share its scene."""

from collections.abc import Iterable, Sequence

import numpy as np

from scenessl.core.features import unit_length

PROTOCOL = (
    "cosine neighbours within the same film, the query left out; precision at k is pooled over the queries whose "
    "scene has k other shots, and mAP over those whose scene has any"
)


def retrieval_metrics(
    films: Iterable[tuple[np.ndarray, np.ndarray]], depths: Sequence[int] = (1, 5, 10)
) -> dict[str, float | None]:
    """Takes each film's `[unit, dim]` vectors and the scene number of each unit."""
    values: dict[str, list[np.ndarray]] = {name: [] for name in [*(f"precision_at_{k}" for k in depths), "map"]}
    for vectors, scenes in films:
        points = unit_length(vectors)
        for rows in np.array_split(np.arange(len(points)), len(points) // 512 + 1):
            cosines = points[rows] @ points.T
            cosines[np.arange(len(rows)), rows] = -np.inf
            hits = scenes[np.argsort(-cosines, axis=1, kind="stable")[:, :-1]] == scenes[rows, None]
            mates = hits.sum(axis=1)
            for k in depths:
                values[f"precision_at_{k}"].append(hits[mates >= k, :k].sum(axis=1) / k)
            precisions = hits.cumsum(axis=1) / np.arange(1, len(points))
            values["map"].append((precisions * hits).sum(axis=1)[mates > 0] / mates[mates > 0])
    pooled = {name: np.concatenate(parts) for name, parts in values.items()}
    return {name: float(scores.mean()) if len(scores) else None for name, scores in pooled.items()}
