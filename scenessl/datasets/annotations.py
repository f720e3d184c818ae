"""One person's scenes for one film, in each form that they are published or typed, as labels of a timeline's cuts."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from scenessl.core.errors import InputError, MismatchError, reading, require
from scenessl.core.labels import UNKNOWN
from scenessl.core.timecode import Timecode
from scenessl.core.timeline import Timeline, clock_seconds
from scenessl.datasets.shot_lists import frame_ranges
from scenessl.runtime.files import read_json
from scenessl.runtime.tables import Table, read_table
from scenessl.store.results import read_result

Annotation = Callable[[Timeline], np.ndarray]

_TIME_COLUMN = re.compile(r"scene start|(start )?(time|timecode|(time )?(in )?(s|secs?|seconds))")


def by_cut(origin: object, shots: np.ndarray, values: np.ndarray, timeline: Timeline) -> np.ndarray:
    """A label for each shot. MovieNet has a film with one row too many and a film with one too few."""
    order = np.argsort(shots, kind="stable")
    if (wrong := shots[order] != np.arange(len(shots))).any():
        shot = wrong.argmax()
        cause = f"shot {shot} is missing" if shots[order][shot] > shot else f"shot {shots[order][shot]} is there twice"
        raise InputError(f"{origin}: shots must be numbered from 0, one row each, but {cause}")
    require(np.isin(values, (-1, 0, 1)).all(), f"{origin}: labels must be 0, 1 or -1")
    if not len(timeline) - 2 <= len(values) <= len(timeline):
        raise MismatchError(f"{origin}: has {len(values)} labels, but the film has {len(timeline)} shots")
    return np.append(values[order], UNKNOWN)[: len(timeline) - 1]


def by_first_shot(origin: object, starts: np.ndarray, timeline: Timeline) -> np.ndarray:
    """The shots that start a scene. BBC closes the list with the number of shots, which is no boundary."""
    require(starts[0] >= 0 and (np.diff(starts) > 0).all(), f"{origin}: the scenes' first shots must rise")
    if starts[-1] > len(timeline):
        raise MismatchError(f"{origin}: goes on to shot {starts[-1]}, but the film has {len(timeline)} shots")
    return np.isin(np.arange(1, len(timeline)), starts).astype(np.int64)


def by_overlap(origin: object, scenes: np.ndarray, shots: np.ndarray | None, unit: str) -> np.ndarray:
    """Gives each shot the scene that it overlaps most, or the nearest where it lies in a gap between scenes."""
    if shots is None:
        raise MismatchError(f"{origin}: gives scenes in {unit}, but the shots' {unit} are not known")
    if scenes[-1, 0] > 1.05 * shots[-1, 1]:
        raise MismatchError(f"{origin}: a scene starts at {scenes[-1, 0]:g}, but the film has {shots[-1, 1]:g} {unit}")
    first = (np.searchsorted(scenes[:, 0], shots[:, 0], "right") - 1).clip(0)
    last = np.searchsorted(scenes[:, 0], shots[:, 1])
    owners = [
        a + (np.minimum(scenes[a : b + 1, 1], end) - np.maximum(scenes[a : b + 1, 0], start)).argmax()
        for a, b, (start, end) in zip(first, last, shots)
    ]
    return (np.diff(owners) != 0).astype(np.int64)


def _in_frames(origin: object, scenes: np.ndarray, timeline: Timeline) -> np.ndarray:
    return by_overlap(origin, scenes, timeline.frames, "frames")


def _frame_ranges(path: Path, scenes: np.ndarray, timeline: Timeline) -> np.ndarray:
    if timeline.frames is not None and scenes[-1, 1] < timeline.frames[-1, 1] / 3:
        raise MismatchError(
            f"{path}: as frames, its scenes end at {scenes[-1, 1]} of the film's {timeline.frames[-1, 1]}; "
            "if they are seconds, head their column 'start time'"
        )
    return _in_frames(path, scenes, timeline)


def _from_starts(origin: object, starts: np.ndarray) -> np.ndarray:
    require((np.diff(starts) > 0).all(), f"{origin}: the scenes' starts must rise")
    edges = np.concatenate([[0], starts[starts > 0], [np.inf]])
    return np.column_stack([edges[:-1], edges[1:]])


def _typed_times(table: Table, column: int, timeline: Timeline) -> np.ndarray:
    """Seconds, `M:SS`, `H:MM:SS`, or a timecode as the film's own track counts it."""
    source, starts = timeline.source, []
    for row, cells in enumerate(table.rows):
        text = cells[column] if column < len(cells) else ""
        if (seconds := clock_seconds(text)) is not None:
            starts.append(seconds)
        elif re.fullmatch(r"(\d\d[:;]){3}\d\d", text) and source.rate:
            if (frames := Timecode.of(source).frames_to(text)) < 0:
                raise table.error(row, f"{text} is before the film's first timecode, {source.timecode}")
            starts.append(source.offset + frames / float(source.rate))
        else:
            raise table.error(row, f"{text!r} is not a time such as 83.5, 1:23.5 or 0:01:23.5")
        if row and starts[-1] <= starts[-2]:
            raise table.error(row, f"{text} does not come after the time before it")
    return by_overlap(table.path, _from_starts(table.path, np.array(starts)), timeline.seconds, "seconds")


