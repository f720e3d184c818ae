"""The training loop: logging, validation and checkpoints around the trainer's steps."""

import importlib.util
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import torch

from scenessl.core.errors import TrainingError, require
from scenessl.runtime.files import locked
from scenessl.runtime.progress import log, progress
from scenessl.training.run import Run
from scenessl.training.task import Batches, Task
from scenessl.training.trainer import Trainer

AnyTask = TypeVar("AnyTask", bound=Task)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds torch for a block, and gives the caller's generator back afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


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
