"""Decoding in worker processes, so that a file which crashes or hangs the decoder costs that file alone."""

import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from scenessl.core.errors import InputError
from scenessl.runtime.machine import cores, keep_freed_memory
from scenessl.runtime.pipes import Child, ChildEndedError, Send, answer_requests
from scenessl.runtime.progress import Report, progress

_COMMAND = [sys.executable, "-P", "-c", "from scenessl.commands.workers import serve; serve()"]
_MOST_THREADS = 16
_SECONDS_BETWEEN_REPORTS = 0.2


@dataclass(frozen=True)
class Call:
    """Work on one file, for a worker."""

    path: Path
    function: Callable[[int, Report], Any]
    """Takes the threads that it may use, and where to report its progress. It is pickled."""
    watched: bool = True
    """Whether to give up on it if it reports no progress."""


@dataclass(frozen=True)
class _Progress:
    done: float


def _start_worker() -> Child:
    """It imports this very copy of scenessl. Its arrays and pictures are too small to gain from threads."""
    folders = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]
    path = os.pathsep.join(folder for folder in folders if folder)
    return Child(
        _COMMAND, os.environ | {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
    )


class Workers:
    def __init__(self, count: int, timeout: float) -> None:
        self.count = count
        self._timeout = min(timeout, threading.TIMEOUT_MAX)
        self._threads = ThreadPoolExecutor(count)
        self._decoder_threads = min(max(cores() // count, 1), _MOST_THREADS)
        self._workers: dict[int, Child] = {}
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            for worker in self._workers.values():
                worker.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers.values():
            worker.close()

    def submit(self, call: Call | None) -> Future:
        """With no call, the answer is None, and comes at once."""
        if call:
            return self._threads.submit(self._run, call)
        answered: Future = Future()
        answered.set_result(None)
        return answered

    def _worker(self) -> Child:
        """This thread's worker, started anew if it has died."""
        thread = threading.get_ident()
        with self._lock:
            if self._closed:
                raise InputError("stopped")
            if thread in self._workers and not self._workers[thread].is_alive:
                self._workers.pop(thread).close()
            if thread not in self._workers:
                self._workers[thread] = _start_worker()
            return self._workers[thread]

    def _run(self, call: Call) -> Any:
        worker, stalled = self._worker(), threading.Event()

        def give_up() -> None:
            stalled.set()
            worker.kill()

        def receive() -> Any:
            watchdog = threading.Timer(self._timeout, give_up)
            if call.watched:
                watchdog.start()
            try:
                return worker.receive()
            finally:
                watchdog.cancel()

        try:
            with progress(call.path.name, 1) as report:
                worker.send((call.function, self._decoder_threads))
                while True:
                    answer = receive()
                    if not isinstance(answer, _Progress):
                        return answer
                    report(answer.done)
        except ChildEndedError as error:
            if stalled.is_set():
                raise InputError(f"{call.path}: the decoder made no progress for {self._timeout:g} s") from None
            raise InputError(f"{call.path}: the decoder crashed (status {error.status})") from None


def _answer(request: tuple[Callable[[int, Report], Any], int], send: Send) -> object:
    function, threads = request
    reported = 0.0

    def report(done: float) -> None:
        nonlocal reported
        if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
            reported = time.monotonic()
            send(_Progress(float(done)))

    return function(threads, report)


def serve() -> None:
    """A worker. It answers each call with its progress now and then, and at last with a result or an error."""
    keep_freed_memory()
    answer_requests(_answer)
