"""The training loop."""

import importlib.util
import math
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from scenessl.compute.hardware import autocast, compute_dtype
from scenessl.core.errors import SceneSSLError, TrainingError, require
from scenessl.core.files import locked
from scenessl.core.machine import cores, keep_freed_memory
from scenessl.core.progress import log, progress
from scenessl.training.config import OptimizerConfig, TrainingConfig
from scenessl.training.processes import average_statistics, start_accelerator
from scenessl.training.run import Run
from scenessl.training.task import Batch, Batches, Task

AnyTask = TypeVar("AnyTask", bound=Task)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds torch for a block, and gives the caller's generator back afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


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
    """Takes optimiser steps. `fit` adds the logging and checkpoints around them."""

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


def fit(build: Callable[[], AnyTask], data: Batches, run: Run) -> AnyTask:
    """Trains the task that `build` makes, going on from the run's checkpoint if it has one."""
    config = run.config
    tracking: dict[str, Any] = {}
    if config.tensorboard:
        require(importlib.util.find_spec("tensorboard"), "tensorboard is not installed; it is in the 'curves' extra")
        tracking = {"log_with": "tensorboard", "project_dir": str(run.folder)}
    with seeded(config.seed), ExitStack() as stack:
        trainer = Trainer(build, data, config, **tracking)
        accelerator = trainer.accelerator
        if accelerator.is_main_process:
            stack.enter_context(locked(run.folder))
        start = run.restore(trainer.task, trainer.optimizer, trainer.scaler)
        if (
            accelerator.num_processes > 1
            and accelerator.gather(torch.tensor([start], device=trainer.device)).diff().any()
        ):
            raise TrainingError(f"{run.checkpoint}: not every machine has this file; copy it, or share the folder")
        accelerator.init_trackers("tensorboard")
        stack.callback(lambda: [tracker.finish() for tracker in accelerator.trackers])
        if accelerator.is_main_process:
            run.open(start)
            _announce(trainer, run.folder, start)
        _train(trainer, run, start)
        if accelerator.is_main_process:
            trainer.task.export(run.folder)
        accelerator.wait_for_everyone()
    return cast(AnyTask, trainer.task)


def _announce(trainer: Trainer, folder: Path, start: int) -> None:
    plan = trainer.plan
    if plan.batch != trainer.config.batch:
        log.info("the data fill a batch of only %d", plan.batch)
    where = f"{trainer.device.type}, {str(trainer.dtype).removeprefix('torch.')}"
    size = trainer.accelerator.num_processes
    log.info("training in %s: %d steps of %d; %s, world size %d", folder, plan.steps, plan.batch, where, size)
    if start:
        log.info("resuming from step %d", start)


def _train(trainer: Trainer, run: Run, start: int) -> None:
    config, plan, accelerator = trainer.config, trainer.plan, trainer.accelerator
    validate_every = config.validate_every or math.ceil(plan.steps / 20)

    def record(step: int, figures: dict[str, float]) -> None:
        accelerator.log(figures, step=step)
        if accelerator.is_main_process and "loss" in figures:
            run.record({"step": step, "world_size": accelerator.num_processes} | figures)

    if start == 0:
        record(0, trainer.validate(0))
    sums: dict[str, Any] = defaultdict(float)
    saved, logged, clock = start, start, time.perf_counter()
    with progress("training", plan.steps, accelerator.is_main_process) as report:
        for step, parts in enumerate(trainer.batches(start), start + 1):
            for name, value in trainer.step(step - 1, parts).items():
                sums[name] += value
            report(step)
            logs, saves, validates = (
                step % every == 0 or step == plan.steps
                for every in (config.log_every, config.save_every, validate_every)
            )
            if not (logs or saves or validates):
                continue
            # Only here does the host wait for the device.
            means = accelerator.reduce(torch.stack(list(sums.values())), "mean") / (step - logged)
            figures = dict(zip(sums, means.tolist()))
            if not trainer.healthy(figures["loss"]):
                kept = f"the checkpoint of step {saved} is kept" if saved else "nothing was saved"
                raise TrainingError(
                    f"{run.folder}: the loss is not finite by step {step}; {kept}. Lower optimizer.rate"
                )
            figures["rate"] = trainer.optimizer.param_groups[0]["lr"]
            figures["samples_per_second"] = plan.batch * (step - logged) / (time.perf_counter() - clock)
            figures |= trainer.validate(step) if validates else {}
            record(step, figures)
            if saves and accelerator.is_main_process:
                run.save(step, trainer.task, trainer.optimizer, trainer.scaler)
            sums.clear()
            saved, logged, clock = step if saves else saved, step, time.perf_counter()
