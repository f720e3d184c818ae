"""From boundary scores to scenes."""

from bisect import bisect

import numpy as np

from scenessl.core.errors import require
from scenessl.core.segments import Segments
from scenessl.core.timeline import Timeline


def divide(
    timeline: Timeline, scores: np.ndarray, threshold: float, count: int | None = None, min_length: float = 0
) -> Segments:
    """Takes cuts from the highest score down: those above `threshold`, or enough for `count` scenes.

    A cut that would leave a scene shorter than `min_length` seconds is passed over, and so is one that would leave
    too little room for `count`. There are fewer scenes than `count` only if that many cannot fit.
    """
    require(timeline.seconds is not None or not min_length, "a minimum length needs times, and there is no frame rate")
    ranges = np.arange(len(timeline))[:, None] + [0, 1] if timeline.seconds is None else timeline.seconds
    # The earliest unit that the next scene can start with, for a scene that starts with each unit.
    earliest = np.searchsorted(ranges[:, 1], ranges[:, 0] + min_length - 1e-6).clip(np.arange(len(timeline))) + 1

    def room(start: int, end: int) -> int:
        """The most scenes that fit between two units."""
        if not min_length:
            return end - start
        fitted = 0
        while start < end and (start := earliest[start]) <= end:
            fitted += 1
        return fitted

    edges = [0, len(timeline)]
    spare = max(room(*edges) - count, 0) if count else len(timeline)
    for cut in np.argsort(-scores, kind="stable").tolist():
        if (len(edges) > count) if count else (scores[cut] <= threshold):
            break
        place = bisect(edges, cut + 1)
        start, end = edges[place - 1 : place + 1]
        if earliest[start] > cut + 1 or earliest[cut + 1] > end:
            continue
        lost = room(start, end) - room(start, cut + 1) - room(cut + 1, end) if count else 0
        if lost <= spare:
            spare -= lost
            edges.insert(place, cut + 1)
    return Segments(timeline, np.array(edges[:-1]), np.array(edges[1:]))
