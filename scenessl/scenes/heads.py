"""Boundary heads: networks from a window of shots to a logit for the cut after each."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from scenessl.compute.hardware import default_device
from scenessl.compute.weights import fingerprint, load_strictly, read_weights, write_weights
from scenessl.core.features import Features, Space
from scenessl.core.files import PathLike, existing
from scenessl.scenes.config import HeadConfig


class Head(nn.Module):
    """`forward` maps `[batch, window, input]` to `[batch, window]` logits."""

    window: int
    kept: range
    """The places in a window whose logits are used; the rest only give context."""
    trained: range
    """The places whose logits the loss sees."""
    threshold: Tensor

    def __init__(self, config: HeadConfig, space: Space) -> None:
        super().__init__()
        self.config, self.space = config, space
        self.register_buffer("threshold", torch.tensor(0.5, dtype=torch.float64))

    def scaled(self, width: int) -> int:
        return max(round(width * self.config.width / 8), 1) * 8

    def inputs(self, features: Features) -> np.ndarray:
        """`[unit, input]`: what the network reads of a film."""
        return features.vectors

    @torch.no_grad()
    def scores(self, inputs: np.ndarray) -> np.ndarray:
        """For the cut after each shot but the last, the chance that it ends a scene."""
        starts = np.arange(0, len(inputs), len(self.kept)) - self.kept.start
        rows = torch.from_numpy((starts[:, None] + np.arange(self.window)).clip(0, len(inputs) - 1))
        film = torch.from_numpy(inputs).to(self.threshold.device, torch.float32)
        logits = [self(film[part])[:, self.kept] for part in rows.split(max(8192 // self.window, 1))]
        return torch.cat(logits).flatten()[: len(inputs) - 1].double().sigmoid().cpu().numpy()

    def _card(self) -> dict[str, object]:
        return {"head": asdict(self.config), "space": asdict(self.space)}

    def fingerprint(self) -> str:
        return fingerprint(self.state_dict(), self._card())

    def save(self, path: Path) -> None:
        write_weights(path, "head", self.state_dict(), self._card())


class _Norm(nn.BatchNorm1d):
    """BatchNorm with batch and time as one axis."""

    def forward(self, values: Tensor) -> Tensor:
        return super().forward(values.flatten(0, 1)).view_as(values)


class BiLSTM(Head):
    """SCRL's head (Wu et al., 2022)."""

    window, kept, trained = 40, range(10, 30), range(40)

    def __init__(self, config: HeadConfig, space: Space) -> None:
        super().__init__(config, space)
        wide, narrow = self.scaled(1024), self.scaled(512)
        self.before = nn.Sequential(nn.Dropout(0.2), nn.Linear(space.dim, wide), _Norm(wide), nn.Dropout(0.7))
        self.lstm = nn.LSTM(wide, narrow, num_layers=2, batch_first=True, dropout=0.6, bidirectional=True)
        self.after = nn.Sequential(
            nn.Linear(2 * narrow, narrow), _Norm(narrow), nn.Dropout(0.7), nn.ReLU(), nn.Linear(narrow, 2)
        )

    def forward(self, shots: Tensor) -> Tensor:
        return self.after(self.lstm(self.before(shots))[0]).float().diff(dim=2)[..., 0]


HEADS: dict[str, type[Head]] = {"bilstm": BiLSTM}


def load_head(run: PathLike) -> Head:
    tensors, card = read_weights(existing(run), "head")
    config = HeadConfig(**card["head"])
    head = HEADS[config.name](config, Space(**card["space"]))
    load_strictly(head, tensors, run)
    return head.to(default_device()).eval()
