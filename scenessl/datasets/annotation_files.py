"""Telling which form a file of scene labels has."""

from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from scenessl.core.errors import InputError, reading, require
from scenessl.datasets.annotations import (
    Annotation,
    CutLabels,
    FirstShots,
    FrameRanges,
    MovieNetScenes,
    ResultScenes,
    StartFrames,
    StartTimes,
)
from scenessl.datasets.shot_lists import RANGE_NAMES, frame_ranges
from scenessl.datasets.times import TIME_NAMES, clock_times, refuse_other_units, times_in_column
from scenessl.runtime.shapes import Whole, load_json, shaped
from scenessl.runtime.tables import Table, read_table
from scenessl.store.results import read_result

SUFFIXES = (".txt", ".csv", ".tsv", ".json")
"""What folders are searched for."""
_NAMES = RANGE_NAMES | {
    "time": TIME_NAMES,
    "frame": ("start frame", "first frame", "frame"),
    "shot": ("shot", "shot id"),
    "label": ("label", "boundary", "boundary label"),
    "title": ("title", "scene title", "name", "scene name", "chapter", "scene", "description", "label"),
}


class _MovieNetScene(TypedDict):
    shot: tuple[Whole, Whole]
    frame: tuple[Whole, Whole]


class _MovieNetFilm(TypedDict):
    scene: NotRequired[list[_MovieNetScene] | None]


def read_annotation(path: Path) -> Annotation | None:
    """None for one of MovieNet's annotation files that has no scenes, as most have not."""
    if path.suffix.lower() != ".json":
        table = read_table(path, _NAMES)
        return _by_header(table) or _by_content(table)
    value = load_json(path, "scene labels")
    if isinstance(value, dict) and "imdb_id" in value:
        with reading(path, "MovieNet's annotations"):
            scenes = shaped(value, _MovieNetFilm).get("scene")
        if not scenes:
            return None
        shots = np.array([scene["shot"] for scene in scenes])
        return MovieNetScenes(path, shots, np.array([scene["frame"] for scene in scenes]))
    result = read_result(path)
    if result.scenes is None:
        raise InputError(f"{path}: has shots but no scenes")
    return ResultScenes(path, result, result.scenes)


def _by_header(table: Table) -> Annotation | None:
    columns = table.columns
    title = columns.get("title")
    if title is not None and all(cell.isdecimal() for cell in table.cells(title)):
        title = None  # it only numbers the scenes
    if "time" in columns:
        return StartTimes(table, times_in_column(table, columns["time"], title))
    if "start" in columns:
        # Two columns of whole numbers under "start" and "end" are OVSD's frames; any other "start" is a time.
        whole_pairs = all(len(cells) == 2 and "".join(cells).isdecimal() for cells in table.rows)
        if "end" in columns and whole_pairs:
            return FrameRanges(table.path, frame_ranges(table))
        if any(table.cells(columns["start"])):  # our own CSV leaves it empty where times are not known
            return StartTimes(table, times_in_column(table, columns["start"], title))
    if "first shot" in columns:
        return FirstShots(table.path, table.whole_numbers(columns["first shot"]))
    if "shot" in columns and len(table.header) == 1:
        return FirstShots(table.path, table.whole_numbers(columns["shot"]))
    if "frame" in columns:
        starts = table.whole_numbers(columns["frame"])
        table.refuse(np.diff(starts, prepend=-1) <= 0, "the scenes' starts must rise")
        titles = [time.title for time in times_in_column(table, columns["frame"], title)]
        return StartFrames(table.path, starts, titles)
    if "shot" in columns and "label" in columns:
        return _cut_labels(table, columns["shot"], columns["label"])
    return None


def _by_content(table: Table) -> Annotation:
    refuse_other_units(table)
    times = clock_times(table)
    if times:
        return StartTimes(table, times)
    width = len(table.rows[0])
    if width == 1:
        require("shot" not in table.columns, f"{table.path}: expected a label beside each shot")
        table.refuse([len(cells) > 1 for cells in table.rows], "expected one time on each line, as on the first")
        return StartTimes(table, times_in_column(table, 0))
    if len(table.rows) == 1 and width > 2:
        starts = np.array([table.whole_number(0, cell) for cell in table.rows[0]])
        return FirstShots(table.path, starts, closed=True)
    table.refuse(
        [len(cells) > 2 for cells in table.rows],
        "expected a shot and its label, a first and a last frame, or a header with 'start'",
    )
    shot, label = (1, 0) if table.columns.get("label") == 0 else (0, 1)
    if np.median(table.whole_numbers(label)) > 1:
        return FrameRanges(table.path, frame_ranges(table))
    return _cut_labels(table, shot, label)


def _cut_labels(table: Table, shot: int, label: int) -> CutLabels:
    shots, values = table.whole_numbers(shot), table.whole_numbers(label)
    for row, value in enumerate(values.tolist()):
        if value not in (-1, 0, 1):
            raise table.error(row, f"the label {value} is not 0, 1 or -1")
    return CutLabels(table.path, shots, values)
