"""A film on its way into an index."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scenessl.core.errors import require
from scenessl.core.features import unit_length
from scenessl.core.signals import Subtitle
from scenessl.core.timeline import Timeline
from scenessl.retrieval.index import SHOT
from scenessl.retrieval.manifest import IndexedFilm
from scenessl.runtime.arrays import read_arrays
from scenessl.store.features import read_features


@dataclass(frozen=True, eq=False)
class Addition:
    film: IndexedFilm
    shots: np.ndarray
    """Of the type `SHOT`."""
    path: Path
    """Its features, which are read again whenever they are needed, so that the library never has to fit in memory."""
    shape: tuple[int, ...]
    """Of its features."""
    uncorrected: np.ndarray | None = None
    """The frames of its features' shots, if a person has since corrected them."""

    def subtitles(self) -> Sequence[Subtitle]:
        return read_features(self.path).signals.subtitles

    def unit_vectors(self) -> np.ndarray:
        """The file has been checked whole, so this reads no more of it than it must."""
        if self.path.suffix.lower() in (".npz", ".npy"):
            vectors = read_arrays(self.path, ["features"]).get("features", np.zeros(0))
        else:
            vectors = read_features(self.path).vectors
        changed = f"{self.path}: has changed while being indexed"
        require(vectors.shape == self.shape and vectors.dtype.kind in "fiub", changed)
        vectors = unit_length(vectors)
        require(np.isfinite(vectors).all(), changed)
        if self.uncorrected is not None:
            vectors = unit_length(carried_over(vectors, self.uncorrected, self.shots["frames"]))
        return vectors


def carried_over(vectors: np.ndarray, frames: np.ndarray, other_frames: np.ndarray) -> np.ndarray:
    """For each of other shots, the vectors of the shots that it overlaps, weighted by that; or else the nearest's."""
    carried = np.empty((len(other_frames), vectors.shape[1]), np.float32)
    for shot, (start, end) in enumerate(other_frames.tolist()):
        first = min(int(frames[:, 1].searchsorted(start, "right")), len(frames) - 1)
        near = slice(first, max(int(frames[:, 0].searchsorted(end)), first + 1))
        overlap = np.minimum(frames[near, 1], end) - np.maximum(frames[near, 0], start)
        carried[shot] = overlap.clip(1) @ vectors[near]
    return carried


def shot_table(timeline: Timeline, scenes: np.ndarray | None) -> np.ndarray:
    shots = np.zeros(len(timeline), SHOT)
    shots["seconds"] = np.nan if timeline.seconds is None else timeline.seconds
    shots["frames"] = -1 if timeline.frames is None else timeline.frames
    shots["scene"] = -1 if scenes is None else scenes
    return shots
