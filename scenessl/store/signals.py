"""A video's signals as named arrays, which is how shards and feature files both keep them."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import TypedDict

import numpy as np

from scenessl.core.errors import expect
from scenessl.core.signals import Series, Signals, Subtitle
from scenessl.runtime.shapes import Number, parse_json

_ABOUT, _SERIES = "signals/about", "signals/series"


class _About(TypedDict):
    rates: dict[str, Number]
    subtitles: list[Subtitle]


def in_group(group: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {f"{group}/{name}": array for name, array in arrays.items()}


def from_group(group: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    prefix = f"{group}/"
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def json_array(value: object) -> np.ndarray:
    """JSON as bytes, which take a quarter of the room of NumPy's text."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def signal_arrays(signals: Signals) -> dict[str, np.ndarray]:
    about = {
        "rates": {name: series.rate for name, series in signals.series.items()},
        "subtitles": [asdict(subtitle) for subtitle in signals.subtitles],
    }
    values = {name: np.ascontiguousarray(series.values) for name, series in signals.series.items()}
    return {_ABOUT: json_array(about)} | in_group(_SERIES, values)


def signals_from(arrays: Mapping[str, np.ndarray]) -> Signals:
    if _ABOUT not in arrays:
        return Signals()
    about: _About = parse_json(arrays[_ABOUT].tobytes(), _About)
    values = from_group(_SERIES, arrays)
    expect(set(values) == set(about["rates"]), "its series are not those that it lists")
    return Signals({name: Series(rate, values[name]) for name, rate in about["rates"].items()}, about["subtitles"])
