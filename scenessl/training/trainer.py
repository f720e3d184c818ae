"""Taking optimiser steps: the size of a run, its schedule, its batches and its precision."""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from scenessl.core.errors import SceneSSLError, require
from scenessl.encoder.devices import autocast, compute_dtype
from scenessl.runtime.machine import cores, keep_freed_memory
from scenessl.training.config import OptimizerConfig, TrainingConfig
from scenessl.training.processes import average_statistics, start_accelerator
from scenessl.training.task import Batch, Batches, Task


@dataclass(frozen=True)
class Plan:
    """The run's size, once the data and the processes are known."""

    steps: int
    batch: int
    parts: int
    """Forward passes that make up a batch: processes times accumulation."""


def learning_rate(config: OptimizerConfig, plan: Plan, step: int) -> float:
    """The rate for the step that follows `step` finished ones."""
    peak = config.rate * (plan.batch / config.rate_batch if config.rate_batch else 1)
    warmup = round(config.warmup * plan.steps)
    if step < warmup:
        return peak * (step + 1) / warmup
    if config.schedule == "cosine":
        return peak * (1 + math.cos(math.pi * (step - warmup) / (plan.steps - warmup))) / 2
    if config.schedule == "steps":
        return peak * 0.1 ** ((step >= 0.8 * plan.steps) + (step >= 0.9 * plan.steps))
    return peak


def make_plan(config: TrainingConfig, data: Batches, processes: int) -> Plan:
    parts = processes * config.accumulate
    split = f"{processes} processes times {config.accumulate} accumulated parts"
    require(config.batch % parts == 0, f"batch is {config.batch}, which {split} cannot share evenly")
    batch = min(config.batch, (data.most or config.batch) // parts * parts)
    require(batch >= 2 * parts, f"a batch of {batch} is too small: {split} need two samples each")
    return Plan(
        config.steps or max(math.ceil(config.epochs * max(data.samples // batch, 1)), config.least_steps), batch, parts
    )


class _Parts(Dataset):
    """Item i is what one process passes forward for the i-th time."""

    def __init__(self, data: Batches, plan: Plan, config: TrainingConfig, rank: int) -> None:
        self.data, self.plan, self.config, self.rank = data, plan, config, rank

    def __getitem__(self, index: int) -> dict[str, np.ndarray] | SceneSSLError:
        step, turn = divmod(index, self.config.accumulate)
        size = self.plan.batch // self.plan.parts
        start = (turn * self.plan.parts // self.config.accumulate + self.rank) * size
        try:
            return self.data.load(step, self.plan.batch, slice(start, start + size), self.config.seed)
        except SceneSSLError as error:
            return error  # raised in a worker, it would come back wrapped in a traceback


class Trainer:
    def __init__(self, build: Callable[[], Task], data: Batches, config: TrainingConfig, **tracking: Any) -> None:
        keep_freed_memory()
        self.config, self.data = config, data
        self.accelerator = start_accelerator(**tracking)
        self.device = self.accelerator.device
        self.dtype = compute_dtype(self.device, config.precision)
        self.plan = make_plan(config, data, self.accelerator.num_processes)
        with autocast(self.device, self.dtype):  # so that a task can keep large buffers in the compute type
            self.task = build().to(self.device)
        with warnings.catch_warnings():
            # accelerate cannot yet pass the argument that torch would rather have.
            warnings.filterwarnings("ignore", "`broadcast_buffers` is deprecated")
            self.model = self.accelerator.prepare_model(self.task)
        if config.compile:
            for module in self.task.networks():
                module.compile()
        trained = [parameter for parameter in self.task.parameters() if parameter.requires_grad]
        shared: dict[str, Any] = {"lr": 0.0, "weight_decay": config.optimizer.weight_decay, "fused": True}
        self.optimizer: torch.optim.Optimizer = (
            torch.optim.SGD(trained, momentum=0.9, **shared)
            if config.optimizer.name == "sgd"
            else torch.optim.Adam(trained, decoupled_weight_decay=config.optimizer.name == "adamw", **shared)
        )
        if config.optimizer.name == "sgd":
            # Fused SGD leaves its momentum unset if fp16 overflows on the very first step.
            for parameter in trained:
                self.optimizer.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
        self.scaler = torch.GradScaler(self.device.type, enabled=self.dtype == torch.float16)

    def batches(self, start: int) -> Iterator[list[Batch]]:
        """This process's parts of each step from `start` on."""
        config, on_gpu = self.config, self.device.type == "cuda"
        loader = DataLoader(
            _Parts(self.data, self.plan, config, self.accelerator.process_index),
            batch_size=None,
            sampler=range(start * config.accumulate, self.plan.steps * config.accumulate),
            num_workers=(cores() if on_gpu else 0) if config.workers is None else config.workers,
            pin_memory=on_gpu,
        )
        parts = []
        for part in loader:
            if isinstance(part, SceneSSLError):
                raise part
            parts.append({name: values.to(self.device, non_blocking=True) for name, values in part.items()})
            if len(parts) == config.accumulate:
                yield parts
                parts = []

    def step(self, step: int, parts: list[Batch]) -> dict[str, torch.Tensor]:
        """Takes the step that follows `step` finished ones. The figures stay on the device."""
        # Dropout and the like then depend on the step alone, and no generator's state needs saving.
        seed = np.random.SeedSequence([self.config.seed, step, self.accelerator.process_index]).generate_state(1)
        torch.manual_seed(int(seed[0]))
        self.optimizer.param_groups[0]["lr"] = learning_rate(self.config.optimizer, self.plan, step)
        self.task.train().progress = step / self.plan.steps
        if step == 0:
            with torch.no_grad(), autocast(self.device, self.dtype):
                self.task.begin(parts[0])
        figures: dict[str, Any] = defaultdict(float)
        for part in parts:
            with nullcontext() if part is parts[-1] else self.accelerator.no_sync(self.model):
                with autocast(self.device, self.dtype):
                    outputs = self.model(part)
                self.scaler.scale(outputs["loss"] / len(parts)).backward()
            for name, value in outputs.items():
                figures[name] += value.detach().float() / len(parts)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        average_statistics(self.task)
        with torch.no_grad():
            self.task.after_step()
        return figures

    def validate(self, step: int) -> dict[str, float]:
        self.task.eval()
        with torch.no_grad():
            return self.task.validate(step)

    def healthy(self, loss: float) -> bool:
        weights = [weight.detach() for weight in self.optimizer.param_groups[0]["params"]]
        return math.isfinite(loss) and bool(torch.stack(torch._foreach_norm(weights)).isfinite().all())
