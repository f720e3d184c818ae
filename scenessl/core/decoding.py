"""The options that decide how a video is read and where its shots are."""

import math
from dataclasses import dataclass, field

from scenessl.core.errors import TINY, expect, within
from scenessl.core.timeline import MAX_TIME, clock_seconds


@dataclass(frozen=True)
class Decoding:
    """How videos are read.

    Args:
        shots: Shots to use in place of detection: a file, a folder of files named for the videos, or a data set.
        max_shot: Split shots that are longer than this many seconds, so that long takes can be segmented.
        jobs: Videos to decode at once. By default one for each core, up to 8.
        timeout: Give up on a video once its decoder has made no progress for this many seconds.
        sensitivity: From 0 to 1. A higher one finds more shots, and more false ones.
        frame_rate: The frames a second of a folder of numbered frames; 25 if not given.
        start: Work on the stretch from this time, such as 83.5 or 1:23.5. Times and frames stay the whole video's.
        end: Work on the stretch up to this time.
    """

    shots: str | None = None
    max_shot: float | None = None
    # A field that is not compared has no effect on what is found.
    jobs: int | None = field(default=None, compare=False)
    timeout: float = field(default=120, compare=False)
    sensitivity: float = 0.5
    frame_rate: float | None = None
    start: str | float | None = None
    end: str | float | None = None

    def __post_init__(self) -> None:
        within(self, "", TINY, math.inf, "max_shot", "jobs", "timeout", "frame_rate")
        within(self, "", 0, 1, "sensitivity")
        start, end = self.stretch
        expect(end is None or (start or 0) < end, f"end is {self.end}, but must come after the start")

    @property
    def stretch(self) -> tuple[float | None, float | None]:
        """The start and the end in seconds."""
        return _seconds("start", self.start), _seconds("end", self.end)


def _seconds(name: str, time: str | float | None) -> float | None:
    if time is None:
        return None
    seconds = clock_seconds(time) if isinstance(time, str) else time
    expect(seconds is not None and 0 <= seconds < MAX_TIME, f"{name} is {time}, but must be a time such as 1:23.5")
    return seconds
