"""SCRL's cluster centres."""

from functools import cache
from typing import Any

import faiss
import numpy as np
import torch
from torch import Tensor

from scenessl.pretraining.config import PositivesConfig

_CLUSTERS_PER_SHOT = 24 / 128


@cache
def _flat_index(dim: int, device: torch.device) -> Any:
    index = faiss.IndexFlatL2(dim)
    if device.type == "cuda" and faiss.get_num_gpus():
        resources = faiss.StandardGpuResources()
        resources.setTempMemory(64 << 20)  # its default would take much of the memory that training needs
        return faiss.index_cpu_to_gpu(resources, device.index, index)
    return index


def select(queries: Tensor, shots: Tensor, videos: Tensor, config: PositivesConfig) -> Tensor:
    """The member of each shot's k-means cluster that lies nearest to its mean."""
    # FAISS raises on NaN; the loop reports it better, through the loss.
    points = queries.nan_to_num().cpu().numpy()
    clusters = min(config.clusters or max(round(len(points) * _CLUSTERS_PER_SHOT), 1), len(points))
    kmeans = faiss.Clustering(points.shape[1], clusters)
    kmeans.niter, kmeans.min_points_per_centroid, kmeans.max_points_per_centroid = 20, 1, len(points)
    # Every process must draw the same seed when they all cluster the same shots.
    kmeans.seed = int((shots.sum() * 31 + shots[0]) % 2**31)
    index = _flat_index(points.shape[1], queries.device)
    index.reset()
    kmeans.train(points, index)
    distances, assigned = (column[:, 0] for column in index.search(points, 1))
    order = np.lexsort((distances, assigned))
    return torch.from_numpy(order[np.searchsorted(assigned[order], assigned)]).to(queries.device)
