from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from scenessl.core.errors import TINY, require, within

Precision = Literal["auto", "fp32", "bf16", "fp16"]


def added(default: Any, formerly: Any) -> Any:
    """A setting that older RUNs do not record, and the value that does what they did."""
    return field(default=default, metadata={"formerly": formerly})


@dataclass
class OptimizerConfig:
    """The optimiser and its schedule.

    Args:
        name: Which optimiser to use. SGD has momentum 0.9.
        rate: The peak learning rate.
        rate_batch: If set, `rate` is for a batch of this size and is scaled linearly to the real one.
        weight_decay: How hard the weights are drawn towards zero.
        schedule: `cosine` falls to zero; `steps` divides the rate by ten at 80% and at 90% of the run.
        warmup: The share of the run over which the rate first rises.
        decay_biases: Whether weight decay also applies to biases and to the scales of normalisation layers.
        clip: If set, a gradient whose norm is above this is scaled down to it.
        average: If set, the decay of a moving average of the weights, such as 0.999, which is validated and kept.
    """

    name: Literal["sgd", "adam", "adamw"] = "sgd"
    rate: float = 0.03
    rate_batch: int | None = None
    weight_decay: float = 1e-4
    schedule: Literal["cosine", "steps", "constant"] = "cosine"
    warmup: float = 0.0
    decay_biases: bool = True
    clip: float | None = None
    average: float | None = None

    def __post_init__(self) -> None:
        within(self, "optimizer.", TINY, 1e38, "rate", "rate_batch", "clip")
        within(self, "optimizer.", 0, 1000, "weight_decay")
        require(0 <= self.warmup < 1, "optimizer.warmup is a share of the run, from 0 to below 1")
        require(self.average is None or 0 < self.average < 1, "optimizer.average must be above 0 and below 1")


@dataclass
class TrainingConfig:
    """What every trainer takes.

    Args:
        steps: How many optimiser steps to take. If not set, `epochs` decides.
        epochs: How many passes over the data to make.
        least_steps: A floor under the steps that `epochs` gives, for small data sets.
        batch: Samples in a step, over all processes.
        accumulate: Parts to split each process's share of a step into, to save memory.
        seed: Decides the starting weights, the data's order and every augmentation.
        precision: `auto` uses 16 bits where the hardware has them.
        workers: Loader workers for each process. By default a GPU gets one a core, up to 16, and a CPU none.
        compile: Use torch.compile, which is meant for long runs on a GPU.
        log_every: Steps between lines of log.jsonl.
        save_every: Steps between checkpoints.
        validate_every: Steps between validations. If null, a run has about twenty.
        tensorboard: Also write curves to RUN/tensorboard; needs the `curves` extra.
        trackers: Also send the log to these trackers, by accelerate's names, such as `wandb` or `wandb,mlflow`.
    """

    shares_may_repeat: ClassVar[bool] = False
    """Whether processes may take the same samples, if they cannot share a batch. Wrong where they compare samples."""

    steps: int | None = None
    epochs: float = 100
    least_steps: int = 0
    batch: int = 128
    accumulate: int = 1
    seed: int = 0
    optimizer: OptimizerConfig = field(default_factory=OptimizerConfig)
    precision: Precision = "auto"
    workers: int | None = None
    compile: bool = False
    log_every: int = 10
    save_every: int = 200
    validate_every: int | None = None
    tensorboard: bool = False
    trackers: str | None = None

    def __post_init__(self) -> None:
        within(self, "", TINY, 10**12, "steps", "epochs", "log_every", "save_every", "validate_every")
        within(self, "", 1, 2**20, "batch", "accumulate")
        within(self, "", 0, 2**63 - 1, "seed", "least_steps")
        within(self, "", 0, 1024, "workers")


HOUSEKEEPING = frozenset({"workers", "compile", "log_every", "save_every", "tensorboard", "trackers"})
"""The settings that have no bearing on what is learnt."""
FREE_ON_RESUME = HOUSEKEEPING | {"steps", "epochs", "least_steps", "precision", "validate_every"}
"""The settings that a run may change when it goes on."""
