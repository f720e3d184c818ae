"""From boundary scores to scenes."""

from bisect import bisect

import numpy as np

from scenessl.core.errors import require
from scenessl.core.segments import Segments
from scenessl.core.timeline import Timeline
from scenessl.scenes.cards import NO_CARDS, Cards

_ROUNDING_SECONDS = 1e-6


def _earliest_ends(timeline: Timeline, min_length: float) -> np.ndarray:
    """For a scene that starts with each unit, the earliest unit that the next scene can start with."""
    units = np.arange(len(timeline))
    if timeline.seconds is None:
        require(not min_length, "a minimum length needs times, and there is no frame rate")
        return units + 1
    starts, ends = timeline.seconds.T
    return np.maximum(np.searchsorted(ends, starts + min_length - _ROUNDING_SECONDS), units) + 1


def _room(earliest: list[int], start: int, end: int) -> int:
    """The most scenes that fit between two units."""
    fitted = 0
    while start < end and earliest[start] <= end:
        start = earliest[start]
        fitted += 1
    return fitted


def divide(
    timeline: Timeline,
    scores: np.ndarray,
    threshold: float,
    count: int | None = None,
    min_length: float = 0,
    cards: Cards = NO_CARDS,
) -> Segments:
    """Takes cuts from the highest score down: those above `threshold`, or enough for `count` scenes.

    A cut that would leave a scene shorter than `min_length` seconds is passed over, and so is one that would leave
    too little room for `count`. There are fewer scenes than `count` only if that many cannot fit. Cards
    and single short shots are scenes only if `count` leaves no choice.
    """
    by_length = _earliest_ends(timeline, min_length)
    earliest = np.maximum(by_length, cards.earliest_ends(len(timeline))).tolist()
    if count and _room(earliest, 0, len(timeline)) < count:
        earliest = by_length.tolist()
    is_any_unit_a_scene = _room(earliest, 0, len(timeline)) == len(timeline)

    def room(start: int, end: int) -> int:
        return end - start if is_any_unit_a_scene else _room(earliest, start, end)

    edges = [0, len(timeline)]
    spare_room = max(room(*edges) - count, 0) if count else 0
    for cut in np.argsort(-scores, kind="stable").tolist():
        is_enough = len(edges) > count if count else scores[cut] <= threshold
        if is_enough:
            break
        edge = cut + 1
        place = bisect(edges, edge)
        start, end = edges[place - 1], edges[place]
        if earliest[start] > edge or earliest[edge] > end:
            continue
        lost_room = room(start, end) - room(start, edge) - room(edge, end) if count else 0
        if lost_room <= spare_room:
            spare_room -= lost_room
            edges.insert(place, edge)
    return Segments(timeline, np.array(edges[:-1]), np.array(edges[1:]))
