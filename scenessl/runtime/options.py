"""Hashing a command's options whole, so that none can be forgotten."""

from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from scenessl.runtime.files import digest


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value) if field.compare}
    if isinstance(value, list | tuple):
        return [_plain(member) for member in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)  # Python's 5 and the command line's 5.0 are one option
    return str(value) if isinstance(value, Path) else value


def options_key(*options: Any) -> str:
    """A short hash of dataclasses and plain values. It leaves out only the fields that are not compared."""
    return digest(_plain(options))
