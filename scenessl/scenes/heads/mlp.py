"""ShotCoL's head (Chen et al., 2021): two shots each side of the cut, side by side."""

from collections.abc import Sequence

from torch import Tensor, nn

from scenessl.core.features import Space
from scenessl.scenes.config import HeadConfig
from scenessl.scenes.head import Head, log_odds


class MLP(Head):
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
        return log_odds(self.layers(shots))[:, None].expand(-1, self.window)


HEAD = MLP
