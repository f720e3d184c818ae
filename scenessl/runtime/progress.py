"""Messages and progress bars. The API is silent until the `scenessl` logger is set to INFO."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

log = logging.getLogger("scenessl")

Report = Callable[[float], None]
"""Takes how much of the work is done so far."""

_SECONDS_BETWEEN_LINES = 20
_SHOWING = threading.Lock()


def _is_terminal() -> bool:
    """Asked of the stream first, to spare a program that calls us the import of rich."""
    return sys.stderr.isatty() and _bars().console.is_terminal


@cache
def _bars() -> "Progress":
    from rich import progress as rich
    from rich.console import Console

    return rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )


@contextmanager
def _bar(description: str, total: float) -> Iterator[Report]:
    bars = _bars()
    with _SHOWING:
        bars.start()
        task = bars.add_task(description, total=total)
    try:
        yield lambda done: bars.update(task, completed=done)
    finally:
        with _SHOWING:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()


def _lines(description: str, total: float) -> Report:
    last = time.monotonic()

    def report(done: float) -> None:
        nonlocal last
        if total and time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            log.info("%s: %.0f%%", description, 100 * done / total)

    return report


@contextmanager
def progress(description: str, total: float, show: bool = True) -> Iterator[Report]:
    """A bar on a terminal; elsewhere, such as in a cluster's log file, a line now and then."""
    if not show or not log.isEnabledFor(logging.INFO):
        yield lambda done: None
    elif _is_terminal():
        with _bar(description, total) as report:
            yield report
    else:
        yield _lines(description, total)
