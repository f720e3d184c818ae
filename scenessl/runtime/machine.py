"""Making good use of the CPU and memory. Only running work calls these; importing changes nothing."""

import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from scenessl.runtime.hardware import requested_threads

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_MOST_BYTES_KEPT, _LARGEST_BLOCK_KEPT = 2**31 - 1, 2**30


def cores() -> int:
    """The cores that this process may use, shared out among the processes launched on this machine."""
    threads = requested_threads()
    if threads:
        return threads
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(usable // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)


def launch() -> tuple[int, int]:
    """This process's rank, and how many were launched. Clusters set RANK for a whole job, so it alone is no launch."""
    if "LOCAL_RANK" not in os.environ:
        return 0, 1
    return int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """A quarter of the time that PyTorch and timm take to import goes on collections that free nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _glibc() -> ctypes.CDLL | None:
    library = ctypes.CDLL(None) if sys.platform == "linux" else None
    return library if hasattr(library, "malloc_trim") else None


def keep_freed_memory() -> None:
    """Stops glibc from handing large blocks back to the kernel, which would fault them in again at every step."""
    glibc = _glibc()
    if glibc:
        glibc.mallopt(_M_TRIM_THRESHOLD, _MOST_BYTES_KEPT)
        glibc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_BLOCK_KEPT)


def return_freed_memory() -> None:
    gc.collect()
    glibc = _glibc()
    if glibc:
        glibc.malloc_trim(0)
