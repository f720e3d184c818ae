"""From curves over time to scored ranges: what all the locating methods do last."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from scenessl.core.spans import Spans, overlaps, runs
from scenessl.core.timeline import Timeline

_SOFTENED_AT_ONCE = 512

Found = tuple[str, np.ndarray, np.ndarray]
"""A class, its `[n, 2]` ranges of seconds, and their scores."""


def edges_of(timeline: Timeline) -> np.ndarray:
    """The seconds at which each row starts, and at which the last one ends."""
    assert timeline.seconds is not None
    return np.append(timeline.seconds[:, 0], timeline.seconds[-1, 1])


def resampled(vectors: np.ndarray, edges: np.ndarray, count: int) -> np.ndarray:
    """The mean over each of `count` equal stretches of time."""
    wanted = np.linspace(edges[0], edges[-1], count + 1)
    cuts = np.union1d(edges, wanted)
    places = (wanted.searchsorted(cuts[:-1], "right") - 1, edges.searchsorted(cuts[:-1], "right") - 1)
    shares = (np.diff(cuts) / (wanted[1] - wanted[0])).astype(np.float32)
    return csr_array((shares, places), (count, len(vectors))) @ vectors


def stretches(chosen: np.ndarray) -> np.ndarray:
    """`[n, 2]`: the runs of True."""
    ranges = runs(chosen)
    return ranges[chosen[ranges[:, 0]]]


def contrast(curve: np.ndarray, ranges: np.ndarray, margin: float) -> np.ndarray:
    """The mean inside each range, less the mean of the margins on its two sides."""
    totals, lengths = np.append(0, curve.cumsum(dtype=np.float64)), np.diff(ranges)
    wide = (ranges + np.ceil(margin * lengths).astype(int) * [-1, 1]).clip(0, len(curve))
    inner, whole = np.diff(totals[ranges]), np.diff(totals[wide])
    return (inner / lengths - (whole - inner) / (np.diff(wide) - lengths).clip(1))[:, 0]


def suppress(ranges: np.ndarray, scores: np.ndarray, threshold: float) -> np.ndarray:
    """The places of the ranges that no better one that is kept overlaps by more than `threshold`, best first."""
    if threshold >= 1:
        return np.argsort(-scores, kind="stable")
    by_start = np.argsort(ranges[:, 0])
    starts, reached = ranges[by_start, 0], np.maximum.accumulate(ranges[by_start, 1])
    alive, kept = np.ones(len(ranges), bool), []
    for place in np.argsort(-scores, kind="stable").tolist():
        if alive[place]:
            kept.append(place)
            near = by_start[reached.searchsorted(ranges[place, 0]) : starts.searchsorted(ranges[place, 1])]
            alive[near[overlaps(ranges[place : place + 1], ranges[near])[0] > threshold]] = False
    return np.array(kept, int)


def soften(ranges: np.ndarray, scores: np.ndarray, sigma: float, least: float) -> tuple[np.ndarray, np.ndarray]:
    """Soft-NMS (Bodla et al., 2017): the best range is kept and lowers the others by their overlap, and so on.

    Gives the places of those that still score `least` when their turn comes, and those scores.
    """
    by_start = np.argsort(ranges[:, 0], kind="stable")
    ordered, scores = ranges[by_start], scores[by_start].astype(np.float64)
    # Ranges on either side of a gap cannot meet, so a long video is softened in short parts.
    gaps = 1 + np.flatnonzero(ordered[1:, 0] >= np.maximum.accumulate(ordered[:-1, 1]))
    cuts = gaps[np.diff(gaps // _SOFTENED_AT_ONCE, prepend=0) > 0]
    final = np.zeros(len(scores))
    for start, end in pairwise([0, *cuts, len(scores)]):
        part, waiting = ordered[start:end], scores[start:end]
        while waiting.max(initial=0) >= least:
            best = waiting.argmax()
            final[start + best], waiting[best] = waiting[best], 0
            waiting *= np.exp(-np.square(overlaps(part[best : best + 1], part)[0]) / sigma)
    kept = np.flatnonzero(final)
    return by_start[kept], final[kept]


def detections(found: Sequence[Found], timeline: Timeline, suppression: float = 1) -> Spans:
    """Suppressed within each class, put in order, and given the frames that are nearest to their times."""
    assert timeline.frames is not None
    labels, ranges, scores = [], [np.empty((0, 2))], [np.empty(0)]
    for label, seconds, class_scores in found:
        kept = suppress(seconds, class_scores, suppression)
        labels += [label] * len(kept)
        ranges.append(seconds[kept])
        scores.append(class_scores[kept])
    seconds = np.concatenate(ranges).round(6)
    frames = np.interp(seconds, edges_of(timeline), np.append(timeline.frames[:, 0], timeline.frames[-1, 1]))
    spans = Spans(labels, seconds, np.rint(frames).astype(int), np.concatenate(scores))
    return spans.take(np.argsort(seconds[:, 0], kind="stable"))
