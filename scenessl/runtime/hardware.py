"""The device and the number of threads that the user asked for. Asking loads no PyTorch."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from scenessl.core.errors import expect

MAX_THREADS = 1024
# Libraries read these when they are loaded.
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
# How long an OpenMP thread spins for more work before it sleeps. GNU's runtime, which PyTorch, FAISS and scikit-learn
# bring on Linux, counts turns, by default 300,000. Intel's and LLVM's count milliseconds, by default 200.
_SHORT_SPIN = {"GOMP_SPINCOUNT": "1000", "KMP_BLOCKTIME": "1"}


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


def let_idle_threads_sleep() -> None:
    """A short spin bridges the gap between two operations, and a long one takes the cores from other programs.

    It must be called before PyTorch is imported, and does nothing if the user has said how threads should wait.
    """
    if not any(name in os.environ for name in ("OMP_WAIT_POLICY", "KMP_LIBRARY", *_SHORT_SPIN)):
        os.environ.update(_SHORT_SPIN)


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
def _limited_to(threads: int) -> Iterator[None]:
    """Limits the libraries that are loaded already, as NumPy always is, and those that are yet to be."""
    from threadpoolctl import threadpool_limits

    with ExitStack() as restore:
        for name in _THREAD_VARIABLES:
            restore.enter_context(_variable(name, str(threads)))
        torch = sys.modules.get("torch")
        if torch:
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(threads)
        restore.enter_context(threadpool_limits(threads))
        yield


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
            restore.enter_context(_limited_to(threads))
        yield
