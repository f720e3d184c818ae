"""What a method gives the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import Tensor, nn

Batch = dict[str, Tensor]


class Task(nn.Module):
    """A model with its losses. Everything that must survive a restart belongs in its `state_dict`."""

    progress = 0.0
    """The share of the run that is done."""
    history: Sequence[dict[str, float]] = ()
    """The lines that the last call of `fit` logged."""

    def forward(self, batch: Any) -> dict[str, Tensor]:
        """Scalars to log, of which `loss` is minimised."""
        raise NotImplementedError

    def networks(self) -> list[nn.Module]:
        """The parts worth compiling."""
        return list(self.children())

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Groups as timm.optim makes them: each has `params`, and may have its own `lr_scale` and `weight_decay`."""
        return [{"params": self.parameters()}]

    def begin(self, batch: Any) -> None:
        """Called with the first batch of a new run, before the first step."""

    def after_step(self) -> None:
        """Called once the optimiser has stepped."""

    def validate(self, step: int) -> dict[str, float]:
        """Figures to log. Called in eval mode on every process: before the first step, now and then, and last."""
        return {}

    def end(self) -> None:
        """Called on every process once the last step has been taken and saved."""

    def export(self, run: Path) -> None:
        """Writes what the run is for. Called after `end` on the main process, if there is a RUN folder."""


class Batches(ABC):
    """Training data as a pure function of the step, so resuming needs no loader state."""

    samples: int
    """In one epoch."""
    fingerprint = ""
    """Changes when the data do, so that a RUN can refuse to go on with other data."""
    most: int | None = None
    """The largest batch that the data can fill."""
    thread_safe = True
    """Whether `load` may run in several threads beside the training. Not so if it draws on a global generator."""

    @abstractmethod
    def load(self, step: int, batch: int, part: slice, seed: int) -> Any:
        """The samples `part` of the `batch` samples of a step: arrays or tensors, usually in a dict."""