def _from_table(table: Table) -> Annotation:
    path, width = table.path, len(table.rows[0])
    clocked = next((place for place, cell in enumerate(table.rows[-1]) if re.fullmatch(r"\d+:\d[\d:;.,]*", cell)), None)
    named = table.find(*(name for name in table.header if _TIME_COLUMN.fullmatch(name)))
    # Two columns of whole numbers under "start" and "end" are OVSD's frames; any other "start" is a time.
    ranges = width == 2 and table.find("end") is not None and all(cell.isdigit() for row in table.rows for cell in row)
    if (column := named if named is not None or ranges else table.find("start", "starts")) is not None:
        return partial(_typed_times, table, column)
    if clocked is not None:
        return partial(_typed_times, table, clocked)
    if (column := table.find("start shot", "first shot", *["shot"] * (width == 1))) is not None:
        return partial(by_first_shot, path, table.column(column))
    if (column := table.find("start frame", "first frame", "frame")) is not None:
        return partial(_in_frames, path, _from_starts(path, table.column(column)))
    if width == 1:
        return partial(_typed_times, table, 0)
    if len(table.rows) == 1 and width > 2:
        starts = np.concatenate([table.column(place) for place in range(width)])
        return partial(_bbc_line, path, starts)
    if width != 2 or any(len(cells) > 2 for cells in table.rows):
        row = next(row for row, cells in enumerate(table.rows) if len(cells) > 2)
        raise table.error(row, "expected a shot and its label, a first and a last frame, or a header with 'start'")
    flipped = table.find("label", "boundary", "boundary label") == 0
    shots, values = table.column(flipped), table.column(not flipped)
    if np.median(values) > 1:
        return partial(_frame_ranges, path, frame_ranges(table))
    if (wrong := ~np.isin(values, (-1, 0, 1))).any():
        raise table.error(int(wrong.argmax()), f"the label {values[wrong.argmax()]} is not 0, 1 or -1")
    return partial(by_cut, path, shots, values)


def _bbc_line(path: Path, starts: np.ndarray, timeline: Timeline) -> np.ndarray:
    if starts[-1] != len(timeline):
        raise MismatchError(f"{path}: ends with {starts[-1]} as the number of shots, but the film has {len(timeline)}")
    return by_first_shot(path, starts, timeline)


COUNT_SHOTS = (by_cut, by_first_shot, _bbc_line)
"""The forms that number shots rather than giving frames or times."""


def _from_result(path: Path) -> Annotation:
    result = read_result(path)
    if (scenes := result.scenes) is None:
        raise InputError(f"{path}: has shots but no scenes")

    def labels(timeline: Timeline) -> np.ndarray:
        ours, theirs = timeline.source.signature, result.timeline.source.signature
        frames = result.timeline.frames
        if frames is None or timeline.frames is None:
            return _bbc_line(path, np.append(scenes.start, len(result.timeline)), timeline)
        # Another copy of the film will do, but not another film of the same name.
        if ours != theirs and abs(frames[-1, 1] - timeline.frames[-1, 1]) > 0.01 * frames[-1, 1] + 2:
            raise MismatchError(f"{path}: describes {frames[-1, 1]} frames, but the film has {timeline.frames[-1, 1]}")
        return _in_frames(path, np.column_stack([frames[scenes.start, 0], frames[scenes.end - 1, 1]]), timeline)

    return labels


def _from_movienet(path: Path, scenes: list[dict[str, Any]]) -> Annotation:
    shots, frames = (np.array([scene[key] for scene in scenes], np.int64) for key in ("shot", "frame"))

    def labels(timeline: Timeline) -> np.ndarray:
        if abs(shots[-1, 1] - len(timeline)) <= 2 or timeline.frames is None:
            return by_first_shot(path, np.unique(shots[:, 0]), timeline)
        return _in_frames(path, frames[np.argsort(frames[:, 0])], timeline)

    return labels


def _from_text(path: Path) -> Annotation:
    return _from_table(read_table(path))


def _from_json(path: Path) -> Annotation | None:
    """None for one of MovieNet's annotation files that has no scenes, as most have not."""
    if "imdb_id" not in (value := read_json(path)):
        return _from_result(path)
    return _from_movienet(path, value["scene"]) if value.get("scene") else None


READERS: dict[str, Callable[[Path], Annotation | None]] = {
    ".txt": _from_text,
    ".csv": _from_text,
    ".tsv": _from_text,
    ".json": _from_json,
}
"""By file extension. Folders are searched for these."""


def read_annotation(path: Path) -> Annotation | None:
    with reading(path, "scene labels"):
        return READERS.get(path.suffix.lower(), _from_text)(path)
