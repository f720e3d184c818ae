"""Decoding in worker processes, so that a file which crashes or hangs the decoder costs that file alone.

They are plain subprocesses: multiprocessing would run the caller's script again in each of them.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from scenessl.core.errors import InputError
from scenessl.runtime.machine import cores, keep_freed_memory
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


class Workers:
    def __init__(self, count: int, timeout: float) -> None:
        self.count = count
        self._timeout = min(timeout, threading.TIMEOUT_MAX)
        self._threads = ThreadPoolExecutor(count)
        self._decoder_threads = min(max(cores() // count, 1), _MOST_THREADS)
        self._processes: dict[int, subprocess.Popen] = {}
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            for process in self._processes.values():
                process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes.values():
            with suppress(OSError, ValueError):
                process.communicate()

    def submit(self, call: Call | None) -> Future:
        """With no call, the answer is None, and comes at once."""
        if call:
            return self._threads.submit(self._run, call)
        answered: Future = Future()
        answered.set_result(None)
        return answered

    def _process(self) -> subprocess.Popen:
        """This thread's worker, started anew if it has died."""
        with self._lock:
            if self._closed:
                raise InputError("stopped")
            process = self._processes.get(threading.get_ident())
            if process is None or process.poll() is not None:
                path = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
                environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(path)}
                process = subprocess.Popen(_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
                self._processes[threading.get_ident()] = process
            return process

    def _run(self, call: Call) -> Any:
        process, stalled = self._process(), threading.Event()
        requests, answers = process.stdin, process.stdout
        assert requests and answers

        def give_up() -> None:
            stalled.set()
            process.kill()

        def receive() -> Any:
            watchdog = threading.Timer(self._timeout, give_up)
            if call.watched:
                watchdog.start()
            try:
                return pickle.load(answers)
            finally:
                watchdog.cancel()

        try:
            with progress(call.path.name, 1) as report:
                pickle.dump((call.function, self._decoder_threads), requests)
                requests.flush()
                while isinstance(answer := receive(), float):
                    report(answer)
        except (EOFError, OSError, pickle.UnpicklingError):
            process.kill()
            status = process.wait()
            cause = f"made no progress for {self._timeout:g} s" if stalled.is_set() else f"crashed (status {status})"
            raise InputError(f"{call.path}: the decoder {cause}") from None
        if isinstance(answer, Exception):
            raise answer
        return answer


def serve() -> None:
    """A worker. It answers each call with a stream of progress figures, and then a result or an error."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it, and stops its workers
    keep_freed_memory()
    os.environ["OPENCV_FOR_THREADS_NUM"] = "1"  # its pictures are too small to gain from threads
    requests, answers = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the answers
    reported = 0.0

    def answer(value: object) -> None:
        try:
            pickle.dump(value, answers)
            answers.flush()
        except BrokenPipeError:
            os._exit(1)  # the parent has been killed

    def report(done: float) -> None:
        nonlocal reported
        if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
            reported = time.monotonic()
            answer(float(done))

    while requests.peek(1):
        function, threads = pickle.load(requests)
        try:
            answer(function(threads, report))
        except Exception as error:
            error.add_note(f"In the worker: {traceback.format_exc()}")  # pickling drops the traceback
            answer(error)
