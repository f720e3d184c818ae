"""Choosing each shot's positive. A selector maps a batch's unit queries to each row's partner row."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import faiss
import numpy as np
import torch
from torch import Tensor

from scenessl.pretraining.config import PositivesConfig
from scenessl.training.processes import gather, rank

Selector = Callable[[Tensor, Tensor, Tensor, PositivesConfig], Tensor]
"""Takes the queries, the shots' numbers, their videos' numbers and the config."""

_CLUSTERS_PER_SHOT = 24 / 128


@dataclass(frozen=True)
class Pairs:
    """This process's positives, as rows of the batch gathered from all processes."""

    own: Tensor
    partner: Tensor
    own_weight: float
    shots: Tensor
    """The number of the shot in each gathered row."""

    def positives(self, keys: Tensor) -> Tensor:
        """From gathered keys. The mix is not renormalised, so its similarity is the mix of the two similarities."""
        return torch.lerp(keys[self.partner], keys[self.own], self.own_weight)

    def not_negative(self, shots: Tensor) -> Tensor:
        """`[batch, len(shots)]`: where a would-be negative is a view of the shot itself or of its partner."""
        return (shots == self.shots[self.own, None]) | (shots == self.shots[self.partner, None])


def _itself(queries: Tensor, shots: Tensor, videos: Tensor, config: PositivesConfig) -> Tensor:
    return torch.arange(len(queries), device=queries.device)


def _best_neighbour(scores: Tensor, shots: Tensor, videos: Tensor, window: int) -> Tensor:
    """A shot with no neighbour in the batch gets itself."""
    apart = (shots[:, None] - shots).abs()
    scores = scores.masked_fill((apart > window) | (videos[:, None] != videos), -torch.inf)
    return scores.fill_diagonal_(-2).argmax(dim=1)


def _random(queries: Tensor, shots: Tensor, videos: Tensor, config: PositivesConfig) -> Tensor:
    return _best_neighbour(torch.rand(len(shots), len(shots), device=shots.device), shots, videos, config.window)


def _nearest(queries: Tensor, shots: Tensor, videos: Tensor, config: PositivesConfig) -> Tensor:
    return _best_neighbour(queries @ queries.T, shots, videos, config.window)


@cache
def _flat_index(dim: int, device: torch.device) -> Any:
    index = faiss.IndexFlatL2(dim)
    if device.type == "cuda" and faiss.get_num_gpus():
        resources = faiss.StandardGpuResources()
        resources.setTempMemory(64 << 20)  # its default would take much of the memory that training needs
        return faiss.index_cpu_to_gpu(resources, device.index, index)
    return index


def _centre(queries: Tensor, shots: Tensor, videos: Tensor, config: PositivesConfig) -> Tensor:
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


SELECTORS: dict[str, Selector] = {
    "self": _itself,
    "random": _random,
    "nearest": _nearest,
    "centre": _centre,
    "soft_centre": _centre,
}


@torch.no_grad()
def choose_pairs(queries: Tensor, shots: Tensor, videos: Tensor, config: PositivesConfig) -> Pairs:
    select = SELECTORS[config.name]
    first = rank() * len(queries)
    own = first + torch.arange(len(queries), device=queries.device)
    all_shots = gather(shots)
    with torch.autocast(queries.device.type, enabled=False):
        if config.scope == "all":
            partner = select(gather(queries), all_shots, gather(videos), config)[own]
        else:
            partner = first + select(queries, shots, videos, config)
    return Pairs(own, partner, config.own_weight if config.name == "soft_centre" else 0.0, all_shots)
