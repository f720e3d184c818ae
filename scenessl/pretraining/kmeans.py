"""FAISS's k-means. This module is reached through `hosted`, and must not import PyTorch."""

import faiss
import numpy as np


def cluster(
    points: np.ndarray, clusters: int, iterations: int, seed: int = 0, start: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's cluster, and its squared distance from that cluster's mean. `start` holds the first means."""
    # A batch's few points take a CPU less time than it would take to launch a GPU's kernels.
    kmeans = faiss.Kmeans(
        points.shape[1],
        clusters,
        niter=iterations,
        seed=seed,
        min_points_per_centroid=1,
        max_points_per_centroid=len(points),
    )
    kmeans.train(points, init_centroids=start)
    distances, assigned = kmeans.assign(points)
    return assigned, distances
