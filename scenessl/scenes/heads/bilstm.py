"""SCRL's head (Wu et al., 2022)."""

from collections.abc import Sequence

from torch import Tensor, nn

from scenessl.core.features import Space
from scenessl.scenes.config import HeadConfig
from scenessl.scenes.head import Head, log_odds


class _Norm(nn.BatchNorm1d):
    """BatchNorm with batch and time as one axis."""

    def forward(self, values: Tensor) -> Tensor:
        return super().forward(values.flatten(0, 1)).view_as(values)


class BiLSTM(Head):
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
        return log_odds(self.after(self.lstm(self.before(shots))[0]))


HEAD = BiLSTM
