"""Noticing what a person has edited in a result file, and keeping what they added to it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict
from typing import Any, TypedDict

import numpy as np
import xxhash

from scenessl.core.timeline import Source
from scenessl.runtime.files import digest
from scenessl.runtime.shapes import Number, Whole

Json = dict[str, Any]
_PART_LENGTH = 8
_MARK_LENGTH = 6


class Span(TypedDict, total=False):
    start: Number | None
    end: Number | None
    start_frame: Whole | None
    end_frame: Whole | None


def ranges_of(items: Sequence[Any], start: str, end: str) -> np.ndarray | None:
    """`[item, 2]`, with NaN for what is missing. None if every item lacks them."""
    ranges = np.array([(item.get(start), item.get(end)) for item in items], np.float64).reshape(len(items), 2)
    return None if items and np.isnan(ranges).all() else ranges


def part(*values: object) -> str:
    """A short hash of arrays and JSON values. A checksum has one for each kind of thing that can be edited."""
    hashed = [
        xxhash.xxh3_64_hexdigest(value.astype("<f8").tobytes()) if isinstance(value, np.ndarray) else value
        for value in values
    ]
    return digest(hashed)[:_PART_LENGTH]


def mark(numbers: object) -> str:
    """A tiny hash of one segment's times or frames. It shows which were edited, even if others come and go."""
    return xxhash.xxh32_hexdigest(np.asarray(numbers, "<f8").tobytes())[:_MARK_LENGTH]


def marks_in(joined: str) -> set[str]:
    return {joined[start : start + _MARK_LENGTH] for start in range(0, len(joined), _MARK_LENGTH)}


def facts_of(source: Source) -> Json:
    """What is said of a video, apart from where it is."""
    facts = asdict(source) | {"offset": float(source.offset), "path": None, "relative_path": None}
    return {name: value for name, value in facts.items() if value}


def edited_parts(written: str, now: Mapping[str, str]) -> set[str]:
    """The names of the parts that differ. Release 0.2.0 wrote only the first of them."""
    return {name for (name, current), held in zip(now.items(), written.split("-")) if current != held}


def _anchor(place: int, item: Json) -> str:
    """What an added field stays with, when shots or scenes around it come and go."""
    return str(place if item.get("start_frame") is None else (item["start_frame"], item.get("label")))


def find_extras(
    value: Json, known: Collection[str], known_in_lists: Mapping[str, set[str]], as_understood: Callable[[], Json]
) -> Json:
    """The fields that scenessl does not know: at the top, in the source, and in the items of each of its lists.

    `as_understood` gives the same lists with every edit applied, since an item may have been moved as well.
    """
    extras = {name: field for name, field in value.items() if name not in known and name not in known_in_lists}
    in_source = {key: field for key, field in value.get("source", {}).items() if key not in Source.__annotations__}
    if in_source:
        extras["source"] = in_source
    for name, known_fields in known_in_lists.items():
        for place, item in enumerate(value.get(name) or []):
            if not item.keys() <= known_fields:
                added = {key: field for key, field in item.items() if key not in known_fields}
                extras.setdefault(name, {})[_anchor(place, as_understood()[name][place])] = added
    return extras


def with_extras(value: Json, extras: Json) -> Json:
    for name, added in extras.items():
        if name not in value:
            value[name] = added
        elif name == "source":
            value[name] |= added
        elif isinstance(value[name], list):
            for place, item in enumerate(value[name]):
                item.update(added.get(_anchor(place, item), {}))
    return value
