"""Decoding in worker processes, so that a file which crashes or hangs the decoder costs that file alone.

They are plain subprocesses: multiprocessing would run the caller's script again in each of them.
"""

import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Self

from scenessl.batch.jobs import Job, Scanned
from scenessl.core.errors import InputError
from scenessl.runtime.machine import cores
from scenessl.runtime.progress import progress

_COMMAND = [sys.executable, "-P", "-c", "from scenessl.batch.jobs import serve; serve()"]


class Workers:
    def __init__(self, count: int, timeout: float) -> None:
        self._timeout = min(timeout, threading.TIMEOUT_MAX)
        self._threads = ThreadPoolExecutor(count)
        self._decoder_threads = min(max(cores() // count, 1), 16)
        self._own = threading.local()
        self._processes: list[subprocess.Popen] = []
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            for process in self._processes:
                process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes:
            with suppress(OSError, ValueError):
                process.communicate()

    def submit(self, job: Job) -> Future[Scanned]:
        return self._threads.submit(self._run, job)

    def _process(self) -> subprocess.Popen:
        """This thread's worker, started anew if it has died."""
        with self._lock:
            if self._closed:
                raise InputError("stopped")
            if not hasattr(self._own, "process") or self._own.process.poll() is not None:
                path = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
                environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(path)}
                pipe = subprocess.PIPE
                self._own.process = subprocess.Popen(_COMMAND, stdin=pipe, stdout=pipe, env=environment)
                self._processes.append(self._own.process)
            return self._own.process

    def _run(self, job: Job) -> Scanned:
        process = self._process()
        assert process.stdin and process.stdout
        path = job.source if isinstance(job.source, Path) else job.source.keyframes
        stalled = threading.Event()

        def give_up() -> None:
            stalled.set()
            process.kill()

        def receive(answers: object) -> object:
            watchdog = threading.Timer(self._timeout, give_up)
            if isinstance(job.source, Path):  # copying a film's JPEGs reports no progress
                watchdog.start()
            try:
                return pickle.load(answers)  # type: ignore[arg-type]
            finally:
                watchdog.cancel()

        try:
            with progress(path.name, 1) as report:
                pickle.dump((job, self._decoder_threads), process.stdin)
                process.stdin.flush()
                while isinstance(answer := receive(process.stdout), float):
                    report(answer)
        except (EOFError, OSError, pickle.UnpicklingError):
            process.kill()
            code = process.wait()
            cause = f"made no progress for {self._timeout:g} s" if stalled.is_set() else f"crashed (status {code})"
            raise InputError(f"{path}: the decoder {cause}") from None
        if isinstance(answer, Exception):
            raise answer
        assert isinstance(answer, Scanned)
        return answer
