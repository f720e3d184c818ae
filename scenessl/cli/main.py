"""The `scenessl` command. Little is imported here, so that even the earliest SIGTERM gets its answer."""

import gc
import io
import json
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import NamedTuple, TextIO

from scenessl.cli.launcher import is_answered_for, let_the_first_answer
from scenessl.core.errors import BadValueError, SceneSSLError, describe
from scenessl.runtime.hardware import let_idle_threads_sleep
from scenessl.runtime.machine import without_garbage_collection
from scenessl.runtime.streams import reserve_standard_output

# Each command's function in `scenessl`, and how many of its first parameters are given without a name.
COMMANDS = {
    "demo": ("demo", 0),
    "shots": ("shots", 1),
    "segment": ("segment", 1),
    "review": ("review", 1),
    "export": ("export", 1),
    "ingest": ("ingest", 1),
    "pretrain": ("pretrain", 0),
    "compare": ("compare", 1),
    "embed": ("embed", 1),
    "finetune": ("finetune", 0),
    "index": ("index", 1),
    "search": ("search", 1),
    "reuse": ("reuse", 1),
    "actions cluster": ("cluster_actions", 1),
    "actions train": ("train_actions", 0),
    "actions locate": ("locate_actions", 1),
    "evaluate": ("evaluate", 2),
    "convert": ("convert", 1),
    "reproduce": ("reproduce", 1),
}
FAILED, WRONG_USAGE, INTERRUPTED, BROKEN_PIPE = 1, 2, 130, 141
_EXPECTED = (SceneSSLError, OSError, KeyboardInterrupt)


class _Ending(NamedTuple):
    output: str
    error: BaseException | None


def _attempt(words: Sequence[str]) -> _Ending:
    """What the command has to print is held back until its end is certain, so that it is printed whole and once."""
    output = io.StringIO()
    try:
        with without_garbage_collection():
            from scenessl.cli.dispatch import dispatch

        # Whatever a plugin or a library prints must not land in the JSON.
        with redirect_stdout(sys.stderr if "--json" in words else sys.stdout):
            dispatch(words, COMMANDS, output)
    except BaseException as error:
        return _Ending(output.getvalue(), error)
    return _Ending(output.getvalue(), None)


def _explain(error: BaseException) -> tuple[int, str]:
    """The exit status, and what to say."""
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED, "interrupted; the same command goes on from here"
    if isinstance(error, SceneSSLError | OSError):
        # A bad value in a file is reported with that file's name, so one that gets this far was an option's.
        return WRONG_USAGE if isinstance(error, BadValueError) else FAILED, describe(error)
    return FAILED, f"a fault in scenessl or a plugin, and not in your files: {error!r}"


def _conclude(ending: _Ending, words: Sequence[str], stream: TextIO) -> int:
    """Prints the output and any error, and returns the exit status."""
    output, error = ending
    if error is None:
        return _deliver(output, stream)
    status, message = _explain(error)
    if "--json" in words and not output and not is_answered_for():
        output = json.dumps({"error": message, "exit_status": status}) + "\n"
    _deliver(output, stream)
    if "--debug" in words or not isinstance(error, _EXPECTED):
        traceback.print_exception(error)
    print("scenessl:" if status == INTERRUPTED else "scenessl: error:", message, file=sys.stderr)
    return status


def _deliver(output: str, stream: TextIO) -> int:
    """Returns the exit status of printing."""
    try:
        stream.write(output)
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python would try again on its way out
        if isinstance(error, BrokenPipeError):  # the reader has had enough, as `head` does
            return BROKEN_PIPE
        print(f"scenessl: error: standard output: {describe(error)}", file=sys.stderr)
        return FAILED
    return 0


def run(words: Sequence[str]) -> int:
    """Runs a command and returns its exit status, leaving the process as it was."""
    return _conclude(_attempt(words), words, sys.stdout)


def _interrupt(*_: object) -> None:
    """A scheduler's stop clears up as Ctrl-C does. Its launcher may send a second, which must not cut that short."""
    if sys.platform != "win32":
        # It stops PyTorch's loader workers too, and PyTorch would report their end as a crash.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if not isinstance(sys.exception(), KeyboardInterrupt):
        raise KeyboardInterrupt


def main() -> None:
    signal.signal(signal.SIGTERM, _interrupt)
    let_idle_threads_sleep()
    words = sys.argv[1:]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    stream = os.fdopen(reserve_standard_output(), "w") if "--json" in words else sys.stdout
    ending = _attempt(words)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    status = _conclude(ending, words, stream)
    if status not in (0, INTERRUPTED):
        let_the_first_answer()
    # Collecting torch's millions of objects on the way out would take half a second.
    gc.freeze()
    sys.exit(status)
