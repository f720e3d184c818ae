"""From curves over time to scored ranges: what all the locating methods do last."""

import heapq
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from scenessl.core.spans import Spans, overlaps, runs
from scenessl.core.timeline import Timeline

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


class _Rivals:
    """Finds the ranges that may overlap one of them, without a look at all the others."""

    def __init__(self, ranges: np.ndarray) -> None:
        self._ranges, self._by_start = ranges, np.argsort(ranges[:, 0])
        reached = np.maximum.accumulate(ranges[self._by_start, 1])
        self._firsts = reached.searchsorted(ranges[:, 0])
        self._ends = ranges[self._by_start, 0].searchsorted(ranges[:, 1])

    def of(self, place: int) -> tuple[np.ndarray, np.ndarray]:
        """Their places, and the IoU of each."""
        near = self._by_start[self._firsts[place] : self._ends[place]]
        return near, overlaps(self._ranges[place : place + 1], self._ranges[near])[0]


def suppress(ranges: np.ndarray, scores: np.ndarray, threshold: float) -> np.ndarray:
    """The places of the ranges that no better one that is kept overlaps by more than `threshold`, best first."""
    best_first = np.argsort(-scores, kind="stable")
    if threshold >= 1:
        return best_first
    rivals, alive, kept = _Rivals(ranges), np.ones(len(ranges), bool), []
    for place in best_first.tolist():
        if alive[place]:
            kept.append(place)
            near, iou = rivals.of(place)
            alive[near[iou > threshold]] = False
    return np.array(kept, int)


def soften(ranges: np.ndarray, scores: np.ndarray, sigma: float, least: float) -> tuple[np.ndarray, np.ndarray]:
    """Soft-NMS (Bodla et al., 2017): the best range is kept and lowers the others by their overlap, and so on.

    Gives the places of those that still score `least` when their turn comes, and those scores.
    """
    rivals, scores = _Rivals(ranges), scores.astype(np.float64)
    queue = sorted((-score, place) for place, score in enumerate(scores.tolist()))
    kept, final_scores = [], []
    while queue:
        negated, place = heapq.heappop(queue)
        score = float(scores[place])
        if score < least:
            continue
        if score < -negated:  # it has been lowered since it was queued
            heapq.heappush(queue, (-score, place))
            continue
        kept.append(place)
        final_scores.append(score)
        near, iou = rivals.of(place)
        scores[near] *= np.exp(-np.square(iou) / sigma)
    return np.array(kept, int), np.array(final_scores)


def with_frames(spans: Spans, timeline: Timeline) -> Spans:
    """Given the frames that are nearest to their times, if the timeline knows its frames."""
    if timeline.frames is None or spans.seconds is None:
        return spans
    frames = np.interp(spans.seconds, edges_of(timeline), np.append(timeline.frames[:, 0], timeline.frames[-1, 1]))
    return replace(spans, frames=np.rint(frames).astype(int))


def detections(found: Sequence[Found], timeline: Timeline, suppression: float = 1) -> Spans:
    """Suppressed within each class, put in order, and given their frames."""
    labels, ranges, scores = [], [np.empty((0, 2))], [np.empty(0)]
    for label, seconds, class_scores in found:
        kept = suppress(seconds, class_scores, suppression)
        labels += [label] * len(kept)
        ranges.append(seconds[kept])
        scores.append(class_scores[kept])
    seconds = np.concatenate(ranges).round(6)
    spans = Spans(labels, seconds, None, np.concatenate(scores))
    return with_frames(spans.take(np.argsort(seconds[:, 0], kind="stable")), timeline)
