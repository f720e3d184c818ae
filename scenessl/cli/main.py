"""The `scenessl` command."""

import gc
import io
import logging
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

import scenessl
from scenessl.cli.parser import Controls, parse, summary
from scenessl.cli.printing import show
from scenessl.commands.outcomes import BatchError
from scenessl.core.errors import BadValueError, SceneSSLError, describe, expect
from scenessl.runtime.hardware import use_hardware
from scenessl.runtime.machine import launch
from scenessl.runtime.progress import log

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
_HELP = ("-h", "--help")


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        # Standard error is looked up each time, since progress bars stand in for it while they are shown.
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


@contextmanager
def _messages(quiet: bool) -> Iterator[None]:
    handler, level = _Messages(), log.level
    log.addHandler(handler)
    rank, _ = launch()
    log.setLevel(logging.WARNING if quiet or rank > 0 else logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def _function(command: str) -> Callable[..., Any]:
    return getattr(scenessl, COMMANDS[command][0])


def _call(function: Callable[..., Any], arguments: dict[str, Any], controls: Controls) -> Any:
    # Whatever a plugin or a library prints must not land in the JSON.
    output = sys.stderr if controls.json else sys.stdout
    with _messages(controls.quiet), use_hardware(controls.device, controls.threads), redirect_stdout(output):
        return function(**arguments)


def _run_command(command: str, words: Sequence[str]) -> None:
    function = _function(command)
    arguments, controls = parse(command, function, COMMANDS[command][1], words)
    try:
        value = _call(function, arguments, controls)
    except BatchError as error:
        if controls.json or len(error.outcomes) > 1:
            show(error.outcomes, controls.json)
        raise
    # Launched processes each report their share of a batch. Any other result they all hold, and the first says it.
    is_batch = isinstance(value, list) and all(isinstance(row, scenessl.Outcome) for row in value)
    if controls.json or not (controls.quiet and is_batch):
        rank, _ = launch()
        if is_batch or rank == 0:
            show(value, controls.json)


def _dispatch(words: Sequence[str]) -> None:
    name, *rest = words or ["--help"]
    family = [command for command in COMMANDS if command.startswith(f"{name} ")]
    if family:
        member, *rest = rest or ["--help"]
        name = member if member in _HELP else f"{name} {member}"
    if name == "--version":
        print("scenessl", scenessl.__version__)
    elif name in _HELP:
        print(f"usage: scenessl COMMAND [--help]\n\n{scenessl.__doc__}\n")
        for command in family or COMMANDS:
            print(f"  {command:17}{summary(_function(command))}")
    else:
        expect(name in COMMANDS, f"{name} is not a command; they are {', '.join(family or COMMANDS)}")
        _run_command(name, rest)


def _explain(error: BaseException) -> tuple[int, str]:
    """The exit status, and what to say."""
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED, "interrupted; the same command goes on from here"
    if isinstance(error, SceneSSLError | OSError):
        # A bad value in a file is reported with that file's name, so one that gets this far was an option's.
        return WRONG_USAGE if isinstance(error, BadValueError) else FAILED, describe(error)
    return FAILED, f"a fault in scenessl or a plugin, and not in your files: {error!r}"


def run(words: Sequence[str]) -> int:
    """Runs a command and returns its exit status."""
    try:
        _dispatch(words)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except (Exception, KeyboardInterrupt) as error:
        status, message = _explain(error)
        if "--debug" in words or not isinstance(error, SceneSSLError | OSError | KeyboardInterrupt):
            traceback.print_exc()
        print("scenessl:" if status == INTERRUPTED else "scenessl: error:", message, file=sys.stderr)
        if "--json" in words and not isinstance(error, BatchError):  # whose outcomes are the JSON
            show({"error": message, "exit_status": status}, as_json=True)
        return status
    return 0


def main() -> None:
    # A scheduler's stop then clears up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    status = run(sys.argv[1:])
    # Collecting torch's millions of objects on the way out would take half a second.
    gc.freeze()
    sys.exit(status)
