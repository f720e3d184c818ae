"""The device and the number of threads that the user asked for. Asking loads no PyTorch."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from scenessl.core.errors import expect

MAX_THREADS = 1024


def requested_device() -> str:
    name = os.environ.get("SCENESSL_DEVICE", "auto")
    is_known = re.fullmatch(r"auto|cpu|mps|cuda(:(0|[1-9][0-9]?))?", name)
    expect(is_known, f"device is {name}, but must be auto, cpu, mps, cuda, or cuda:N for one of several GPUs")
    return name


def requested_threads() -> int | None:
    threads = os.environ.get("SCENESSL_THREADS")
    if threads is None:
        return None
    is_in_range = threads.isdecimal() and 1 <= int(threads) <= MAX_THREADS
    expect(is_in_range, f"threads is {threads}, but must be from 1 to {MAX_THREADS:,}")
    return int(threads)


@contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    earlier = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if earlier is None:
            del os.environ[name]
        else:
            os.environ[name] = earlier


@contextmanager
def use_hardware(device: str | None = None, threads: int | None = None) -> Iterator[None]:
    """Has the work inside the block use this device and this many threads. None leaves either as it is."""
    with ExitStack() as restore:
        if device is not None:
            restore.enter_context(_variable("SCENESSL_DEVICE", device))
        if threads is not None:
            restore.enter_context(_variable("SCENESSL_THREADS", str(threads)))
        requested_device()  # so that a misspelt one is refused before any work
        threads = requested_threads()
        if threads:
            # Libraries read this when they are loaded. PyTorch may have been loaded already.
            restore.enter_context(_variable("OMP_NUM_THREADS", str(threads)))
            if torch := sys.modules.get("torch"):
                restore.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(threads)
        yield
