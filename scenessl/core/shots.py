"""A list of shots that comes from a person or another tool."""

from dataclasses import dataclass

import numpy as np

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

    @classmethod
    def from_frames(cls, frames: np.ndarray) -> "ShotList":
        return cls(frames, np.column_stack([frames[:-1, 1], frames[1:, 0]]))
