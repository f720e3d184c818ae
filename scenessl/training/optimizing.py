"""The optimiser, its groups of parameters, and the moving average of the weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from scenessl.training.config import OptimizerConfig
from scenessl.training.task import Task

_SGD_MOMENTUM = 0.9
_AVERAGE_REACH = 10  # early in a run, the average reaches back over about a tenth of the steps so far


def _groups(task: Task, config: OptimizerConfig) -> list[dict[str, Any]]:
    groups = []
    for group in task.parameter_groups():
        trained = [parameter for parameter in group["params"] if parameter.requires_grad]
        if config.decay_biases:
            groups.append(group | {"params": trained})
        else:
            matrices = [parameter for parameter in trained if parameter.ndim > 1]
            biases = [parameter for parameter in trained if parameter.ndim <= 1]
            groups += [group | {"params": matrices}, group | {"params": biases, "weight_decay": 0.0}]
    return [group for group in groups if group["params"]]


def parameters_of(optimizer: torch.optim.Optimizer) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def build_optimizer(task: Task, config: OptimizerConfig) -> torch.optim.Optimizer:
    groups = _groups(task, config)
    shared: dict[str, Any] = {"lr": 0.0, "weight_decay": config.weight_decay, "fused": True}
    if config.name != "sgd":
        return torch.optim.Adam(groups, decoupled_weight_decay=config.name == "adamw", **shared)
    optimizer = torch.optim.SGD(groups, momentum=_SGD_MOMENTUM, **shared)
    # Fused SGD leaves its momentum unset if fp16 overflows on the very first step.
    for parameter in parameters_of(optimizer):
        optimizer.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    return optimizer


class MovingAverage:
    """Of the trained weights. Buffers are left alone: they hold queues and counts, or are averages already."""

    def __init__(self, parameters: list[Tensor], decay: float) -> None:
        self.decay = decay
        self.live = [parameter.detach() for parameter in parameters]
        self.averaged = [weight.clone() for weight in self.live]

    def update(self, step: int) -> None:
        """After the step that follows `step` finished ones."""
        decay = min(self.decay, (step + 1) / (step + _AVERAGE_REACH))
        torch._foreach_lerp_(self.averaged, self.live, 1 - decay)

    def apply(self) -> None:
        torch._foreach_copy_(self.live, self.averaged)

    @contextmanager
    def applied(self) -> Iterator[None]:
        kept = [weight.clone() for weight in self.live]
        self.apply()
        try:
            yield
        finally:
            torch._foreach_copy_(self.live, kept)
