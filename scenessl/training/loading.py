"""Bringing each step's samples to the device.

Worker processes are only ever forked. A spawned one would run the user's script again and be sent a copy of all the
data, so threads load wherever a fork is not safe, and wherever shared memory is too small to pass batches through.
"""

import multiprocessing
import os
import random
import shutil
import sys
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from accelerate.utils import recursively_apply, send_to_device
from torch.utils.data import DataLoader, Dataset, IterableDataset, default_collate, default_convert

from scenessl.core.errors import SceneSSLError, expect
from scenessl.runtime.machine import cores
from scenessl.runtime.progress import log
from scenessl.training.config import TrainingConfig
from scenessl.training.plan import Plan
from scenessl.training.task import Batches

MOST_DEFAULT_WORKERS = 16
SHARED_MEMORY = "/dev/shm"
_PARTS_AHEAD = 2  # of each worker process
_SHARE_OF_SHARED_MEMORY = 0.5  # NCCL needs some too


@contextmanager
def _all_seeded(seed: int) -> Iterator[None]:
    """Seeds the three global generators that a data set may draw on, and then gives them back."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            random.seed(seed)
            np.random.seed(seed)
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


class Shuffled(Batches):
    """A map-style data set, in a new order each epoch. Its random augmentations become functions of the step."""

    thread_safe = False

    def __init__(self, dataset: Any) -> None:
        is_map = hasattr(dataset, "__len__") and not isinstance(dataset, IterableDataset | DataLoader)
        expect(is_map, f"the data are a {type(dataset).__name__}, but must be Batches or a map-style data set")
        expect(len(dataset), "the data set is empty")
        self.dataset = dataset
        self.samples = self.most = len(dataset)
        self.fingerprint = getattr(dataset, "fingerprint", f"{len(dataset)} samples")
        self._orders: dict[tuple[int, int], np.ndarray] = {}

    def _order(self, seed: int, epoch: int) -> np.ndarray:
        if (seed, epoch) not in self._orders:
            self._orders = {(seed, epoch): np.random.default_rng([seed, epoch]).permutation(self.samples)}
        return self._orders[seed, epoch]

    def load(self, step: int, batch: int, part: slice, seed: int) -> Any:
        epoch, turn = divmod(step, self.samples // batch)
        places = turn * batch + np.arange(batch)[part]
        indices = self._order(seed, epoch)[places].tolist()
        with _all_seeded(int(np.random.default_rng([seed, step, places[0], batch]).integers(2**32))):
            return default_collate([self.dataset[index] for index in indices])


class _Parts(Dataset):
    """Item i is what one process passes forward for the i-th time."""

    def __init__(self, data: Batches, plan: Plan, rank: int, seed: int) -> None:
        self.data, self.plan, self.rank, self.seed = data, plan, rank, seed

    def __getitem__(self, index: int) -> Any:
        step, turn = divmod(index, self.plan.accumulate)
        try:
            return default_convert(self.data.load(step, self.plan.batch, self.plan.part(self.rank, turn), self.seed))
        except SceneSSLError as error:
            return error  # raised in a worker, it would come back wrapped in a traceback


def _may_fork() -> bool:
    return sys.platform == "linux" and multiprocessing.get_start_method(allow_none=True) != "spawn"


def _workers_that_fit(part: Any) -> int:
    """How many workers' parts shared memory can hold, for each of the processes on this machine."""
    sizes: list[int] = []
    recursively_apply(lambda tensor: sizes.append(tensor.nbytes), part)
    free = shutil.disk_usage(SHARED_MEMORY).free if os.access(SHARED_MEMORY, os.W_OK) else 0
    room = _SHARE_OF_SHARED_MEMORY * free / int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return int(room / (_PARTS_AHEAD * max(sum(sizes), 1)))


def _in_threads(parts: _Parts, indices: range, workers: int, pin: bool) -> Iterator[Any]:
    def load(index: int) -> Any:
        return recursively_apply(torch.Tensor.pin_memory, parts[index]) if pin else parts[index]

    with ThreadPoolExecutor(workers) as threads:
        loading: deque[Future] = deque()
        for index in indices:
            loading.append(threads.submit(load, index))
            if len(loading) > workers:
                yield loading.popleft().result()
        for future in loading:
            yield future.result()


def _loaded(parts: _Parts, indices: range, workers: int, pin: bool) -> Iterator[Any]:
    processes = 0
    if workers and _may_fork():
        processes = min(workers, _workers_that_fit(parts[indices[0]]))
        if processes < workers:
            log.info("%s has room for the batches of only %d of %d loader workers", SHARED_MEMORY, processes, workers)
    if processes < workers / 2 and parts.data.thread_safe:
        return _in_threads(parts, indices, workers, pin)
    forking: dict[str, Any] = {"multiprocessing_context": "fork", "prefetch_factor": _PARTS_AHEAD} if processes else {}
    return iter(DataLoader(parts, batch_size=None, sampler=indices, num_workers=processes, pin_memory=pin, **forking))


def load_steps(
    data: Batches, plan: Plan, config: TrainingConfig, rank: int, device: torch.device, start: int
) -> Iterator[list[Any]]:
    """One process's parts of each step from `start` on."""
    indices = range(start * plan.accumulate, plan.steps * plan.accumulate)
    if not indices:
        return
    on_gpu = device.type == "cuda"
    workers = config.workers
    if workers is None:
        workers = min(cores(), MOST_DEFAULT_WORKERS) if on_gpu else 0
    step_parts = []
    for part in _loaded(_Parts(data, plan, rank, config.seed), indices, workers, pin=on_gpu):
        if isinstance(part, SceneSSLError):
            raise part
        step_parts.append(send_to_device(part, device, non_blocking=True))
        if len(step_parts) == plan.accumulate:
            yield step_parts
            step_parts = []
