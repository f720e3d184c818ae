"""Any shot nearby."""

import torch
from torch import Tensor

from scenessl.pretraining.config import PositivesConfig
from scenessl.pretraining.positives import best_neighbour


def select(queries: Tensor, shots: Tensor, videos: Tensor, config: PositivesConfig) -> Tensor:
    return best_neighbour(torch.rand(len(shots), len(shots), device=shots.device), shots, videos, config.window)
