"""What the benchmarks share: timing a command with its peak memory, and printing a table."""

import os
import platform
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import psutil

SCENESSL = [sys.executable, "-m", "scenessl"]


def timed(command: Sequence[object], folder: Path | None = None, checkout: Path | None = None) -> tuple[float, float]:
    """Seconds, and the peak of the resident megabytes of the command and its children together.

    With a `checkout`, that copy of scenessl is the one that is imported.
    """
    environment = os.environ | {"PYTHONPATH": str(checkout.absolute())} if checkout else None
    with tempfile.TemporaryFile() as output:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=output, cwd=folder, env=environment)
        while True:
            try:
                process.wait(0.02)
                break
            except psutil.TimeoutExpired:
                try:
                    peak = max(peak, sum(own.memory_info().rss for own in [process, *process.children(recursive=True)]))
                except psutil.NoSuchProcess:
                    continue
        seconds = time.perf_counter() - start
        output.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{output.read().decode()}")
    return seconds, peak / 1e6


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
        print(f"| {' | '.join(f'{cell:,.2f}' if isinstance(cell, float) else str(cell) for cell in row)} |", flush=True)


def machine() -> str:
    details = Path("/proc/cpuinfo")
    names = (
        [line.partition(":")[2].strip() for line in details.read_text().splitlines() if "model name" in line]
        if details.exists()
        else []
    )
    processor = names[0] if names else platform.processor()
    return f"{psutil.cpu_count()} cores of {processor}, Python {platform.python_version()}"
