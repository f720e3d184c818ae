"""What a command returns, as a table or as JSON."""

import json
import math
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np

from scenessl.commands.outcomes import Outcome, Trained
from scenessl.core.hits import Hit

_HIT_COLUMNS = ["query", "video", "shot", "scene", "start_timecode", "end_timecode", "score"]
_BASELINE_HEADER = ["", "", "equal split", ""]


def show(value: Any, as_json: bool) -> None:
    if isinstance(value, Trained):
        value = {"run": value.run} | value.summary
    if as_json:
        print(json.dumps(_as_json(value)))
    elif isinstance(value, dict) and "runs" in value:
        _print_comparison(value)
    elif isinstance(value, dict):
        _print_figures(value)
    elif value == []:
        print("nothing was found", file=sys.stderr)
    elif value and isinstance(value[0], Outcome):
        _print_outcomes(value)
    elif value:
        _print_rows(value)


def _as_json(value: Any) -> Any:
    """NumPy's numbers stay numbers. One that is not finite becomes null, since JSON has no NaN."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _as_json(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(member) for member in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def _text(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, float):
        return f"{value:.3f}"
    # A file's name must not move the cursor or break the table.
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in str(value))


def _print_table(rows: Iterable[Sequence[Any]]) -> None:
    """Never wrapped or cut, so that paths can be copied and lines searched."""
    from rich.cells import cell_len

    texts = [[_text(value) for value in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*texts)]
    for row in texts:
        padded = [text + " " * (width - cell_len(text)) for text, width in zip(row, widths)]
        print("  ".join(padded).rstrip())


def _print_rows(rows: list[Any]) -> None:
    """Of dataclasses or dictionaries, under the names of their fields."""
    records = [row if isinstance(row, dict) else asdict(row) for row in rows]
    columns = header = list(records[0])
    if isinstance(rows[0], Hit):
        columns = [*_HIT_COLUMNS, "said"] if any(hit.said for hit in rows) else _HIT_COLUMNS
        header = [rows[0].unit if column == "shot" else column for column in columns]
    _print_table([header, *([record[column] for column in columns] for record in records)])


def _flattened(figures: dict[str, Any]) -> dict[tuple[str, str], Any]:
    """Each figure under its name and, if it is one of a group, its own name within that."""
    flat = {}
    for name, value in figures.items():
        group = value if isinstance(value, dict) else {"": value}
        for member, figure in group.items():
            flat[name, member] = figure
    return flat


def _print_figures(figures: dict[str, Any]) -> None:
    figures = dict(figures)
    protocols = dict(figures.pop("protocol", {}))
    baseline = _flattened(figures.pop("equal_split", {}))
    rows = [_BASELINE_HEADER] if baseline else []
    for (name, member), value in _flattened(figures).items():
        row = [f"{name} {member}".strip(), value]
        if baseline:
            row.append(baseline.get((name, member), ""))
        row.append(protocols.pop(name, ""))  # beside the first of a group alone
        rows.append(row)
    _print_table(rows)


def _print_comparison(comparison: dict[str, Any]) -> None:
    """A column for each run."""
    from scenessl.exporting.comparison import cell_text

    runs = comparison["runs"]
    names = next(iter(runs.values()))
    rows = [[name, *(cell_text(column[name]) for column in runs.values())] for name in names]
    _print_table([["", *runs], *rows])
    print(f"page: {_text(comparison['page'])}")


def _print_outcomes(outcomes: list[Outcome]) -> None:
    _print_table((outcome.status, outcome.output or outcome.name, outcome.message) for outcome in outcomes)
    if len(outcomes) > 1:
        counts = Counter(outcome.status for outcome in outcomes)
        print(", ".join(f"{count} {status}" for status, count in counts.items()))
