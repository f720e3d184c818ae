"""Whether a result describes the film at hand: the very file, another copy of it, or another film."""

from typing import Literal

import numpy as np

from scenessl.core.errors import MismatchError
from scenessl.core.spans import touching
from scenessl.core.timeline import Source, Timeline

Unit = Literal["frames", "seconds"]

_SLACK: dict[Unit, float] = {"frames": 2, "seconds": 0.1}
"""How far a cut may move from one copy to another."""
_LENGTH_SLACK = 0.01
_SHARED_CUTS = 2 / 3
"""Of the cuts of the list that has fewer, this share must be in the other too."""


def is_same_file(ours: Source, theirs: Source) -> bool:
    if ours.content and theirs.content:
        return ours.content == theirs.content
    return bool(ours.signature) and ours.signature == theirs.signature


def shared_unit(origin: object, described: Timeline, film: Timeline) -> Unit:
    """The unit in which two timelines with frames show the same film. If there is none, `origin` is refused.

    Another copy has the same length and its cuts in the same places: in frames, or else in seconds.
    """
    assert described.frames is not None and film.frames is not None
    if is_same_file(described.source, film.source):
        return "frames"
    both_videos = described.source.is_video and film.source.is_video
    for unit, slack in _SLACK.items():
        ours, theirs = getattr(described, unit), getattr(film, unit)
        if ours is None or theirs is None or not _as_long(ours, theirs, slack):
            continue
        if not both_videos or _share_cuts(ours[1:, 0], theirs[1:, 0], slack):
            return unit
    if _as_long(described.frames, film.frames, _SLACK["frames"]):
        raise MismatchError(f"{origin}: describes another film, whose cuts are in other places")
    lengths = f"it has {described.frames[-1, 1]} frames, but the film has {film.frames[-1, 1]}"
    raise MismatchError(f"{origin}: describes another film: {lengths}")


def _as_long(ours: np.ndarray, theirs: np.ndarray, slack: float) -> bool:
    return abs(ours[-1, 1] - theirs[-1, 1]) <= _LENGTH_SLACK * ours[-1, 1] + slack


def _share_cuts(ours: np.ndarray, theirs: np.ndarray, slack: float) -> bool:
    fewer, more = sorted((ours, theirs), key=len)
    if not len(fewer):
        return not len(more)
    shared, _ = touching(fewer[:, None] + [-slack, slack], more[:, None] + [0, 0])
    return len(np.unique(shared)) >= _SHARED_CUTS * len(fewer)
