"""Writes docs/reference.md from the docstrings of the public names. A test checks that it is up to date.

python -m tools.write_reference
"""

import inspect
import re
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import docstring_parser

import scenessl
from scenessl.cli.main import COMMANDS

REFERENCE = Path(__file__).parents[1] / "docs" / "reference.md"
INTRODUCTION = """# Python reference

These are all the public names; everything else in the package may change. [Using scenessl from Python](python.md) shows
how they fit together. `tools/write_reference.py` makes this page from the docstrings.

A shape such as `[shot, dim]` names an array's axes. A `unit` is a shot, or a fixed window of time, and a `cut` lies
after each shot but the last. Ranges count from 0 and leave out their end. [Terms](terms.md) explains other words."""

_COMMANDS, _ERRORS = "Commands", "Errors"
_SECTIONS = {
    _COMMANDS: [],
    "Outcomes and open indexes": ["commands"],
    "Data, and its files": ["core", "store", "datasets"],
    "Scenes and encoders": ["scenes", "encoder"],
    "Actions and their locators": ["actions"],
    "The training loop": ["training"],
    "Pretraining": ["pretraining"],
    "Scores": ["metrics"],
    "Plugins and hardware": ["runtime"],
    _ERRORS: [],
}
"""Each section's title, and the packages whose public names it takes."""
_UNINFORMATIVE_TYPE = re.compile("None|Callable|Iterator|~")
"""What procedures, decorators, context managers and generic functions return."""


def _public_names() -> dict[str, Any]:
    """Each public class and function, under its shortest name within `scenessl`."""
    names = {name: getattr(scenessl, name) for name in scenessl.__all__}
    modules = {name: target for name, target in names.items() if inspect.ismodule(target)}
    for prefix, module in modules.items():
        for name in module.__all__:
            if name not in names:
                names[f"{prefix}.{name}"] = getattr(module, name)
    return {name: target for name, target in names.items() if callable(target)}


def _is_error(target: Any) -> bool:
    return inspect.isclass(target) and issubclass(target, Exception)


def _section_of(name: str, target: Any) -> str:
    if name in [function for function, _ in COMMANDS.values()]:
        return _COMMANDS
    if _is_error(target):
        return _ERRORS
    package = target.__module__.split(".")[1]
    (title,) = [title for title, packages in _SECTIONS.items() if package in packages]
    return title


def _default(value: Any) -> str:
    """`...` stands for one that is an object with no short form."""
    return "..." if repr(value).startswith("<") else repr(value)


def _call(name: str, target: Any, is_method: bool = False) -> str:
    """With defaults, and the type that is returned. The parameters' types are in the source, for an editor to show."""
    signature = inspect.signature(target)
    words = []
    parameters = list(signature.parameters.values())
    for parameter in parameters[1:] if is_method else parameters:
        if parameter.kind == parameter.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        default = "" if parameter.default is parameter.empty else f"={_default(parameter.default)}"
        words.append(stars + parameter.name + default)
    call = f"{name}({', '.join(words)})"
    returned = re.sub(r"(\w+\.)+(?=\w)|'", "", inspect.formatannotation(signature.return_annotation))
    if inspect.isclass(target) or _UNINFORMATIVE_TYPE.match(returned):
        return call
    return f"{call} -> {returned}"


def _parsed(target: Any) -> docstring_parser.Docstring:
    return docstring_parser.parse(target.__doc__ or "", docstring_parser.DocstringStyle.GOOGLE)


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def _notes(target: Any) -> dict[str, str]:
    """What is said of each parameter: under Args, or below a dataclass's fields."""
    notes = _parsed(target).params
    if is_dataclass(target) and not notes:
        notes = docstring_parser.parse_from_object(target).params
    return {note.arg_name: _one_line(note.description) for note in notes}


def _inner_settings(config: Any, public: list[Any]) -> Iterator[str]:
    """Those of a config's sections, such as `encoder.size`, unless the section's class has an entry of its own."""
    for section in fields(config):
        if is_dataclass(section.default_factory) and section.default_factory not in public:
            defaults = section.default_factory()
            for name, note in _notes(type(defaults)).items():
                yield f"- `{section.name}.{name}={_default(getattr(defaults, name))}`: {note}"


def _members(kind: type) -> Iterator[str]:
    """The public methods and properties that have docstrings."""
    for name, member in vars(kind).items():
        is_property = isinstance(member, property)
        function = member.fget if is_property else getattr(member, "__func__", member)
        if inspect.isfunction(function) and function.__doc__ and not name.startswith("_"):
            usage = name if is_property else _call(name, function, is_method=not isinstance(member, staticmethod))
            yield f"- `.{usage}`: {_one_line(_parsed(function).description)}"


def _has_our_signature(target: Any) -> bool:
    """A constructor that is inherited from Python or PyTorch tells a reader nothing."""
    if not inspect.isclass(target):
        return True
    return getattr(target.__init__, "__module__", "").startswith("scenessl")


def _entry(name: str, target: Any, public: list[Any]) -> Iterator[str]:
    yield f"### {name}"
    is_class = inspect.isclass(target)
    if _has_our_signature(target):
        yield f"`scenessl.{_call(name, target)}`"
    yield (_parsed(target).description or "").strip()
    if is_class and target.__base__ in public:
        yield f"It is a subclass of `{target.__base__.__name__}`."
    notes = [f"- `{parameter}`: {note}" for parameter, note in _notes(target).items()]
    if name.endswith("Config"):
        notes += _inner_settings(target, public)
    yield "\n".join(notes)
    if is_class:
        yield "\n".join(_members(target))


def _contents() -> str:
    anchors = {title: re.sub(r"[^\w ]", "", title.lower()).replace(" ", "-") for title in _SECTIONS}
    return "\n".join(f"- [{title}](#{anchor})" for title, anchor in anchors.items())


def reference() -> str:
    names = _public_names()
    paragraphs = [INTRODUCTION, _contents()]
    for title in _SECTIONS:
        paragraphs.append(f"## {title}")
        for name in sorted(names, key=str.lower):
            if _section_of(name, names[name]) == title:
                paragraphs += _entry(name, names[name], list(names.values()))
    return "\n\n".join(filter(None, paragraphs)) + "\n"


if __name__ == "__main__":
    REFERENCE.write_text(reference(), encoding="utf-8")
