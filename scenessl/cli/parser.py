"""A command's options, read from its function's signature and docstring so that each is declared once."""

import argparse
import inspect
from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, NoReturn, Union, get_args, get_origin

import docstring_parser

from scenessl.core.errors import InputError
from scenessl.runtime.registry import load_plugin


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str) -> None:
        super().__init__(prog, description=description, argument_default=argparse.SUPPRESS, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")

    def option(self, name: str, **options: Any) -> None:
        self.add_argument(*dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"]), dest=name, **options)


def summary(function: Callable) -> str:
    return (function.__doc__ or "").partition("\n")[0]


def _notes(*documented: Any) -> dict[str, str]:
    parsed = (docstring_parser.parse(target.__doc__ or "") for target in documented)
    return {note.arg_name: (note.description or "").replace("%", "%%") for own in parsed for note in own.params}


def _members(annotation: Any) -> list[Any]:
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    return [member for member in members if member is not NoneType]


def _reading(annotation: Any) -> dict[str, Any]:
    """How to read a value of this type. Names and paths are kept as typed, though they may look like numbers."""
    members = _members(annotation)
    if lists := [member for member in members if get_origin(member) is Sequence]:
        return _reading(get_args(lists[0])[0]) | {"nargs": "+", "action": "extend"}
    if get_origin(members[0]) is Literal:
        return {"choices": get_args(members[0])}
    if members[0] is bool:
        return {"action": "store_true"}
    return {"type": members[0]} if members[0] in (int, float) else {}


def _add_settings(parser: Parser, defaults: Any, prefix: str = "") -> None:
    """A trainer's settings. They are passed on as text, and checked with the recipe that they override."""
    notes = _notes(*type(defaults).__mro__[-2::-1])
    for field in fields(defaults):
        value = getattr(defaults, field.name)
        if is_dataclass(value):
            _add_settings(parser, value, f"{prefix}{field.name}.")
        elif "registry" not in field.metadata:
            shown = "" if value is None else f" Default: {str(value).lower()}."
            values: dict[str, Any] = (
                {"choices": _reading(field.type).get("choices")}
                if get_origin(field.type) is Literal
                else {"metavar": "VALUE"}
            )
            switch: dict[str, Any] = {"nargs": "?", "const": "true"} if isinstance(value, bool) else {}
            parser.option(prefix + field.name, help=notes[field.name] + shown, **values, **switch)


def _groups(target: Callable) -> dict[str, Any]:
    """The parameters that are dataclasses, whose fields are options of their own."""
    kinds = {name: _members(own.annotation) for name, own in inspect.signature(target).parameters.items()}
    return {name: members[0] for name, members in kinds.items() if len(members) == 1 and is_dataclass(members[0])}


def _add_parameters(parser: Parser, target: Callable, positionals: int = 0) -> None:
    notes = _notes(target)
    for place, (name, parameter) in enumerate(inspect.signature(target).parameters.items()):
        if group := _groups(target).get(name):
            _add_parameters(parser, group)
        elif parameter.kind == parameter.VAR_KEYWORD:
            _add_settings(parser, _members(target.__annotations__["config"])[0]())
        else:
            required = parameter.default is parameter.empty
            default = " ".join(parameter.default) if isinstance(parameter.default, tuple) else parameter.default
            shown = "" if required or not default else f" Default: {default}."
            options: dict[str, Any] = _reading(parameter.annotation) | {"help": notes[name] + shown}
            if place < positionals:
                options |= {} if required else {"nargs": "*"}
                parser.add_argument(name, **options)
            else:
                parser.option(name, required=required, **options)


def parse(name: str, function: Callable, positionals: int, words: Sequence[str]) -> tuple[dict[str, Any], bool]:
    """The function's arguments, and whether `--json` was given."""
    parser = Parser(f"scenessl {name}", summary(function))
    _add_parameters(parser, function, positionals)
    parser.option("json", action="store_true", help="Print the outcome as one JSON value.")
    parser.option("plugin", action="append", help="A Python file or module that registers parts of your own.")
    known, others = parser.parse_known_args(words)
    arguments = vars(known)
    plugins = arguments.pop("plugin", [])
    for plugin in plugins:
        load_plugin(plugin)
    if others:
        # A plugin's settings are known only once its part is chosen, and are checked with the recipe.
        for word in others if plugins and "settings" in inspect.signature(function).parameters else []:
            if word.startswith("--"):
                parser.option(word[2:].partition("=")[0].replace("-", "_"), nargs="?", const="true")
        arguments = vars(parser.parse_args(words))
        arguments.pop("plugin", None)
    for group, kind in _groups(function).items():
        given = [field.name for field in fields(kind) if field.name in arguments]
        arguments[group] = kind(**{key: arguments.pop(key) for key in given})
    return arguments, arguments.pop("json", False)
