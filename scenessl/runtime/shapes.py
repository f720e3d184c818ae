"""JSON from outside, checked against a type before any of our code indexes it.

A shape is an annotation: `list[str]`, `dict[str, Number]`, `tuple[Whole, Whole]`, a `TypedDict`, or a dataclass, which
is then built. Keys that the shape does not name are dropped.
"""

import json
from pathlib import Path
from typing import Annotated, Any

import msgspec

from scenessl.core.errors import BadValueError, first_line, reading
from scenessl.runtime.files import within_limit

_LARGEST = 2**53
Whole = Annotated[int, msgspec.Meta(ge=-_LARGEST, le=_LARGEST)]
"""A whole number that NumPy can hold."""
Number = Annotated[float, msgspec.Meta(ge=-_LARGEST, le=_LARGEST)]
"""Neither NaN nor infinite."""


def shaped(value: object, shape: Any, strict: bool = True) -> Any:
    """The value as that shape. Unless `strict`, a number may also be written as text."""
    try:
        return msgspec.convert(value, shape, strict=strict)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise BadValueError(first_line(error).replace(" - at `$.", " at `").replace(" - at `$", " at `")) from error


def parse_json(text: str | bytes, shape: Any = Any) -> Any:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadValueError(first_line(error)) from error
    return shaped(value, shape)


def load_json(path: Path, kind: str, shape: Any = Any) -> Any:
    """A whole file, which an error calls `kind`."""
    with reading(path, kind):
        return parse_json(within_limit(path).read_bytes(), shape)
