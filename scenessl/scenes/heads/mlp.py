"""ShotCoL's head (Chen et al., 2021): two shots each side of the cut, side by side."""

from torch import Tensor, nn

from scenessl.scenes.config import register_head
from scenessl.scenes.head import Head, Layout
from scenessl.scenes.heads.layers import log_odds, scaled


@register_head("mlp")
class MLP(Head):
    window = 4
    kept = range(1, 2)
    trained = range(1, 2)

    def __init__(self, layout: Layout, width: float = 1.0) -> None:
        super().__init__(layout)
        wide, narrow = scaled(4096, width), scaled(1024, width)
        hidden = [
            nn.Linear(4 * layout.dim, wide),
            nn.ReLU(),
            nn.Dropout(0.5),
            nn.Linear(wide, narrow),
            nn.ReLU(),
            nn.Dropout(0.5),
        ]
        self.layers = nn.Sequential(nn.Flatten(), *hidden, nn.Linear(narrow, 2))

    def forward(self, shots: Tensor) -> Tensor:
        return log_odds(self.layers(shots))[:, None].expand(-1, self.window)
