"""The `scenessl` command."""

import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Any

import scenessl
from scenessl.cli.parser import parse, summary
from scenessl.cli.printing import show
from scenessl.commands.outcomes import BatchError
from scenessl.core.errors import InputError, SceneSSLError, describe
from scenessl.runtime.machine import launch
from scenessl.runtime.progress import log

# Each command's function, and how many of its first parameters are given without a name.
COMMANDS: dict[str, tuple[Callable[..., Any], int]] = {
    "demo": (scenessl.demo, 0),
    "shots": (scenessl.shots, 1),
    "segment": (scenessl.segment, 1),
    "export": (scenessl.export, 1),
    "ingest": (scenessl.ingest, 1),
    "pretrain": (scenessl.pretrain, 0),
    "embed": (scenessl.embed, 1),
    "finetune": (scenessl.finetune, 0),
    "index": (scenessl.index, 1),
    "search": (scenessl.search, 1),
    "actions cluster": (scenessl.cluster_actions, 1),
    "actions train": (scenessl.train_actions, 0),
    "actions locate": (scenessl.locate_actions, 1),
    "evaluate": (scenessl.evaluate, 2),
    "convert": (scenessl.convert, 1),
    "reproduce": (scenessl.reproduce, 1),
}


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since progress bars stand in for standard error while they are shown.
        print("warning: " * (record.levelno >= logging.WARNING) + record.getMessage(), file=sys.stderr, flush=True)


def _run(words: Sequence[str]) -> None:
    name, words = words[0] if words else "--help", words[1:]
    family = [command for command in COMMANDS if command.startswith(f"{name} ")]
    if family:
        own, words = words[0] if words else "--help", words[1:]
        name = own if own in ("-h", "--help") else f"{name} {own}"
    if name == "--version":
        from importlib.metadata import version

        print("scenessl", version("scenessl"))
    elif name in ("-h", "--help"):
        print(f"usage: scenessl COMMAND [--help]\n\n{scenessl.__doc__}\n")
        print("\n".join(f"  {name:17}{summary(COMMANDS[name][0])}" for name in family or COMMANDS))
    elif name not in COMMANDS:
        raise InputError(f"{name} is not a command; they are {', '.join(family or COMMANDS)}")
    else:
        function, positionals = COMMANDS[name]
        arguments, as_json = parse(name, function, positionals, words)
        try:
            value = function(**arguments)
        except BatchError as error:
            if as_json or len(error.outcomes) > 1:
                show(error.outcomes, as_json)
            raise
        # Launched processes each report their share of a batch; any other result they all hold, and one says it.
        if isinstance(value, list) or launch()[0] == 0:
            show(value, as_json)


def run(words: Sequence[str]) -> int:
    """Runs a command and returns its exit status."""
    handler, level = _Messages(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        _run(words)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (SceneSSLError, OSError) as error:
        print(f"scenessl: error: {describe(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("scenessl: interrupted; the same command goes on from here", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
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
