"""Writes docs/reference.md from the docstrings of the public names. A test checks that it is up to date.

python -m tools.write_reference
"""

import inspect
import re
from collections.abc import Iterator
from dataclasses import is_dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import docstring_parser

import scenessl

REFERENCE = Path(__file__).parents[1] / "docs" / "reference.md"
INTRODUCTION = """# Python reference

These are all the public names; everything else in the package may change. [Using scenessl from Python](python.md) shows
how they fit together. `tools/write_reference.py` makes this page from the docstrings.
"""


def _parameter(parameter: inspect.Parameter) -> str:
    """Its name and default. The types are in the source, where an editor shows them."""
    stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
    if parameter.default is parameter.empty:
        return stars + parameter.name
    default = repr(parameter.default)
    return f"{parameter.name}={'...' if default.startswith('<') else default}"


def _call(name: str, target: Any) -> str:
    if inspect.isclass(target) and issubclass(target, Exception):
        return f"{name}({target.__base__.__name__})"
    parameters = [value for key, value in inspect.signature(target).parameters.items() if key != "self"]
    return f"{name}({', '.join(map(_parameter, parameters))})"


def _description(target: Any) -> Iterator[str]:
    parsed = docstring_parser.parse(target.__doc__ or "", docstring_parser.DocstringStyle.GOOGLE)
    yield from filter(None, [parsed.description and parsed.description.strip()])
    notes = parsed.params
    if is_dataclass(target) and not notes:
        notes = docstring_parser.parse_from_object(target).params
    if notes:
        yield "\n".join(f"- `{note.arg_name}`: {' '.join((note.description or '').split())}" for note in notes)


def _methods(kind: type) -> Iterator[str]:
    for name, member in vars(kind).items():
        function = getattr(member, "__func__", member)
        if inspect.isfunction(function) and function.__doc__ and not name.startswith("_"):
            summary = " ".join(inspect.cleandoc(function.__doc__).partition("\n\n")[0].split())
            yield f"- `.{re.sub(r'[(]cls(, )?', '(', _call(name, function))}`: {summary}"


def _section(module: ModuleType, seen: set[int]) -> Iterator[str]:
    yield f"## {module.__name__}"
    members = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    for name, target in members.items():
        if callable(target) and id(target) not in seen:
            seen.add(id(target))
            yield from (f"### {name}", f"`{_call(name, target)}`", *_description(target))
            if inspect.isclass(target) and (methods := "\n".join(_methods(target))):
                yield methods
    for target in members.values():
        if inspect.ismodule(target):
            yield from _section(target, seen)


def reference() -> str:
    return INTRODUCTION + "\n" + "\n\n".join(_section(scenessl, set())) + "\n"


if __name__ == "__main__":
    REFERENCE.write_text(reference())
