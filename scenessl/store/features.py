"""Feature files: our `NAME.npz`, and the `.npz`, `.npy` and text matrices of other tools."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from scenessl.core.errors import MismatchError, check_format, expect, reading, require
from scenessl.core.features import Features, OneSpace, Space
from scenessl.core.rows import Windowing
from scenessl.core.timeline import Source, Timeline, Transition
from scenessl.runtime.arrays import array_shapes, read_arrays
from scenessl.runtime.files import PathLike, atomic, existing
from scenessl.runtime.routes import encoder_now, route_to_encoder
from scenessl.runtime.shapes import parse_json, shaped
from scenessl.runtime.tables import read_matrix
from scenessl.store.signals import from_group, in_group, json_array, signal_arrays, signals_from

FORMAT = 1
_ARRAYS = ("features", "frames", "seconds", "fps", "transitions", "cards", "quick")


@dataclass(frozen=True)
class Origin:
    """What one of our feature files was made from."""

    space: Space
    source: Source
    settings: str
    shard: str | None
    """Where the keyframes are, if they came from a store."""
    windowing: Windowing | None = None
    quick: Space | None = None
    """The encoder of the further vectors that are kept for finding scenes."""
    encoder_route: str | None = None
    """From the file's folder to the encoder's RUN."""


def write_features(path: Path, features: Features, settings: str, shard: str | None = None) -> None:
    timeline = features.timeline
    quick_space = features.quick.space if features.quick else None
    route = route_to_encoder(features.space.encoder, path.parent)
    origin = Origin(features.space, timeline.source, settings, shard, features.windowing, quick_space, route)
    arrays: dict[str, Any] = {"features": features.vectors, "origin": json.dumps({"format": FORMAT} | asdict(origin))}
    if timeline.frames is not None:
        arrays["frames"] = timeline.frames
    if timeline.seconds is not None:
        arrays["seconds"] = timeline.seconds
    if timeline.source.rate:
        arrays["fps"] = float(timeline.source.rate)
    if timeline.transitions is not None:
        arrays["transitions"] = json_array(timeline.to_json()["transitions"])
    if features.cards is not None:
        arrays["cards"] = features.cards
    if features.quick:
        arrays["quick"] = features.quick.vectors
    arrays |= in_group("streams", features.streams) | in_group("cues", features.cues) | signal_arrays(features.signals)
    with atomic(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)


def read_origin(path: Path) -> Origin | None:
    """None for a file from another tool. Reads no vectors."""
    with reading(path, "features"):
        arrays = read_arrays(path, ["origin"])
        if not arrays:
            return None
        fields = parse_json(str(arrays["origin"]), dict[str, Any])
        check_format(path, fields.get("format"), FORMAT)
        origin: Origin = shaped(fields, Origin)
    encoder = encoder_now(origin.space.encoder, origin.encoder_route, path.parent)
    return replace(origin, space=replace(origin.space, encoder=encoder))


def _is_ours(name: str) -> bool:
    """Whether an array means something to us. Other tools keep much else in their files."""
    return name in _ARRAYS or name.startswith(("streams/", "cues/", "signals/"))


def _timeline(arrays: dict[str, np.ndarray], origin: Origin | None, path: Path) -> Timeline:
    for name in {"frames", "seconds", "fps"} & set(arrays):
        expect(arrays[name].dtype.kind in "fiu", f"'{name}' must hold numbers")
    timeline = Timeline(len(arrays["features"]))
    if "frames" in arrays:
        expect(arrays["frames"].ndim == 2, "'frames' must be a [shot, 2] matrix")
        fps = None
        if "fps" in arrays:
            expect(arrays["fps"].size == 1, "'fps' must be one number")
            fps = float(arrays["fps"].item())
        timeline = Timeline.from_frames(arrays["frames"], fps)
    if origin is None:
        return replace(timeline, source=replace(timeline.source, path=str(path.absolute())))
    transitions = None
    if "transitions" in arrays:
        transitions = parse_json(arrays["transitions"].tobytes(), list[Transition | None])
    return replace(timeline, seconds=arrays.get("seconds"), source=origin.source, transitions=transitions)


def read_features(path: PathLike) -> Features:
    """Reads a `[unit, dim]` matrix with whatever timing and streams come with it. Pickled arrays are refused."""
    path = existing(path)
    with reading(path, "features"):
        if path.suffix.lower() in (".npz", ".npy"):
            names = list(array_shapes(path))
            require("features" in names, f"{path}: has no array named 'features', only {names}")
            origin = read_origin(path)
            arrays = read_arrays(path, [name for name in names if _is_ours(name)])
        else:
            origin, arrays = None, {"features": read_matrix(path)}
        vectors = arrays["features"]
        require(
            vectors.ndim == 2 and vectors.dtype.kind in "fiub",
            f"{path}: expected a [shot, dim] matrix of numbers, not {vectors.dtype} of shape {vectors.shape}",
        )
        with np.errstate(over="ignore"):  # Features refuses the infinity
            vectors = vectors if vectors.dtype == np.float16 else vectors.astype(np.float32, copy=False)
        timeline = _timeline(arrays, origin, path)
        streams, cues = from_group("streams", arrays), from_group("cues", arrays)
        if origin is None:
            return Features(timeline, vectors, Space(vectors.shape[1]), streams=streams, cues=cues)
        quick = None
        if origin.quick:
            expect("quick" in arrays and arrays["quick"].dtype.kind == "f", "it lacks the quick encoder's vectors")
            quick = Features(timeline, arrays["quick"], origin.quick)
        signals, cards = signals_from(arrays), arrays.get("cards")
        return Features(timeline, vectors, origin.space, origin.windowing, streams, cues, signals, cards, quick)


def read_alike(paths: Iterable[Path]) -> Iterator[Features]:
    """Reads files one at a time, and refuses any that comes from another encoder than the first."""
    same = OneSpace()
    for path in paths:
        features = read_features(path)
        same.check(features.space, path)
        yield features


def read_sets(paths: Sequence[Path]) -> list[Features]:
    """One film's features from several sets, all on the timeline of the first that has frames."""
    sets = [read_features(path) for path in paths]
    timelines = [features.timeline for features in sets]
    shared = next((timeline for timeline in timelines if timeline.frames is not None), timelines[0])
    for path, timeline in zip(paths, timelines):
        if len(timeline) != len(shared) or (timeline.frames is not None and (timeline.frames != shared.frames).any()):
            raise MismatchError(f"{path}: has other shots than the same film in the other feature sets")
    return [replace(features, timeline=shared) for features in sets]
