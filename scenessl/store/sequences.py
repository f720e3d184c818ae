"""Features of actions, as each data set's tools write them, turned to `[row, dim]` and placed in time."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from scenessl.core.errors import InputError, SceneSSLError, reading, require
from scenessl.core.features import Features, Space
from scenessl.core.rows import Rows
from scenessl.core.timeline import Timeline
from scenessl.runtime.arrays import LONE, array_shapes, read_arrays
from scenessl.runtime.files import signature
from scenessl.store.features import read_features

_I3D_WIDTHS = (1024, 2048)
_BACKTAL = ("feat_spa", "feat_tem")


def oriented(rows: Rows, paths: Sequence[Path]) -> Rows:
    """With the layout settled, if `.npy` matrices of different lengths have just one side in common."""
    shapes = set()
    for path in (path for path in paths[:: len(paths) // 64 + 1] if path.suffix.lower() == ".npy"):
        with suppress(SceneSSLError), reading(path, "features"):  # it is reported when its turn comes
            shapes.add(array_shapes(path)[LONE])
    varies = [len(set(sides)) > 1 for sides in zip(*shapes)]
    if rows.layout == "auto" and varies in ([True, False], [False, True]):
        return replace(rows, layout="time-first" if varies[0] else "time-last")
    return rows


def _time_first(path: Path, shape: tuple[int, ...], rows: Rows, dim: int | None, count: int | None) -> bool:
    if shape.count(dim or 0) == 1:
        return shape[1] == dim
    if rows.layout != "auto":
        return rows.layout == "time-first"
    near = [count is not None and abs(side - count) <= 10 for side in shape]
    if near[0] != near[1]:
        return near[0]
    likely_width = shape[1] <= 32 or shape[1] % (8 if shape[1] < 128 else 64) == 0
    require(
        shape[0] not in _I3D_WIDTHS or not likely_width,
        f"{path}: either side of {shape} could be time; give --layout time-first or time-last",
    )
    return shape[0] not in _I3D_WIDTHS


def _read(path: Path, rows: Rows, dim: int | None, count: int | None) -> tuple[Features, dict[str, float]]:
    """The features, and whichever of `fps`, `duration` and the number of `frames` the file gives beside them."""
    suffix = path.suffix.lower()
    names = array_shapes(path) if suffix == ".npz" else {}
    keys = {"fps": "fps", "duration": "duration", "frame_num": "frames", "frame_cnt": "frames"}
    facts = {keys[key]: float(own.item()) for key, own in (read_arrays(path, keys) if names else {}).items()}
    if _BACKTAL[0] in names:
        arrays = read_arrays(path, _BACKTAL)
        matrix = np.vstack([arrays[name] for name in _BACKTAL]).T
    elif "feature" in names:  # the CMCS extractor's: crop, row, dim
        matrix = read_arrays(path, ["feature"])["feature"]
        matrix = matrix.mean(axis=0) if matrix.ndim == 3 else matrix
    else:
        features = read_features(path)
        matrix = features.vectors
        if (
            suffix == ".npz"
            or (suffix != ".npy" and rows.layout == "auto")
            or _time_first(path, matrix.shape, rows, dim, count)
        ):
            return features, facts
        matrix = matrix.T
    return Features(Timeline(len(matrix)), np.ascontiguousarray(matrix, np.float32), Space(matrix.shape[1])), facts


def _placed(
    own: Timeline, rows: Rows, facts: dict[str, float], duration: float | None, usual: float | None
) -> Timeline:
    fps = facts.get("fps") or rows.fps
    if own.frames is not None:
        fps = fps or (own.frames[-1, 1] / length if (length := len(own) * (rows.stride or 0) or duration) else None)
        return Timeline.from_frames(own.frames, fps) if fps else own
    edges = np.arange(len(own) + 1)
    length = facts.get("duration") or (facts["frames"] / fps if fps and "frames" in facts else None)
    stride = length / len(own) if length else rows.stride
    if not stride and fps:
        return Timeline.from_frames(np.column_stack([edges[:-1], edges[1:]]), fps)
    stride = stride or (duration / len(own) if duration else usual)
    if not stride:
        return Timeline.from_frames(np.column_stack([edges[:-1], edges[1:]]))
    # A row stands for the stride around the middle of its window.
    times = edges * stride + max(((rows.window or 0) - stride) / 2, 0) * (edges > 0)
    counted = fps and stride * fps >= 1
    edges = np.floor(times * fps + 0.5 + 1e-6).astype(int) if fps and counted else edges
    timeline = Timeline.from_frames(np.column_stack([edges[:-1], edges[1:]]), fps if counted else 1 / stride)
    return replace(timeline, seconds=np.column_stack([times[:-1], times[1:]]).round(6))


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
    parts = []
    for path in paths:
        with reading(path, "features"):
            parts.append(_read(path, rows, dim, count))
    features, facts = parts[0]
    if len(parts) > 1:
        lengths = [len(own.vectors) for own, _ in parts]
        if max(lengths) - min(lengths) > 1:
            raise InputError(f"{paths[0]}: has {lengths[0]} rows, but {paths[1]} has {lengths[1]}")
        shortest = parts[int(np.argmin(lengths))][0]
        vectors = np.hstack([own.vectors[: min(lengths)] for own, _ in parts])
        features = Features(shortest.timeline, vectors, Space(vectors.shape[1]))
    if features.space.fingerprint:
        return features
    timeline = features.timeline
    with reading(paths[0], "features"):
        timeline = _placed(timeline, rows, facts, duration, stride) if timeline.seconds is None else timeline
    # The signature lets a result keep its name when its features are moved.
    source = replace(timeline.source, path=str(paths[0].absolute()), signature=signature(paths[0]))
    return replace(features, timeline=replace(timeline, source=source))


def require_times(features: Features, path: Path) -> Features:
    require(features.timeline.seconds is not None, f"{path}: does not say how long a row lasts; give --stride or --fps")
    return features
