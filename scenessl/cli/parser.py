"""A command's options, read from its function's signature and docstring so that each is declared once.

jsonargparse can do this too, but importing it would add a quarter to the time of a search or an export.
"""

import argparse
import inspect
import os
import sys
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, NoReturn, Union, get_args, get_origin

import docstring_parser

from scenessl.core.errors import BadValueError
from scenessl.runtime.files import Paths, existing
from scenessl.runtime.registry import load_plugin


@dataclass(frozen=True)
class Controls:
    """What every command takes.

    Args:
        json: Print one JSON value, which is the outcome or the error.
        quiet: Print no progress and no list of outputs, only warnings, errors and answers.
        debug: Print the traceback of an error.
        device: Where to compute: auto, cpu, mps, cuda or cuda:N.
        threads: The most CPU threads to use. By default one for each core.
    """

    json: bool = False
    quiet: bool = False
    debug: bool = False
    device: str | None = None
    threads: int | None = None


class HelpWanted(Exception):
    """Its message is the command's help."""


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str) -> None:
        super().__init__(prog, description=description, argument_default=argparse.SUPPRESS, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise BadValueError(f"{message} (see '{self.prog} --help')")

    def print_help(self, file: object = None) -> NoReturn:
        raise HelpWanted(self.format_help())

    def option(self, name: str, **options: Any) -> None:
        spellings = dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"])
        self.add_argument(*spellings, dest=name, **options)


def summary(function: Callable) -> str:
    return (function.__doc__ or "").partition("\n")[0]


def _notes(*documented: Any) -> dict[str, str]:
    """What the docstrings say of each parameter."""
    notes = {}
    for target in documented:
        for parameter in docstring_parser.parse(target.__doc__ or "").params:
            notes[parameter.arg_name] = (parameter.description or "").replace("%", "%%")
    return notes


def _members(annotation: Any) -> list[Any]:
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    return [member for member in members if member is not NoneType]


def _reading(annotation: Any) -> dict[str, Any]:
    """How to read a value of this type. Names and paths are kept as typed, though they may look like numbers."""
    members = _members(annotation)
    for member in members:
        if get_origin(member) is Sequence:
            return _reading(get_args(member)[0]) | {"nargs": "+", "action": "extend"}
    if get_origin(members[0]) is Literal:
        return {"choices": get_args(members[0])}
    if members[0] is bool:
        return {"action": "store_true"}
    return {"type": members[0]} if members[0] in (int, float) else {}


def _add_settings(parser: Parser, defaults: Any, prefix: str = "") -> None:
    """A trainer's settings. They are passed on as text, and checked with the recipe that they override."""
    notes = _notes(*reversed(type(defaults).__mro__))
    for field in fields(defaults):
        value = getattr(defaults, field.name)
        if is_dataclass(value):
            _add_settings(parser, value, f"{prefix}{field.name}.")
        elif "registry" not in field.metadata:
            options: dict[str, Any] = {"help": notes[field.name]}
            if value is not None:
                options["help"] += f" Default: {str(value).lower()}."
            options |= _reading(field.type) if get_origin(field.type) is Literal else {"metavar": "VALUE"}
            if isinstance(value, bool):
                options |= {"nargs": "?", "const": "true"}
            parser.option(prefix + field.name, **options)


def _groups(target: Callable) -> dict[str, Any]:
    """The parameters that are dataclasses, whose fields are options of their own."""
    groups = {}
    for name, parameter in inspect.signature(target).parameters.items():
        members = _members(parameter.annotation)
        if len(members) == 1 and is_dataclass(members[0]):
            groups[name] = members[0]
    return groups


def _add_parameters(parser: Parser, target: Callable, positionals: int = 0) -> None:
    notes, groups = _notes(target), _groups(target)
    for place, (name, parameter) in enumerate(inspect.signature(target).parameters.items()):
        if name in groups:
            _add_parameters(parser, groups[name])
            continue
        if parameter.kind == parameter.VAR_KEYWORD:
            config_class = _members(target.__annotations__["config"])[0]
            _add_settings(parser, config_class())
            continue
        options: dict[str, Any] = _reading(parameter.annotation) | {"help": notes[name]}
        default, required = parameter.default, parameter.default is parameter.empty
        if default and not required and default is not True:
            options["help"] += f" Default: {' '.join(default) if isinstance(default, tuple) else default}."
        if default is True:
            options["action"] = argparse.BooleanOptionalAction
        if place >= positionals:
            parser.option(name, required=required, **options)
        elif parameter.annotation == Paths:
            options["nargs"] = "*"
            parser.add_argument(name, **options)
            note = "A text file that names more of these, one on each line."
            parser.option("list", action="append", metavar="FILE", help=note)
        else:
            parser.add_argument(name, **options)


def _take(arguments: dict[str, Any], group: Any) -> Any:
    """Moves a dataclass's fields out of the arguments."""
    return group(**{field.name: arguments.pop(field.name) for field in fields(group) if field.name in arguments})


def _listed_in(file: str) -> list[str]:
    from scenessl.runtime.tables import read_lines

    paths = []
    for line in read_lines(existing(file)):
        # Explorer's "Copy as path" puts quotes around each, and a Mac may store an accent apart from its letter.
        name = line.text.strip().strip('"')
        decomposed = unicodedata.normalize("NFD", name)
        paths.append(decomposed if os.path.lexists(decomposed) and not os.path.lexists(name) else name)
    return paths


def _join_listed(parser: Parser, function: Callable, positionals: int, arguments: dict[str, Any]) -> None:
    for name, parameter in list(inspect.signature(function).parameters.items())[:positionals]:
        if parameter.annotation != Paths:
            continue
        listed = [path for file in arguments.pop("list", []) for path in _listed_in(file)]
        if listed:
            arguments[name] = [*arguments.get(name, []), *listed]
        if not arguments.get(name) and parameter.default is parameter.empty:
            parser.error(f"the following arguments are required: {name}")


def parse(name: str, function: Callable, positionals: int, words: Sequence[str]) -> tuple[dict[str, Any], Controls]:
    """The function's arguments, and the controls. Any plugins are loaded."""
    parser = Parser(f"scenessl {name}", summary(function))
    _add_parameters(parser, function, positionals)
    _add_parameters(parser, Controls)
    parser.option("plugin", action="append", help="A Python file or module that registers parts of your own.")
    known, unknown = parser.parse_known_args(words)
    if "plugin" in known and "settings" in inspect.signature(function).parameters:
        # A plugin's settings are known only once its part is chosen, and are checked with the recipe.
        flags = [word.partition("=")[0] for word in unknown if word.startswith("--")]
        for setting in {flag.removeprefix("--").replace("-", "_") for flag in flags}:
            parser.option(setting, nargs="?", const="true")
    arguments = vars(parser.parse_intermixed_args(words))
    controls = _take(arguments, Controls)
    with redirect_stdout(sys.stderr):
        for plugin in arguments.pop("plugin", []):
            load_plugin(plugin)
    _join_listed(parser, function, positionals, arguments)
    for group_name, group in _groups(function).items():
        arguments[group_name] = _take(arguments, group)
    return arguments, controls
