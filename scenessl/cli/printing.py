"""What a command returns, as a table or as JSON."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, is_dataclass
from typing import Any

from scenessl.commands.outcomes import Outcome, Trained
from scenessl.core.hits import Hit
from scenessl.runtime.machine import launch


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    text = "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
    # A file's name must not move the cursor or break the table.
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in text)


def _table(rows: Iterable[Sequence[Any]]) -> None:
    """Never wrapped or cut, so that paths can be copied and lines searched."""
    from rich.cells import cell_len

    cells = [[_text(value) for value in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells)]
    for row in cells:
        print("  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths)).rstrip())


def _flat(figures: dict[str, Any]) -> dict[tuple[str, str], Any]:
    nested = {name: value if isinstance(value, dict) else {"": value} for name, value in figures.items()}
    return {(name, inner): own for name, values in nested.items() for inner, own in values.items()}


def _figures(figures: dict[str, Any]) -> None:
    figures = dict(figures)
    protocol, baseline = dict(figures.pop("protocol", {})), _flat(figures.pop("equal_split", {}))
    rows = [
        (" ".join(key).strip(), value, *[baseline.get(key, "")] * bool(baseline), protocol.pop(key[0], ""))
        for key, value in _flat(figures).items()
    ]
    _table([*[("", "", "equal split", "")] * bool(baseline), *rows])


def show(value: Any, as_json: bool) -> None:
    if isinstance(value, Trained):
        value = {"run": value.run} | value.summary
    if as_json:
        print(json.dumps(value, default=lambda item: asdict(item) if is_dataclass(item) else str(item)))  # type: ignore[arg-type]
    elif isinstance(value, dict):
        _figures(value)
    elif not value:
        print("nothing was found", file=sys.stderr)
    elif isinstance(value[0], Hit):
        columns = ("query", "video", "shot", "scene", "start_timecode", "end_timecode", "score")
        _table([columns, *([getattr(hit, column) for column in columns] for hit in value)])
    else:
        _outcomes(value)


def _outcomes(outcomes: list[Outcome]) -> None:
    _table((outcome.status, outcome.output or outcome.name, outcome.message) for outcome in outcomes)
    if len(outcomes) > 1:
        rank, world = launch()
        counts = Counter(outcome.status for outcome in outcomes)
        print(f"process {rank + 1} of {world}: " * (world > 1) + ", ".join(f"{counts[own]} {own}" for own in counts))
