"""The options that decide how a video is read and where its shots are."""

import math
from dataclasses import dataclass, field

from scenessl.core.errors import TINY, within


@dataclass(frozen=True)
class Decoding:
    """How videos are read.

    Args:
        shots: Shots to use in place of detection: a file, a folder of files named for the videos, or a data set.
        max_shot: Split shots that are longer than this many seconds, so that long takes can be segmented.
        jobs: Videos to decode at once. By default one for each core, up to 8.
        timeout: Give up on a video once its decoder has made no progress for this many seconds.
        sensitivity: From 0 to 1. A higher one finds more shots, and more false ones.
    """

    shots: str | None = None
    max_shot: float | None = None
    # A field that is not compared has no effect on what is found.
    jobs: int | None = field(default=None, compare=False)
    timeout: float = field(default=120, compare=False)
    sensitivity: float = 0.5

    def __post_init__(self) -> None:
        within(self, "", TINY, math.inf, "max_shot", "jobs", "timeout")
        within(self, "", 0, 1, "sensitivity")
