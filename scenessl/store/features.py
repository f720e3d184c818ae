"""Feature files: our `NAME.npz`, and the `.npz`, `.npy` and text matrices of other tools."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from scenessl.core.errors import MismatchError, check_format, reading, require
from scenessl.core.features import Features, Space
from scenessl.core.rows import Windowing
from scenessl.core.timeline import Source, Timeline
from scenessl.runtime.arrays import array_shapes, read_arrays
from scenessl.runtime.files import PathLike, atomic, existing
from scenessl.runtime.tables import read_matrix

FORMAT = 1


@dataclass(frozen=True)
class Origin:
    """What one of our feature files was made from."""

    space: Space
    source: Source
    settings: str
    shard: str | None
    """Where the keyframes are, if they came from a store."""
    windowing: Windowing | None = None


def write_features(path: Path, features: Features, settings: str, shard: str | None = None) -> None:
    timeline = features.timeline
    origin = {"format": FORMAT} | asdict(Origin(features.space, timeline.source, settings, shard, features.windowing))
    rate = timeline.source.rate
    arrays = {
        "features": features.vectors,
        "frames": timeline.frames,
        "seconds": timeline.seconds,
        "fps": rate and float(rate),
        "origin": json.dumps(origin),
    }
    with atomic(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **{key: value for key, value in arrays.items() if value is not None})  # type: ignore[arg-type]


def read_origin(path: Path) -> Origin | None:
    """None for a file from another tool. Reads no vectors."""
    with reading(path, "features"):
        if not (arrays := read_arrays(path, ["origin"])):
            return None
        origin = json.loads(str(arrays["origin"]))
        check_format(path, origin["format"], FORMAT)
        windowing = Windowing(**origin["windowing"]) if origin.get("windowing") else None
        space, source = Space(**origin["space"]), Source(**origin["source"])
        return Origin(space, source, origin["settings"], origin["shard"], windowing)


def read_features(path: PathLike) -> Features:
    """Reads a `[unit, dim]` matrix with whatever timing comes with it. Pickled arrays are refused."""
    path = existing(path)
    origin = None
    with reading(path, "features"):
        if path.suffix.lower() in (".npz", ".npy"):
            origin = read_origin(path)
            arrays = read_arrays(path, ("features", "frames", "seconds", "fps"))
            require("features" in arrays, f"{path}: has no array named 'features', only {list(array_shapes(path))}")
        else:
            arrays = {"features": read_matrix(path)}
        vectors = arrays["features"]
        require(
            vectors.ndim == 2 and vectors.dtype.kind in "fiub",
            f"{path}: expected a [shot, dim] matrix of numbers, not {vectors.dtype} of shape {vectors.shape}",
        )
        timeline = Timeline(len(vectors))
        if "frames" in arrays:
            timeline = Timeline.from_frames(arrays["frames"], float(arrays["fps"].item()) if "fps" in arrays else None)
        if origin:
            timeline = replace(timeline, seconds=arrays.get("seconds"), source=origin.source)
        else:
            timeline = replace(timeline, source=replace(timeline.source, path=str(path.absolute())))
        vectors = vectors if vectors.dtype == np.float16 else vectors.astype(np.float32, copy=False)
        if origin:
            return Features(timeline, vectors, origin.space, origin.windowing)
        return Features(timeline, vectors, Space(vectors.shape[1]))


def read_alike(paths: Iterable[Path]) -> Iterator[Features]:
    """Reads files one at a time, and refuses any that comes from another encoder than the first."""
    first = None
    for path in paths:
        features = read_features(path)
        first = first or (features.space, path)
        first[0].check(features.space, first[1], path)
        yield features


def read_sets(paths: Sequence[Path]) -> list[Features]:
    """One film's features from several sets, all on the timeline of the first that has frames."""
    sets = list(map(read_features, paths))
    timeline = next((own.timeline for own in sets if own.timeline.frames is not None), sets[0].timeline)
    for path, own in zip(paths, (features.timeline for features in sets)):
        if len(own) != len(timeline) or (own.frames is not None and (own.frames != timeline.frames).any()):
            raise MismatchError(f"{path}: has other shots than the same film in the other feature sets")
    return [replace(features, timeline=timeline) for features in sets]
