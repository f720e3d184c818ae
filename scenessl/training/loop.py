"""The training loop: logging, validation and checkpoints around the trainer's steps."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import torch
from torch.utils.data import Dataset

from scenessl.core.errors import TrainingError
from scenessl.encoder.devices import default_device
from scenessl.runtime.files import PathLike, locked
from scenessl.runtime.progress import log, progress
from scenessl.runtime.recipes import resolve
from scenessl.training.config import TrainingConfig
from scenessl.training.loading import Shuffled
from scenessl.training.plan import learning_rate
from scenessl.training.run import Run
from scenessl.training.task import Batches, Task
from scenessl.training.tracking import tracked, tracker_names
from scenessl.training.trainer import Means, Trainer

AnyTask = TypeVar("AnyTask", bound=Task)
_USUAL_VALIDATIONS = 20


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds torch for a block, and gives the caller's generators back afterwards."""
    device = default_device()
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield


def fit(
    task: AnyTask | Callable[[], AnyTask],
    data: Batches | Dataset,
    config: TrainingConfig | None = None,
    run: Run | PathLike | None = None,
    force: bool = False,
    **settings: Any,
) -> AnyTask:
    """Trains a task, alone or under `accelerate launch`, and returns it in eval mode.

    Args:
        task: A task, or a function that makes one, whose starting weights `seed` then decides.
        data: `Batches`, or any map-style data set, which is shuffled anew for each epoch.
        config: The settings, which keywords override, as in `steps=100, optimizer={"name": "adamw"}`.
        run: A folder for the log and the checkpoint, from which the same call goes on. Without it no file is touched.
        force: Start the RUN again from its first step, in place of whatever it holds.
    """
    config = config or TrainingConfig()
    if settings:
        config = resolve(type(config), "fit", config, settings)
    trackers = tracker_names(config)
    batches = data if isinstance(data, Batches) else Shuffled(data)
    if isinstance(run, str | Path):
        run = Run(run, "fit", config, batches.fingerprint, force=force)

    def build() -> Task:
        return task if isinstance(task, Task) else task()

    with seeded(config.seed), ExitStack() as stack:
        trainer = Trainer(build, batches, config)
        is_main = trainer.accelerator.is_main_process
        if run and is_main:
            stack.enter_context(locked(run.folder))
        start = _restore(trainer, run) if run else 0
        if run and is_main:
            run.open(start)
        stack.enter_context(tracked(trainer.accelerator, trackers, config, run))
        if is_main:
            _announce(trainer, run, start)
        _train(trainer, run, start)
        trainer.end()
        if run and is_main:
            trainer.task.export(run.folder)
        trainer.accelerator.wait_for_everyone()
    return cast(AnyTask, trainer.task)


def _restore(trainer: Trainer, run: Run) -> int:
    start = run.restore(trainer)
    starts = trainer.accelerator.gather(torch.tensor([start], device=trainer.device))
    if (starts != start).any():
        raise TrainingError(f"{run.checkpoint}: not every machine has this file; copy it, or share the folder")
    return start


def _announce(trainer: Trainer, run: Run | None, start: int) -> None:
    plan, processes = trainer.plan, trainer.accelerator.num_processes
    if plan.batch != trainer.config.batch:
        log.info("the data fill a batch of only %d", plan.batch)
    if plan.shares != processes:
        log.info("%d processes cannot share a batch of %d, so some take the same samples", processes, plan.batch)
    place = run.folder if run else "memory"
    hardware = f"{trainer.device.type}, {str(trainer.dtype).removeprefix('torch.')}"
    log.info("training in %s: %d steps of %d; %s, world size %d", place, plan.steps, plan.batch, hardware, processes)
    if start:
        log.info("resuming from step %d", start)


class _Interval:
    """The steps since the last line of the log."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer = trainer
        self.means = Means()
        self.steps = 0
        self.began = time.perf_counter()

    def add(self, figures: dict[str, torch.Tensor]) -> None:
        self.steps += 1
        self.means.add(figures)

    def figures(self, step: int) -> dict[str, float]:
        """Means over the steps and the processes. Only here does the host wait for the device."""
        trainer, means = self.trainer, self.means.result()
        over_processes = trainer.accelerator.reduce(torch.stack(list(means.values())), "mean")
        figures = dict(zip(means, over_processes.tolist()))
        figures["rate"] = learning_rate(trainer.config.optimizer, trainer.plan, step - 1)
        figures["samples_per_second"] = trainer.plan.batch * self.steps / (time.perf_counter() - self.began)
        return figures


def _not_finite(run: Run | None, step: int, saved: int) -> TrainingError:
    if not run:
        return TrainingError(f"the loss is not finite by step {step}. Lower optimizer.rate")
    kept = f"the checkpoint of step {saved} is kept" if saved else "nothing was saved"
    return TrainingError(f"{run.folder}: the loss is not finite by step {step}; {kept}. Lower optimizer.rate")


def _train(trainer: Trainer, run: Run | None, start: int) -> None:
    config, plan, accelerator = trainer.config, trainer.plan, trainer.accelerator
    validate_every = config.validate_every or math.ceil(plan.steps / _USUAL_VALIDATIONS)
    history: list[dict[str, float]] = []
    trainer.task.history = history
    if start == 0:
        accelerator.log(trainer.validate(0), step=0)
    saved, interval = start, _Interval(trainer)
    with progress("training", plan.steps, accelerator.is_main_process) as report:
        for step, parts in enumerate(trainer.batches(start), start + 1):
            interval.add(trainer.step(step - 1, parts))
            report(step)
            saves = step == plan.steps or step % config.save_every == 0
            validates = step == plan.steps or step % validate_every == 0
            if not (saves or validates or step % config.log_every == 0):
                continue
            figures = interval.figures(step)
            if not trainer.healthy(figures["loss"]):
                raise _not_finite(run, step, saved)
            if validates:
                figures |= trainer.validate(step)
            accelerator.log(figures, step=step)
            history.append({"step": step, "world_size": accelerator.num_processes} | figures)
            if run and accelerator.is_main_process:
                run.record(history[-1])
                if saves:
                    run.save(step, trainer)
            if saves:
                saved = step
            interval = _Interval(trainer)
