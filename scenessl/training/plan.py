"""The size of a run, how its processes share a batch, and its learning rates."""

import math
from dataclasses import dataclass

from scenessl.core.errors import expect, require
from scenessl.training.config import OptimizerConfig, TrainingConfig

_LEAST_PART = 2  # BatchNorm needs two samples
_RATE_FALLS_AT, _RATE_FALLS_TO = (0.8, 0.9), 0.1


@dataclass(frozen=True)
class Plan:
    """The run's size, once the data and the processes are known."""

    steps: int
    batch: int
    shares: int = 1
    """How many ways a batch is shared out. Process `rank` takes share `rank % shares`."""
    accumulate: int = 1
    """The forward passes that a process makes of its share."""

    def part(self, rank: int, turn: int) -> slice:
        """The samples of a batch that a process passes forward at one of its turns."""
        size = self.batch // (self.shares * self.accumulate)
        start = (turn * self.shares + rank % self.shares) * size
        return slice(start, start + size)


def share_batch(config: TrainingConfig, processes: int, most: int | None = None) -> tuple[int, int]:
    """The batch, shrunk to the `most` that the data can fill, and the number of shares that it is cut into."""
    # Every share must be taken equally often, or the mean of the gradients would favour some samples.
    divisors = [shares for shares in range(processes, 0, -1) if processes % shares == 0]
    for shares in divisors if config.shares_may_repeat else [processes]:
        parts = shares * config.accumulate
        batch = min(config.batch, (most or config.batch) // parts * parts)
        if config.batch % parts == 0 and batch >= _LEAST_PART * parts:
            break
    split = f"{shares} processes times {config.accumulate} accumulated parts"
    expect(config.batch % parts == 0, f"batch is {config.batch}, which {split} cannot share evenly")
    require(batch >= _LEAST_PART * parts, f"a batch of {batch} is too small: {split} need two samples each")
    return batch, shares


def make_plan(config: TrainingConfig, processes: int, samples: int, most: int | None = None) -> Plan:
    batch, shares = share_batch(config, processes, most)
    steps_per_epoch = max(samples // batch, 1)
    steps = config.steps or max(math.ceil(config.epochs * steps_per_epoch), config.least_steps)
    return Plan(steps, batch, shares, config.accumulate)


def learning_rate(config: OptimizerConfig, plan: Plan, step: int) -> float:
    """The rate for the step that follows `step` finished ones."""
    peak = config.rate
    if config.rate_batch:
        peak *= plan.batch / config.rate_batch
    warmup = round(config.warmup * plan.steps)
    if step < warmup:
        return peak * (step + 1) / warmup
    if config.schedule == "cosine":
        return peak * (1 + math.cos(math.pi * (step - warmup) / (plan.steps - warmup))) / 2
    if config.schedule == "steps":
        falls = sum(step >= share * plan.steps for share in _RATE_FALLS_AT)
        return peak * _RATE_FALLS_TO**falls
    return peak
