"""Keeping FAISS out of a process that may load PyTorch.

On macOS each brings its own OpenMP, and the two crash together. There, code that imports FAISS runs in a helper
process. Everywhere else it runs in this one.
"""

import importlib
import logging
import sys
import threading
import weakref
from functools import partial
from typing import Any

from scenessl.core.errors import SceneSSLError
from scenessl.runtime.pipes import Child, ChildEndedError, answer_requests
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
    """Stands in for an object that is in the helper process."""

    def __init__(self, module: str, factory: str | None, arguments: tuple) -> None:
        self._lock = threading.Lock()
        self._child = Child([sys.executable, "-c", _START, *sys.path])
        self._close = weakref.finalize(self, self._child.close)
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
                self._child.send(request)
                return self._child.receive()
            except ChildEndedError as error:
                raise SceneSSLError(f"the process that runs FAISS {error}") from None
            except KeyboardInterrupt:
                self._close()  # or its late answer would be taken for the next request's
                raise


def serve() -> None:
    """The helper's side. The first request builds the object, and each of the others calls it."""
    global APART
    APART = False
    target = None

    def answer(request: tuple, send: object) -> object:
        nonlocal target
        if target is not None:
            name, arguments, options = request
            return getattr(target, name)(*arguments, **options)
        module, factory, arguments, level = request
        logging.basicConfig(format="%(message)s")
        log.setLevel(level)
        target = _build(module, factory, arguments)
        return None

    answer_requests(answer)
