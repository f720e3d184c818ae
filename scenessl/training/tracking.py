"""Experiment trackers, through accelerate."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from accelerate import Accelerator
from accelerate.tracking import LOGGER_TYPE_TO_CLASS, get_available_trackers

from scenessl.core.errors import InputError, require
from scenessl.training.config import TrainingConfig
from scenessl.training.run import Run
from scenessl.training.settings import discreet, flatten

_PROJECT = "scenessl"


def tracker_names(config: TrainingConfig) -> list[str]:
    """Checked here, since accelerate passes over a tracker that is not installed without a word."""
    names = (config.trackers or "").lower().replace(",", " ").split()
    if config.tensorboard:
        names.append("tensorboard")
    installed = [str(tracker) for tracker in get_available_trackers()]
    for name in names:
        require(name in LOGGER_TYPE_TO_CLASS, f"{name} is not a tracker; they are {', '.join(LOGGER_TYPE_TO_CLASS)}")
        advice = "it is in the 'curves' extra" if name == "tensorboard" else "install it, or take it out of trackers"
        require(name in installed, f"{name} is not installed; {advice}")
    return sorted(set(names))


def _start(name: str, run: Run | None) -> Any:
    tracker = LOGGER_TYPE_TO_CLASS[name]
    if not tracker.requires_logging_directory:
        return tracker(_PROJECT)
    if not run:
        raise InputError(f"the tracker {name} writes into a RUN folder, so name one")
    return tracker(name, str(run.folder))


@contextmanager
def tracked(accelerator: Accelerator, names: list[str], config: TrainingConfig, run: Run | None) -> Iterator[None]:
    """Inside the block, `accelerator.log` reaches the named trackers."""
    accelerator.log_with = [_start(name, run) for name in names]
    settings = {name: "null" if value is None else value for name, value in discreet(flatten(config)).items()}
    accelerator.init_trackers(_PROJECT, settings)
    try:
        yield
    finally:
        for tracker in accelerator.trackers:
            tracker.finish()
