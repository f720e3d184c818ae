"""The clustering behind the selectors: SCRL's centres, and soft centres that stay inside a scene.

The latter take four steps, on shots in the order of their films:

1. Each cut inside a clip gets a chance of being a boundary, from how alike the shots on its two sides are.
2. Scene time runs along a clip, and passes at each cut by minus the log of the chance that the scene goes on.
3. k-means groups the shots by what they show, their clip and their scene time.
4. A shot's positive is the mean of its cluster, each member weighted by the chance that no boundary lies in between.
"""

from functools import cache
from typing import Any

import numpy as np

from scenessl.core.features import unit_length
from scenessl.runtime.hosting import hosted

_REACH = 3
"""A cut is judged by the pairs of shots across it that are at most this far apart, so a reverse shot does not part."""
_LINK_SHARPNESS = 2.0
_LINK_BIAS = -0.5
"""The log odds that a scene goes on over an average cut. They are low on purpose, as a wrong positive costs most."""
_LEAST_DEVIATION = 1e-3
_CLIP_DISTANCE = 10.0
"""Large enough for k-means to part clips before anything else."""
_SCENE_ITERATIONS = 5
_CENTRE_ITERATIONS = 20


@cache
def _kmeans() -> Any:
    return hosted("scenessl.pretraining.kmeans")


def cluster_centres(points: np.ndarray, clusters: int, seed: int) -> np.ndarray:
    """For each point, the member of its cluster that lies nearest to the cluster's mean."""
    assigned, distances = _kmeans().cluster(points, clusters, _CENTRE_ITERATIONS, seed)
    order = np.lexsort((distances, assigned))
    return order[np.searchsorted(assigned[order], assigned)]


def _time_at_cuts(points: np.ndarray, clips: np.ndarray) -> np.ndarray:
    """`[shot - 1]`: the scene time that passes after each shot, and 0 between clips."""
    inside = np.diff(clips) == 0
    links = np.full(len(points) - 1, -1.0)
    for apart in range(1, min(_REACH + 1, len(points))):
        cosines = np.where(clips[apart:] == clips[:-apart], np.vecdot(points[apart:], points[:-apart]), -1.0)
        for offset in range(apart):
            crossed = links[offset : offset + len(cosines)]
            np.maximum(crossed, cosines, out=crossed)
    # Counted in the batch's standard deviations, links mean the same for any encoder at any stage of training.
    standard = (links - links[inside].mean()) / max(links[inside].std(), _LEAST_DEVIATION)
    log_odds = _LINK_SHARPNESS * standard + _LINK_BIAS
    return np.logaddexp(0, -log_odds) * inside


def _first_means(places: np.ndarray, weakness: np.ndarray, clusters: int) -> np.ndarray:
    """Of the runs of shots that are left when the batch is parted at its weakest cuts."""
    cuts = np.sort(np.argsort(-weakness, kind="stable")[: clusters - 1])
    starts = np.append(0, cuts + 1)
    return np.add.reduceat(places, starts) / np.diff(starts, append=len(places))[:, None].astype(places.dtype)


def scene_weights(
    vectors: np.ndarray, opens_clip: np.ndarray, clusters: int | None, shots_per_boundary: float, self_weight: float
) -> np.ndarray:
    """`[shot, shot]`, with rows that sum to 1. `opens_clip` marks each clip's first shot."""
    count, clips = len(vectors), np.cumsum(opens_clip) - 1
    clip_count = int(clips[-1]) + 1
    if clip_count == count:
        return np.eye(count, dtype=np.float32)
    points = unit_length(vectors - vectors.mean(axis=0))
    passing = _time_at_cuts(points, clips)
    time = np.append(0, np.cumsum(passing))
    time -= time[opens_clip][clips]

    places = np.column_stack([points, _CLIP_DISTANCE * np.eye(clip_count)[clips], time]).astype(np.float32)
    clusters = min(clusters or clip_count + round(count / shots_per_boundary), count)
    start = _first_means(places, np.where(opens_clip[1:], np.inf, passing), clusters)
    assigned, _ = _kmeans().cluster(places, clusters, _SCENE_ITERATIONS, start=start)

    together = (assigned[:, None] == assigned) & (clips[:, None] == clips)
    weights = np.exp(-np.abs(time[:, None] - time)) * together
    np.fill_diagonal(weights, self_weight)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
