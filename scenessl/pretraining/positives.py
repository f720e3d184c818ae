"""Choosing each shot's positive, through one of the `selectors`."""

from dataclasses import dataclass

import torch
from torch import Tensor

from scenessl.pretraining.config import SELECTORS, PositivesConfig
from scenessl.training.processes import gather, rank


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


def best_neighbour(scores: Tensor, shots: Tensor, videos: Tensor, window: int) -> Tensor:
    """A shot with no neighbour in the batch gets itself."""
    apart = (shots[:, None] - shots).abs()
    scores = scores.masked_fill((apart > window) | (videos[:, None] != videos), -torch.inf)
    return scores.fill_diagonal_(-2).argmax(dim=1)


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
    return Pairs(own, partner, config.own_weight if config.name.startswith("soft_") else 0.0, all_shots)
