"""Exchanging pickled values with a child process.

It is a plain subprocess: one of `multiprocessing` would run the user's script again.
"""

import os
import pickle
import signal
import subprocess
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from scenessl.runtime.streams import reserve_standard_output

Send = Callable[[object], None]


class ChildEndedError(Exception):
    def __init__(self, status: int) -> None:
        super().__init__(f"ended with status {status}")
        self.status = status


class Child:
    """The parent's side. The command must call `answer_requests`."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
        self._process: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def send(self, request: object) -> None:
        with suppress(BrokenPipeError):  # which the next `receive` reports
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()

    def receive(self) -> Any:
        """The child's next value. An error of the child's is raised here."""
        try:
            value = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.kill()
            raise ChildEndedError(self._process.wait()) from None
        if isinstance(value, Exception):
            raise value
        return value

    def kill(self) -> None:
        """Another thread may call this, to end a `receive`."""
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError, ValueError):
            self._process.communicate()


def answer_requests(answer: Callable[[Any, Send], object]) -> None:
    """The child's side, until its input ends. `answer` takes a request, and a way to send values ahead of its own."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it, and stops its children
    requests, answers = os.fdopen(0, "rb"), os.fdopen(reserve_standard_output(), "wb")

    def send(value: object) -> None:
        try:
            answers.write(pickle.dumps(value))
            answers.flush()
        except BrokenPipeError:
            os._exit(1)  # the parent has been killed

    while requests.peek(1):
        request = pickle.load(requests)
        try:
            send(answer(request, send))
        except Exception as error:
            error.add_note(f"In the child process: {traceback.format_exc()}")  # pickling drops the traceback
            send(error)
