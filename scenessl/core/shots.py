"""A list of shots that comes from a person or another tool."""

from dataclasses import dataclass

import numpy as np

from scenessl.core.errors import MismatchError
from scenessl.core.timeline import Source

OPEN_END = 2**40
"""The end frame of the last shot of a list of cuts, which runs to the end of the video."""


@dataclass(frozen=True, eq=False)
class ShotList:
    frames: np.ndarray
    """`[shot, 2]`, half-open and in order. There may be gaps."""
    transitions: np.ndarray
    """`[shot - 1, 2]`: the first and last frame at which each later shot may be said to start."""
    signature: str | None = None
    """Of the video that the list was made from, where it says."""
    seconds: np.ndarray | None = None
    """For a list of times, the time of each cut as a player shows it. Until `placed`, its frames are one open shot."""

    @classmethod
    def from_frames(cls, frames: np.ndarray) -> "ShotList":
        return cls(frames, np.column_stack([frames[:-1, 1], frames[1:, 0]]))

    @classmethod
    def from_cuts(cls, cuts: np.ndarray) -> "ShotList":
        """From the frames at which shots start."""
        edges = np.concatenate([[0], np.unique(cuts[cuts > 0]), [OPEN_END]]).astype(np.int64)
        return cls.from_frames(np.column_stack([edges[:-1], edges[1:]]))

    @classmethod
    def from_seconds(cls, cuts: np.ndarray) -> "ShotList":
        return cls(np.array([[0, OPEN_END]]), np.zeros((0, 2), np.int64), seconds=cuts[cuts > 0])

    def placed(self, source: Source, origin: object) -> "ShotList":
        """In frames, at the video's nominal rate. This is for when the time of each frame is not at hand."""
        if self.seconds is None:
            return self
        if source.rate is None:
            raise MismatchError(f"{origin}: gives shots in seconds, but the video's frame rate is not known")
        return self.from_cuts(source.frame_at(self.seconds))
