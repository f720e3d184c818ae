import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from scenessl.core.errors import TINY, require, within

Format = Literal["json", "html", "csv", "chapters", "vtt", "otio", "edl", "clips"]


def checked(formats: Sequence[Format]) -> Sequence[Format]:
    known = get_args(Format)
    require(set(formats) <= set(known), f"formats must be a list of {', '.join(known)}, not {formats!r}")
    return formats


@dataclass(frozen=True)
class Decoding:
    """How videos are read.

    Args:
        shots: Shots to use in place of detection: a file, a folder of files named for the videos, or a data set.
        max_shot: Split shots that are longer than this many seconds, so that long takes can be segmented.
        jobs: Videos to decode at once. By default one for each core, up to 8.
        timeout: Give up on a video once its decoder has made no progress for this many seconds.
    """

    shots: str | None = None
    max_shot: float | None = None
    jobs: int | None = None
    timeout: float = 120

    def __post_init__(self) -> None:
        within(self, "", TINY, math.inf, "max_shot", "jobs", "timeout")
