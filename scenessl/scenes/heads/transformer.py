"""BaSSL's head (Mun et al., 2022): two BERT layers over 17 shots and their mean, read at the centre."""

import torch
from torch import Tensor, nn

from scenessl.scenes.config import register_head
from scenessl.scenes.head import Head, Layout
from scenessl.scenes.heads.layers import log_odds, scaled


@register_head("transformer")
class Transformer(Head):
    window = 17
    kept = range(8, 9)
    trained = range(8, 9)

    def __init__(self, layout: Layout, width: float = 1.0) -> None:
        super().__init__(layout)
        size = scaled(768, width)
        self.embed = nn.Linear(layout.dim, size)
        self.places = nn.Parameter(0.02 * torch.randn(self.window + 1, size))
        layers = [
            nn.TransformerEncoderLayer(size, 8, 4 * size, 0.1, "gelu", layer_norm_eps=1e-12, batch_first=True)
            for _ in range(2)
        ]
        self.layers = nn.Sequential(nn.LayerNorm(size, eps=1e-12), nn.Dropout(0.1), *layers, nn.Linear(size, 2))

    def forward(self, shots: Tensor) -> Tensor:
        tokens = self.embed(torch.cat([shots.mean(dim=1, keepdim=True), shots], dim=1)) + self.places
        return log_odds(self.layers(tokens))[:, 1:]
