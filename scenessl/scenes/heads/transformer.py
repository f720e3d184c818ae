"""BaSSL's head (Mun et al., 2022): two BERT layers over 17 shots and their mean, read at the centre."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from scenessl.core.features import Space
from scenessl.scenes.config import HeadConfig
from scenessl.scenes.head import Head, log_odds


class Transformer(Head):
    window, kept, trained = 17, range(8, 9), range(8, 9)

    def __init__(self, config: HeadConfig, spaces: Sequence[Space]) -> None:
        super().__init__(config, spaces)
        width = self.scaled(768)
        self.embed = nn.Linear(self.dim, width)
        self.places = nn.Parameter(0.02 * torch.randn(self.window + 1, width))
        layers = [
            nn.TransformerEncoderLayer(width, 8, 4 * width, 0.1, "gelu", layer_norm_eps=1e-12, batch_first=True)
            for _ in range(2)
        ]
        self.layers = nn.Sequential(nn.LayerNorm(width, eps=1e-12), nn.Dropout(0.1), *layers, nn.Linear(width, 2))

    def forward(self, shots: Tensor) -> Tensor:
        tokens = self.embed(torch.cat([shots.mean(dim=1, keepdim=True), shots], dim=1)) + self.places
        return log_odds(self.layers(tokens))[:, 1:]


HEAD = Transformer
