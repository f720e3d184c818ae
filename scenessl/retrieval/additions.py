"""A film on its way into an index."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scenessl.core.errors import require
from scenessl.core.features import Features, unit_length
from scenessl.core.timeline import Timeline
from scenessl.retrieval.index import SHOT
from scenessl.retrieval.manifest import IndexedFilm


@dataclass(frozen=True, eq=False)
class Addition:
    film: IndexedFilm
    shots: np.ndarray
    """Of the type `SHOT`."""
    load: Callable[[], Features]
    """Films are read one at a time, so that the library never has to fit in memory."""
    corrected: bool = False
    """Its shots are a person's, and not those of its features."""

    def unit_vectors(self) -> np.ndarray:
        features = self.load()
        vectors = unit_length(features.vectors)
        if self.corrected and features.timeline.frames is not None:
            vectors = unit_length(carried_over(vectors, features.timeline.frames, self.shots["frames"]))
        require(len(vectors) == self.film.count, f"{self.film.name}: its features changed while being indexed")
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
