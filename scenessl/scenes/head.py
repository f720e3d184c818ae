"""What every boundary head shares: its windows over a film, and the features that it goes with."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from scenessl.core.errors import MismatchError, reading
from scenessl.core.features import Features, Space
from scenessl.encoder.devices import default_device
from scenessl.encoder.weights import fingerprint, load_strictly, read_weights, write_weights
from scenessl.runtime.files import PathLike, existing
from scenessl.scenes.config import HEADS, HeadConfig


class Head(nn.Module):
    """`forward` maps `[batch, window, input]` to `[batch, window]` logits, one for the cut after each shot."""

    window: int
    kept: range
    """The places in a window whose logits are used; the rest only give context."""
    trained: range
    """The places whose logits the loss sees."""
    threshold: Tensor

    def __init__(self, config: HeadConfig, spaces: Sequence[Space]) -> None:
        super().__init__()
        self.config, self.spaces = config, list(spaces)
        self.dim = sum(space.dim for space in spaces)
        self.register_buffer("threshold", torch.tensor(0.5, dtype=torch.float64))

    def scaled(self, width: int) -> int:
        return max(round(width * self.config.width / 8), 1) * 8

    def check(self, spaces: Sequence[Space], ours: object, theirs: object) -> None:
        if len(spaces) != len(self.spaces):
            raise MismatchError(f"{theirs}: {ours} reads {len(self.spaces)} feature sets at once, not {len(spaces)}")
        for own, other in zip(self.spaces, spaces):
            own.check(other, ours, theirs)

    def inputs(self, sets: Sequence[Features]) -> np.ndarray:
        """`[unit, input]`: what the network reads of a film's feature sets. 16 bits let MovieNet fit in memory."""
        return np.hstack([features.vectors.clip(-65504, 65504) for features in sets], dtype=np.float16)

    def penalty(self) -> Tensor | float:
        """Added to the loss summed over all the training cuts."""
        return 0.0

    @torch.no_grad()
    def scores(self, inputs: np.ndarray) -> np.ndarray:
        """For the cut after each shot but the last, the chance that it ends a scene."""
        starts = np.arange(0, len(inputs), len(self.kept)) - self.kept.start
        rows = torch.from_numpy((starts[:, None] + np.arange(self.window)).clip(0, len(inputs) - 1))
        film = torch.from_numpy(inputs).to(self.threshold.device, torch.float32)
        logits = [self(film[part])[:, self.kept] for part in rows.split(max(8192 // self.window, 1))]
        return torch.cat(logits).flatten()[: len(inputs) - 1].double().sigmoid().cpu().numpy()

    def _card(self) -> dict[str, Any]:
        return {"head": asdict(self.config), "spaces": [asdict(space) for space in self.spaces]}

    def fingerprint(self) -> str:
        return fingerprint(self.state_dict(), self._card())

    def save(self, path: Path) -> None:
        write_weights(path, "head", self.state_dict(), self._card())


def log_odds(classes: Tensor) -> Tensor:
    """The papers' two-class outputs as one log odds."""
    return classes.float().diff(dim=-1)[..., 0]


def load_head(run: PathLike) -> Head:
    tensors, card = read_weights(existing(run), "head")
    with reading(run, "a head"), torch.random.fork_rng(devices=[]):
        config = HeadConfig(**card["head"])
        head = HEADS[config.name](config, [Space(**space) for space in card["spaces"]])
    load_strictly(head, tensors, run)
    return head.to(default_device()).eval()
