"""Keeping FAISS out of a process that may load PyTorch.

On macOS each brings its own OpenMP, and the two crash together. There, code that imports FAISS runs in a helper
process. Everywhere else it runs in this one.
"""

import importlib
import logging
import os
import pickle
import subprocess
import sys
import threading
import traceback
import weakref
from contextlib import suppress
from functools import partial
from typing import Any

from scenessl.core.errors import SceneSSLError
from scenessl.runtime.progress import log

APART = sys.platform == "darwin"
_START = "import sys; sys.path[:] = sys.argv[1:]; from scenessl.runtime.hosting import serve; serve()"


def hosted(module: str, factory: str | None = None, *arguments: object) -> Any:
    """A module, or what one of its classes makes of some arguments, for its functions or methods to be called.

    Whatever is passed and returned must pickle. The helper ends when the last reference to this is dropped.
    """
    return _Helper(module, factory, arguments) if APART else _build(module, factory, arguments)


def _build(module: str, factory: str | None, arguments: tuple) -> Any:
    imported = importlib.import_module(module)
    return getattr(imported, factory)(*arguments) if factory else imported


class _Helper:
    """Unlike a worker of `multiprocessing`, it never runs the user's script again."""

    def __init__(self, module: str, factory: str | None, arguments: tuple) -> None:
        self._lock = threading.Lock()
        self._process: Any = subprocess.Popen(
            [sys.executable, "-c", _START, *sys.path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._stop = weakref.finalize(self, _stop, self._process)
        self._ask(module, factory, arguments, log.getEffectiveLevel())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return partial(self._call, name)

    def _call(self, name: str, *arguments: object, **options: object) -> Any:
        return self._ask(name, arguments, options)

    def _ask(self, *request: object) -> Any:
        with self._lock:
            try:
                pickle.dump(request, self._process.stdin)
                self._process.stdin.flush()
                answer, error = pickle.load(self._process.stdout)
            except (EOFError, BrokenPipeError) as lost:
                raise SceneSSLError(f"the process that runs FAISS ended with status {self._process.wait()}") from lost
            except KeyboardInterrupt:
                self._stop()  # or its late answer would be taken for the next request's
                raise
        if error is not None:
            raise error
        return answer


def _stop(process: Any) -> None:
    process.kill()
    with suppress(BrokenPipeError):
        process.communicate()


def serve() -> None:
    """The helper's side: builds the object, and then answers calls until its input ends."""
    global APART
    APART = False
    # Whatever a library prints must not get in among the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    target = None
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            request = pickle.load(sys.stdin.buffer)
            answer, failure = None, None
            try:
                if target is None:
                    module, factory, arguments, level = request
                    logging.basicConfig(format="%(message)s")
                    log.setLevel(level)
                    target = _build(module, factory, arguments)
                else:
                    name, arguments, options = request
                    answer = getattr(target, name)(*arguments, **options)
            except Exception as error:
                if not isinstance(error, SceneSSLError):
                    error.add_note(traceback.format_exc())
                failure = error
            pickle.dump((answer, failure), answers)
            answers.flush()
