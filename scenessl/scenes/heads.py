"""The published heads, and the list of all heads."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from scenessl.compute.hardware import default_device
from scenessl.compute.weights import load_strictly, read_weights
from scenessl.core.features import Space
from scenessl.core.files import PathLike, existing
from scenessl.scenes.config import HeadConfig
from scenessl.scenes.head import Head
from scenessl.scenes.relational import Relational


def _logits(classes: Tensor) -> Tensor:
    """The papers' two-class outputs as one log odds."""
    return classes.float().diff(dim=-1)[..., 0]


class MLP(Head):
    """ShotCoL's head (Chen et al., 2021): two shots each side of the cut, side by side."""

    window, kept, trained = 4, range(1, 2), range(1, 2)

    def __init__(self, config: HeadConfig, spaces: Sequence[Space]) -> None:
        super().__init__(config, spaces)
        wide, narrow = self.scaled(4096), self.scaled(1024)
        hidden = [
            nn.Linear(4 * self.dim, wide),
            nn.ReLU(),
            nn.Dropout(0.5),
            nn.Linear(wide, narrow),
            nn.ReLU(),
            nn.Dropout(0.5),
        ]
        self.layers = nn.Sequential(nn.Flatten(), *hidden, nn.Linear(narrow, 2))

    def forward(self, shots: Tensor) -> Tensor:
        return _logits(self.layers(shots))[:, None].expand(-1, self.window)


class _Norm(nn.BatchNorm1d):
    """BatchNorm with batch and time as one axis."""

    def forward(self, values: Tensor) -> Tensor:
        return super().forward(values.flatten(0, 1)).view_as(values)


class BiLSTM(Head):
    """SCRL's head (Wu et al., 2022)."""

    window, kept, trained = 40, range(10, 30), range(40)

    def __init__(self, config: HeadConfig, spaces: Sequence[Space]) -> None:
        super().__init__(config, spaces)
        wide, narrow = self.scaled(1024), self.scaled(512)
        self.before = nn.Sequential(nn.Dropout(0.2), nn.Linear(self.dim, wide), _Norm(wide), nn.Dropout(0.7))
        self.lstm = nn.LSTM(wide, narrow, num_layers=2, batch_first=True, dropout=0.6, bidirectional=True)
        self.after = nn.Sequential(
            nn.Linear(2 * narrow, narrow), _Norm(narrow), nn.Dropout(0.7), nn.ReLU(), nn.Linear(narrow, 2)
        )

    def forward(self, shots: Tensor) -> Tensor:
        return _logits(self.after(self.lstm(self.before(shots))[0]))


class Transformer(Head):
    """BaSSL's head (Mun et al., 2022): two BERT layers over 17 shots and their mean, read at the centre."""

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
        return _logits(self.layers(tokens))[:, 1:]


HEADS: dict[str, type[Head]] = {"relational": Relational, "mlp": MLP, "bilstm": BiLSTM, "transformer": Transformer}


def load_head(run: PathLike) -> Head:
    tensors, card = read_weights(existing(run), "head")
    config = HeadConfig(**card["head"])
    head = HEADS[config.name](config, [Space(**space) for space in card["spaces"]])
    load_strictly(head, tensors, run)
    return head.to(default_device()).eval()
