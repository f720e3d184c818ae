"""A shot is its own positive, as in plain MoCo."""

import torch
from torch import Tensor

from scenessl.pretraining.config import PositivesConfig


def select(queries: Tensor, shots: Tensor, videos: Tensor, config: PositivesConfig) -> Tensor:
    return torch.arange(len(queries), device=queries.device)
