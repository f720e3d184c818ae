"""SCRL's head (Wu et al., 2022)."""

from torch import Tensor, nn

from scenessl.scenes.config import register_head
from scenessl.scenes.head import Head, Layout
from scenessl.scenes.heads.layers import log_odds, scaled


class _Norm(nn.BatchNorm1d):
    """BatchNorm with batch and time as one axis."""

    def forward(self, values: Tensor) -> Tensor:
        return super().forward(values.flatten(0, 1)).view_as(values)


@register_head("bilstm")
class BiLSTM(Head):
    window = 40
    kept = range(10, 30)
    trained = range(40)

    def __init__(self, layout: Layout, width: float = 1.0) -> None:
        super().__init__(layout)
        wide, narrow = scaled(1024, width), scaled(512, width)
        self.before = nn.Sequential(nn.Dropout(0.2), nn.Linear(layout.dim, wide), _Norm(wide), nn.Dropout(0.7))
        self.lstm = nn.LSTM(wide, narrow, num_layers=2, batch_first=True, dropout=0.6, bidirectional=True)
        self.after = nn.Sequential(
            nn.Linear(2 * narrow, narrow), _Norm(narrow), nn.Dropout(0.7), nn.ReLU(), nn.Linear(narrow, 2)
        )

    def forward(self, shots: Tensor) -> Tensor:
        return log_odds(self.after(self.lstm(self.before(shots))[0]))
