"""What a method gives the training loop."""

from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
from torch import Tensor, nn

Batch = dict[str, Tensor]


class Task(nn.Module):
    """A model with its losses. Everything that must survive a restart belongs in its `state_dict`."""

    progress = 0.0
    """The share of the run that is done."""

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Scalars to log, of which `loss` is minimised."""
        raise NotImplementedError

    def networks(self) -> list[nn.Module]:
        """The parts worth compiling."""
        return list(self.children())

    def begin(self, batch: Batch) -> None:
        """Called with the first batch of a new run, before the first step."""

    def after_step(self) -> None:
        """Called once the optimiser has stepped."""

    def validate(self, step: int) -> dict[str, float]:
        """Figures to log. Called in eval mode on every process: before the first step, now and then, and last."""
        return {}

    def export(self, run: Path) -> None:
        """Writes what the run is for. Called on the main process at the end."""


class Batches(ABC):
    """Training data as a pure function of the step, so resuming needs no loader state."""

    samples: int
    """In one epoch."""
    fingerprint: str
    """Changes when the data do."""
    most: int | None = None
    """The largest batch that the data can fill."""

    @abstractmethod
    def load(self, step: int, batch: int, part: slice, seed: int) -> dict[str, np.ndarray]:
        """The samples `part` of the `batch` samples of a step."""
