"""Pretrain with a loss of your own: here Barlow Twins (Zbontar et al., 2021). As a plugin:

scenessl pretrain --plugin examples/own_objective.py --objective.name barlow --objective.redundancy 0.01 --store store
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

import scenessl
from scenessl.datasets import generated
from scenessl.pretraining import Pairs, train_encoder


@scenessl.register_objective("barlow")
class BarlowTwins(scenessl.Objective):
    """`redundancy` is a new setting. `settings` are those of the base class, such as `dim`, which recipes give."""

    def __init__(self, encoder: nn.Module, redundancy: float = 0.005, **settings: Any) -> None:
        super().__init__(encoder, **settings)
        self.redundancy = redundancy

    def forward(self, query: Tensor, key: Tensor, choose: Callable[[Tensor], Pairs]) -> Tensor:
        queries, keys = self.online(torch.cat([query, key])).float().chunk(2)
        positives = choose(functional.normalize(queries)).positives(keys)
        correlations = (queries.T @ positives).float() / len(queries)
        agreement = correlations.diagonal()
        overlap = correlations.square().sum() - agreement.square().sum()
        return (1 - agreement).square().sum() + self.redundancy * overlap


if __name__ == "__main__":
    films = {f"film {seed}": generated.film(seed)[0] for seed in range(4)}

    objective = {"name": "barlow", "redundancy": 0.01}
    optimizer = {"name": "adamw", "rate": 0.001}
    encoder, summary = train_encoder(scenessl.ShotDataset(films), "smoke", objective=objective, optimizer=optimizer)
    print(f"trained an encoder of width {encoder.dim} for a few steps on generated films")
    for figure in summary["judged_by"]:
        print(f"{figure} on held-out shots: {summary['start'][figure]:.2f} before, {summary['end'][figure]:.2f} after")
