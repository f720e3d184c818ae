"""The ways of choosing a shot's positive.

A selector takes a batch's `[batch, dim]` queries of length 1, its shots' numbers, which rise by one along a film, and
their videos' numbers. Its other parameters are its settings, which `PositivesConfig` describes.
"""

import numpy as np
import torch
from torch import Tensor

from scenessl.pretraining.centres import cluster_centres, scene_weights
from scenessl.pretraining.config import register_selector
from scenessl.pretraining.positives import Positives, on_host

_CLUSTERS_PER_SHOT = 24 / 128
_BELOW_ANY_COSINE = -2


def _points(queries: Tensor) -> np.ndarray:
    # FAISS raises on NaN; the loop reports it better, through the loss.
    return queries.detach().float().nan_to_num().cpu().numpy()


def _best_neighbour(scores: Tensor, shots: Tensor, videos: Tensor, window: int) -> Positives:
    """A shot with no neighbour in the batch gets itself."""
    is_far = ((shots[:, None] - shots).abs() > window) | (videos[:, None] != videos)
    scores = scores.detach().masked_fill(is_far, -torch.inf)
    return Positives(scores.fill_diagonal_(_BELOW_ANY_COSINE).argmax(dim=1))


@register_selector("self")
def itself(queries: Tensor, shots: Tensor, videos: Tensor) -> Positives:
    """A selector: each shot is its own positive, as in plain MoCo."""
    return Positives(torch.arange(len(queries), device=queries.device))


@register_selector("random")
def random_neighbour(queries: Tensor, shots: Tensor, videos: Tensor, window: int = 8) -> Positives:
    """A selector: any shot of the same film within `window` shots."""
    return _best_neighbour(torch.rand(len(shots), len(shots), device=shots.device), shots, videos, window)


@register_selector("nearest")
def nearest(queries: Tensor, shots: Tensor, videos: Tensor, window: int = 8) -> Positives:
    """ShotCoL's selector: the most similar shot of the same film within `window` shots."""
    return _best_neighbour(queries @ queries.T, shots, videos, window)


@register_selector("centre")
@on_host
def centre(queries: Tensor, shots: Tensor, videos: Tensor, clusters: int | None = None) -> Positives:
    """A selector: the member of each shot's k-means cluster that lies nearest to its mean."""
    clusters = clusters or max(round(len(queries) * _CLUSTERS_PER_SHOT), 1)
    # Every process must draw the same seed when they all cluster the same shots.
    seed = int((shots.sum() * 31 + shots[0]) % 2**31)
    centres = cluster_centres(_points(queries), min(clusters, len(queries)), seed)
    return Positives(torch.from_numpy(centres).to(queries.device))


@register_selector("soft_centre")
@on_host
def soft_centre(
    queries: Tensor, shots: Tensor, videos: Tensor, clusters: int | None = None, own_weight: float = 0.5
) -> Positives:
    """SCRL's selector: the centre of the shot's cluster, mixed with the shot itself."""
    return Positives(centre(queries, shots, videos, clusters).partners, own_weight)


@register_selector("soft_scene")
@on_host
def soft_scene(
    queries: Tensor,
    shots: Tensor,
    videos: Tensor,
    clusters: int | None = None,
    shots_per_boundary: float = 8.0,
    self_weight: float = 0.2,
) -> Positives:
    """A selector: the weighted mean of the shot's cluster, where k-means knows clips and likely boundaries."""
    numbers, films = shots.cpu().numpy(), videos.cpu().numpy()
    order = np.lexsort((numbers, films))
    opens_clip = np.append(True, (np.diff(numbers[order]) > 1) | (np.diff(films[order]) != 0))
    weights = scene_weights(_points(queries)[order], opens_clip, clusters, shots_per_boundary, self_weight)
    places = np.argsort(order)
    return Positives(torch.from_numpy(weights[places][:, places]).to(queries.device))
