"""From the words of a command line to a call of the API, and to what it prints."""

import inspect
import json
import logging
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO

import scenessl
from scenessl.cli.launcher import gathered, is_answered_for
from scenessl.cli.parser import Controls, HelpWanted, parse, summary
from scenessl.cli.printing import show
from scenessl.commands.outcomes import BatchError, Outcome
from scenessl.core.errors import expect
from scenessl.runtime.hardware import use_hardware
from scenessl.runtime.machine import launch, without_garbage_collection
from scenessl.runtime.progress import log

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


def _report_batch(outcomes: list[Outcome], controls: Controls) -> None:
    """Raises `BatchError` afterwards, if any input failed."""
    failed = [outcome for outcome in outcomes if outcome.status == "failed"]
    listed = failed if controls.quiet and not controls.json else outcomes
    is_said_by_the_error = len(listed) == len(failed) == 1
    if controls.json or (listed and not is_said_by_the_error):
        show(listed, controls.json)
    if failed:
        raise BatchError(outcomes)


def _run_command(function: Callable[..., Any], arguments: dict[str, Any], controls: Controls, output: TextIO) -> None:
    is_shared_out = "shard" in inspect.signature(function).parameters
    has_outcomes = is_shared_out
    try:
        with _messages(controls.quiet), use_hardware(controls.device, controls.threads):
            value = function(**arguments)
    except BatchError as error:
        if is_answered_for() and not is_shared_out:
            raise
        value, has_outcomes = error.outcomes, True
    if is_shared_out:
        value = gathered(value)
    rank, _ = launch()
    with redirect_stdout(output):
        if has_outcomes and not is_answered_for():
            _report_batch(value, controls)
        elif not has_outcomes and rank == 0:
            show(value, controls.json)


def dispatch(words: Sequence[str], commands: Mapping[str, tuple[str, int]], output: TextIO) -> None:
    """Runs one of the commands, and writes what it has to say to `output`."""
    name, *rest = words or ["--help"]
    family = [command for command in commands if command.startswith(f"{name} ")]
    if family:
        member, *rest = rest or ["--help"]
        name = member if member in _HELP else f"{name} {member}"
    if name == "--version":
        version = scenessl.__version__
        print(json.dumps({"version": version}) if "--json" in rest else f"scenessl {version}", file=output)
        return
    if name in _HELP:
        print(f"usage: scenessl COMMAND [--help]\n\n{scenessl.__doc__}\n", file=output)
        for command in family or commands:
            function_name, _ = commands[command]
            print(f"  {command:17}{summary(getattr(scenessl, function_name))}", file=output)
        return
    expect(name in commands, f"{name} is not a command; they are {', '.join(family or commands)}")
    function_name, positionals = commands[name]
    with without_garbage_collection():
        function = getattr(scenessl, function_name)  # which imports it
    try:
        arguments, controls = parse(name, function, positionals, rest)
    except HelpWanted as wanted:
        output.write(str(wanted))
    else:
        _run_command(function, arguments, controls, output)
