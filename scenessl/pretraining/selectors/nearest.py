"""ShotCoL's: the most similar shot nearby."""

from torch import Tensor

from scenessl.pretraining.config import PositivesConfig
from scenessl.pretraining.positives import best_neighbour


def select(queries: Tensor, shots: Tensor, videos: Tensor, config: PositivesConfig) -> Tensor:
    return best_neighbour(queries @ queries.T, shots, videos, config.window)
