"""Features of actions, as each data set's tools write them, turned to `[row, dim]` and placed in time."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from scenessl.core.errors import InputError, expect, reading, require
from scenessl.core.features import Features, Space
from scenessl.core.rows import Rows
from scenessl.core.timeline import MAX_TIME, Source, Timeline, nominal_rate
from scenessl.runtime.arrays import LONE, array_shapes, numeric, read_arrays, scalar
from scenessl.runtime.files import signature
from scenessl.store.features import read_features

_I3D_WIDTHS = (1024, 2048)
_BACKTAL_STREAMS = ("feat_spa", "feat_tem")
_FILES_SAMPLED = 64
_LABEL_SLACK = 10
"""Data sets' features and labels differ in length by up to this many frames."""
_ROUND_HALF_UP = 1e-6
"""In frames."""


@dataclass(frozen=True)
class _Stated:
    """What a file says of its video, beside the features."""

    fps: float | None = None
    duration: float | None = None
    frames: float | None = None


def oriented(rows: Rows, paths: Sequence[Path]) -> Rows:
    """With the layout settled, if `.npy` matrices of different lengths have just one side in common."""
    if rows.layout != "auto":
        return rows
    shapes = []
    for path in paths[:: len(paths) // _FILES_SAMPLED + 1]:
        if path.suffix.lower() == ".npy":
            with suppress(InputError):  # it is reported when its turn comes
                shapes.append(array_shapes(path)[LONE])
    varies = [len(set(sides)) > 1 for sides in zip(*shapes)]
    if varies == [True, False]:
        return replace(rows, layout="time-first")
    if varies == [False, True]:
        return replace(rows, layout="time-last")
    return rows


def _could_be_a_width(side: int) -> bool:
    """Networks' widths are small, or round."""
    return side <= 32 or side % (8 if side < 128 else 64) == 0


def _is_time_first(path: Path, shape: tuple[int, ...], rows: Rows, dim: int | None, count: int | None) -> bool:
    if path.suffix.lower() == ".npz" or (path.suffix.lower() != ".npy" and rows.layout == "auto"):
        return True
    if dim and shape.count(dim) == 1:
        return shape[1] == dim
    if rows.layout != "auto":
        return rows.layout == "time-first"
    if count is not None:
        first_fits, last_fits = (abs(side - count) <= _LABEL_SLACK for side in shape)
        if first_fits != last_fits:
            return first_fits
    if shape[0] not in _I3D_WIDTHS:
        return True
    if _could_be_a_width(shape[1]):
        raise InputError(f"{path}: either side of {shape} could be time; give --layout time-first or time-last")
    return False


def _stated(path: Path) -> _Stated:
    if path.suffix.lower() != ".npz":
        return _Stated()
    arrays = read_arrays(path, ("fps", "duration", "frame_num", "frame_cnt"))
    values = {name: scalar(name, array) for name, array in arrays.items()}
    for name, value in values.items():
        expect(value == 0 or 1e-3 < value < MAX_TIME, f"'{name}' cannot be {value:g}")
    return _Stated(values.get("fps"), values.get("duration"), values.get("frame_num") or values.get("frame_cnt"))


def _untimed(matrix: np.ndarray) -> Features:
    return Features(Timeline(len(matrix)), np.ascontiguousarray(matrix, np.float32), Space(matrix.shape[1]))


def _backtal(path: Path) -> Features:
    """Two streams of `[dim, row]`."""
    arrays = read_arrays(path, _BACKTAL_STREAMS)
    expect(len(arrays) == 2, f"expected both {' and '.join(_BACKTAL_STREAMS)}")
    spatial, temporal = (numeric(name, arrays[name], 2) for name in _BACKTAL_STREAMS)
    expect(spatial.shape[1] == temporal.shape[1], "its two streams differ in length")
    return _untimed(np.vstack([spatial, temporal]).T)


def _cmcs(path: Path) -> Features:
    """`[crop, row, dim]`, or `[row, dim]`."""
    matrix = numeric("feature", read_arrays(path, ["feature"])["feature"], 2, 3)
    return _untimed(matrix.mean(axis=0) if matrix.ndim == 3 else matrix)


def _read(path: Path, rows: Rows, dim: int | None, count: int | None) -> Features:
    names = array_shapes(path) if path.suffix.lower() == ".npz" else {}
    with reading(path, "features"), np.errstate(over="ignore", invalid="ignore"):  # Features refuses what results
        if _BACKTAL_STREAMS[0] in names:
            return _backtal(path)
        if "feature" in names:
            return _cmcs(path)
    features = read_features(path)
    if _is_time_first(path, features.vectors.shape, rows, dim, count):
        return features
    return _untimed(features.vectors.T)


def _joined(paths: Sequence[Path], streams: list[Features]) -> Features:
    """Optical flow has one row fewer than the frames that it is taken from."""
    lengths = [len(stream.vectors) for stream in streams]
    if max(lengths) - min(lengths) > 1:
        raise InputError(f"{paths[0]}: has {lengths[0]} rows, but {paths[1]} has {lengths[1]}")
    timeline = min((stream.timeline for stream in streams), key=len)
    vectors = np.hstack([stream.vectors[: len(timeline)] for stream in streams])
    return Features(timeline, vectors, Space(vectors.shape[1]))


def _ranges(edges: np.ndarray) -> np.ndarray:
    return np.column_stack([edges[:-1], edges[1:]])


def _at_a_rate(frames: np.ndarray, fps: float | None, stride: float | None, duration: float | None) -> Timeline:
    """For rows whose frames the file gives."""
    seconds = len(frames) * stride if stride else duration
    if not fps and seconds:
        fps = frames[-1, 1] / seconds
    return Timeline.from_frames(frames, fps or None)


def _at_a_stride(count: int, stride: float, window: float | None, fps: float | None) -> Timeline:
    """A row stands for the stride around the middle of its window."""
    edges = np.arange(count + 1)
    times = edges * float(stride)
    times[1:] += max((window or 0) - stride, 0) / 2
    if fps and stride * fps >= 1:
        frames = Source(fps=str(nominal_rate(fps))).frame_at(times + _ROUND_HALF_UP / fps)
        timeline = Timeline.from_frames(_ranges(frames), fps)
    else:  # each row counts as a frame
        timeline = Timeline.from_frames(_ranges(edges), 1 / stride)
    return replace(timeline, seconds=_ranges(times).round(6))


def _placed(timeline: Timeline, rows: Rows, stated: _Stated, duration: float | None, stride: float | None) -> Timeline:
    fps = stated.fps or rows.fps
    if timeline.frames is not None:
        return _at_a_rate(timeline.frames, fps, rows.stride, duration)
    count = len(timeline)
    one_frame_each = _ranges(np.arange(count + 1))
    if stated.duration:
        stride = stated.duration / count
    elif stated.frames and fps:
        stride = Source(fps=str(nominal_rate(fps))).seconds_at(stated.frames) / count
    elif rows.stride:
        stride = rows.stride
    elif fps:
        return Timeline.from_frames(one_frame_each, fps)
    elif duration:
        stride = duration / count
    return _at_a_stride(count, stride, rows.window, fps) if stride else Timeline.from_frames(one_frame_each)


def read_sequence(
    paths: Sequence[Path],
    rows: Rows,
    dim: int | None = None,
    count: int | None = None,
    duration: float | None = None,
    stride: float | None = None,
) -> Features:
    """One video's features, joined if its streams (RGB and flow) are in several files.

    What the file itself says comes first, and then `rows`. The other arguments are what is known from elsewhere: the
    width of a row, the number of labels, the video's length, and the stride that a model was trained at.
    """
    streams = [_read(path, rows, dim, count) for path in paths]
    features = streams[0] if len(streams) == 1 else _joined(paths, streams)
    if features.space.fingerprint:
        return features
    timeline = features.timeline
    if timeline.seconds is None:
        with reading(paths[0], "features"):
            timeline = _placed(timeline, rows, _stated(paths[0]), duration, stride)
    # The signature lets a result keep its name when its features are moved.
    source = replace(timeline.source, path=str(paths[0].absolute()), signature=signature(paths[0]))
    return replace(features, timeline=replace(timeline, source=source))


def require_times(features: Features, path: Path) -> Features:
    require(features.timeline.seconds is not None, f"{path}: does not say how long a row lasts; give --stride or --fps")
    return features
