"""The page that puts runs side by side. Its charts are SVG, laid out here, so it needs no script."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scenessl.exporting.rendering import render

Interval = tuple[float, float | None]
"""A value, and how far its interval reaches each way."""

_MOST_POINTS = 300
_MOST_DOTTED_POINTS = 40
_MOST_TICKS = 5
_COLOURS = ("#7cc4ff", "#ffb454", "#7fd6a4", "#ff8fa3", "#c3a6ff", "#f0e442", "#5ee0e6", "#d9dde6")


@dataclass(frozen=True)
class Picture:
    shot: int
    jpeg: bytes
    shares_scene: bool | None = None
    """With the query, where there are labels."""


@dataclass(frozen=True)
class Query:
    film: str
    picture: Picture
    nearest: dict[str, list[Picture]]
    """By run."""


@dataclass
class Comparison:
    runs: list[str]
    table: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By row, then by run."""
    curves: dict[str, dict[str, list[tuple[float, float]]]] = field(default_factory=dict)
    """By figure, then by run."""
    scores: dict[str, dict[str, dict[str, Interval]]] = field(default_factory=dict)
    """By figure, then by film, then by run."""
    means: dict[str, dict[str, Interval]] = field(default_factory=dict)
    """Over the films: by figure, then by run."""
    queries: list[Query] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_score(self, figure: str, film: str, run: str, score: Interval) -> None:
        self.scores.setdefault(figure, {}).setdefault(film, {})[run] = score


class _Axis:
    """Runs between round numbers that enclose the values."""

    def __init__(self, values: Sequence[float]) -> None:
        low, high = min(values), max(values)
        if math.isclose(low, high, rel_tol=1e-4, abs_tol=1e-12):
            room = abs(low) / 10 or 1
            low, high = low - room, high + room
        least_gap = (high - low) / (_MOST_TICKS - 1)
        power = 10.0 ** math.floor(math.log10(least_gap))
        gap = next(power * multiple for multiple in (1, 2, 5, 10, 20) if power * multiple >= least_gap)
        self._ticks = [gap * count for count in range(math.floor(low / gap), math.ceil(high / gap) + 1)]

    def place(self, value: float) -> float:
        """From 0 to 100."""
        low, high = self._ticks[0], self._ticks[-1]
        return round(100 * (value - low) / (high - low), 2)

    def ticks(self) -> list[tuple[float, str]]:
        return [(self.place(tick), f"{tick:,.6g}") for tick in self._ticks]


def _thinned(points: list[tuple[float, float]]) -> list[list[float]]:
    """A long curve as the means of short stretches of it."""
    stretches = np.array_split(np.array(points, float), min(len(points), _MOST_POINTS))
    return [stretch.mean(axis=0).tolist() for stretch in stretches]


def _curve_chart(curves: Mapping[str, list[tuple[float, float]]]) -> dict[str, Any]:
    thinned = {run: _thinned(points) for run, points in curves.items()}
    steps, values = np.concatenate(list(thinned.values())).T.tolist()
    across, up = _Axis([0, 1, *steps]), _Axis(values)
    lines = {}
    for run, points in thinned.items():
        lines[run] = [(across.place(step), round(100 - up.place(value), 2)) for step, value in points]
    return {"across": across.ticks(), "up": up.ticks(), "lines": lines}


def _ends(interval: Interval) -> tuple[float, float]:
    """The interval of a share, which is any score from 0 to 1, goes no further than a share can."""
    value, margin = interval
    low, high = value - (margin or 0), value + (margin or 0)
    return (max(low, 0), min(high, 1)) if 0 <= value <= 1 else (low, high)


def _score_chart(rows: list[tuple[str, dict[str, Interval]]]) -> dict[str, Any]:
    intervals = [interval for _, by_run in rows for interval in by_run.values()]
    axis = _Axis([end for interval in intervals for end in _ends(interval)])

    def mark(run: str, interval: Interval) -> dict[str, Any]:
        low, high = _ends(interval)
        places = {"at": axis.place(interval[0]), "low": axis.place(low), "high": axis.place(high)}
        return {"run": run, "text": cell_text(score_cell(interval))} | places

    marked = [(film, [mark(run, interval) for run, interval in by_run.items()]) for film, by_run in rows]
    return {"ticks": axis.ticks(), "rows": marked}


def score_cell(interval: Interval) -> dict[str, float | None]:
    value, margin = interval
    return {"value": value, "margin": margin}


def cell_text(value: Any) -> str:
    """A score comes as a dict of its `value` and `margin`."""
    if isinstance(value, dict):
        estimate, margin = value["value"], value["margin"]
        return f"{estimate:.3f}" if margin is None else f"{estimate:.3f} ± {margin:.3f}"
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, bool):
        return str(value).lower()
    return "-" if value is None else str(value)


def comparison_page(comparison: Comparison) -> str:
    from scenessl.exporting.report import thumbnail_url

    score_charts = {}
    for figure, by_film in comparison.scores.items():
        score_charts[figure] = _score_chart([*by_film.items(), ("mean", comparison.means[figure])])
    return render(
        "compare.html",
        comparison=comparison,
        colours={run: _COLOURS[place % len(_COLOURS)] for place, run in enumerate(comparison.runs)},
        curve_charts={figure: _curve_chart(curves) for figure, curves in comparison.curves.items()},
        score_charts=score_charts,
        most_dotted_points=_MOST_DOTTED_POINTS,
        cell_text=cell_text,
        thumbnail_url=thumbnail_url,
    )
