"""What the benchmarks share: timing a command with its peak memory, and printing a table."""

import os
import platform
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

SCENESSL = [sys.executable, "-m", "scenessl"]
_SECONDS_BETWEEN_LOOKS = 0.02


class Cost(NamedTuple):
    """Of a command and its children together."""

    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of the resident memory."""


def _peak_bytes(process: psutil.Process, has_ended: threading.Event) -> int:
    peak = 0
    while not has_ended.wait(_SECONDS_BETWEEN_LOOKS):
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
    return peak


def _childrens_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def cost_of(command: Sequence[object], folder: Path | None = None, checkout: Path | None = None) -> Cost:
    """Runs a command in a folder. With a `checkout`, that copy of scenessl is the one that is imported."""
    environment = os.environ | {"PYTHONPATH": str(checkout.absolute())} if checkout else None
    has_ended = threading.Event()
    with tempfile.TemporaryFile() as output, ThreadPoolExecutor(1) as watcher:
        start, cpu_start = time.perf_counter(), _childrens_cpu_seconds()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, cwd=folder, env=environment)
        peak = watcher.submit(_peak_bytes, psutil.Process(process.pid), has_ended)
        try:
            process.wait()
        finally:
            has_ended.set()
        seconds = time.perf_counter() - start
        if process.returncode:
            output.seek(0)
            sys.exit(f"{command} failed:\n{output.read().decode()}")
        return Cost(seconds, _childrens_cpu_seconds() - cpu_start, peak.result() / 1e6)


def timed(command: Sequence[object], folder: Path | None = None, checkout: Path | None = None) -> tuple[float, float]:
    """A command's seconds and peak megabytes."""
    cost = cost_of(command, folder, checkout)
    return cost.seconds, cost.megabytes


def rate(work: Callable[[], object], items: int, repeats: int = 3) -> float:
    """Items a second, over `repeats` calls after one to warm up."""
    work()
    start = time.perf_counter()
    for _ in range(repeats):
        work()
    return items * repeats / (time.perf_counter() - start)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, printed a row at a time so that a long run shows what it has so far."""
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        cells = [f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in row]
        print(f"| {' | '.join(cells)} |", flush=True)


def machine() -> str:
    name = platform.processor()
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                name = line.partition(":")[2].strip()
    return f"{psutil.cpu_count()} cores of {name}, Python {platform.python_version()}"
