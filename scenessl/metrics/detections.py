"""Mean average precision of detected actions, under ActivityNet's protocol or THUMOS14's."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scenessl.core.errors import expect
from scenessl.core.spans import Spans, overlaps

PROTOCOLS = {
    "activitynet": "ActivityNet: detections take truths by falling score, at tIoU >= t; area under the envelope",
    "thumos": "THUMOS14: truths take detections by overlap, at tIoU > t; ambiguous spans are ignored",
}
_BLOCK_ROWS = 256
_HIT, _FALSE, _IGNORED = 1, 0, -1
DEFAULT_THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7)

Choices = list[tuple[int, float]]
"""The places of the ranges that one range could be matched to, each with its overlap, the greatest first."""


@dataclass(frozen=True, eq=False)
class VideoDetections:
    """What was found in one video, and what is true."""

    found: Spans
    truth: Spans
    ambiguous: np.ndarray


def _choices(ranges: np.ndarray, others: np.ndarray, least: float) -> dict[int, Choices]:
    """For each range in turn, those of the others that it overlaps by at least `least`.

    Only ranges that are close in time are compared, so the work does not grow with the square of a video's length.
    """
    if not len(others):
        return {}
    other_order = np.argsort(others[:, 0])
    other_starts = others[other_order, 0]
    in_time = np.argsort(ranges[:, 0])
    choices = defaultdict(list)
    for first in range(0, len(ranges), _BLOCK_ROWS):
        rows = in_time[first : first + _BLOCK_ROWS]
        starts, ends = ranges[rows].T
        # Another that began any earlier would be too long to overlap so much.
        earliest = (starts - (ends - starts) / least).min()
        columns = np.sort(other_order[other_starts.searchsorted(earliest) : other_starts.searchsorted(ends.max())])
        iou = overlaps(ranges[rows], others[columns])
        near_rows, near_columns = np.nonzero(iou >= least)
        near = iou[near_rows, near_columns]
        order = np.argsort(-near, kind="stable")
        pairs = zip(columns[near_columns[order]].tolist(), near[order].tolist())
        for row, pair in zip(rows[near_rows[order]].tolist(), pairs):
            choices[row].append(pair)
    return dict(sorted(choices.items()))


def _as_activitynet_ranks(choices: Choices, detection: np.ndarray, truth: np.ndarray) -> Choices:
    """ActivityNet's evaluator leaves truths that tie to NumPy's unstable sort of them all, and its scores show it."""
    if len({overlap for _, overlap in choices}) == len(choices):
        return choices
    (iou,) = overlaps(detection[None], truth)
    best = np.argsort(iou)[::-1][: len(choices)]
    return list(zip(best.tolist(), iou[best].tolist()))


def _greedy(choices: dict[int, Choices], least: float) -> dict[int, int]:
    """Each in turn takes the first of its choices that is still free. Returns the taker of each that was taken."""
    takers: dict[int, int] = {}
    for taker, its_choices in choices.items():
        for choice, overlap in its_choices:
            if overlap < least:
                break
            if choice not in takers:
                takers[choice] = taker
                break
    return takers


def _overlap_any(ranges: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each range shares some time with any of the others."""
    others = others[others[:, 1] > others[:, 0]]
    starts, ends = others[np.argsort(others[:, 0])].T
    latest_end = np.append(-np.inf, np.maximum.accumulate(ends))[starts.searchsorted(ranges[:, 1])]
    return (latest_end > ranges[:, 0]) & (ranges[:, 1] > ranges[:, 0])


def _activitynet_verdicts(found: np.ndarray, truth: np.ndarray, thresholds: Sequence[float]) -> np.ndarray:
    """`[threshold, detection]`, for detections by falling score, each of which takes a truth."""
    verdicts = np.full((len(thresholds), len(found)), _FALSE)
    choices = _choices(found, truth, min(thresholds))
    choices = {row: _as_activitynet_ranks(its_choices, found[row], truth) for row, its_choices in choices.items()}
    for level, threshold in enumerate(thresholds):
        verdicts[level, list(_greedy(choices, threshold).values())] = _HIT
    return verdicts


def _thumos_verdicts(
    found: np.ndarray, truth: np.ndarray, ambiguous: np.ndarray, thresholds: Sequence[float]
) -> np.ndarray:
    """The same, where each truth takes a detection."""
    verdicts = np.full((len(thresholds), len(found)), _FALSE)
    verdicts[:, _overlap_any(found, ambiguous)] = _IGNORED
    choices = _choices(truth, found, min(thresholds))
    for level, threshold in enumerate(thresholds):
        just_above = math.nextafter(threshold, math.inf)
        verdicts[level, list(_greedy(choices, just_above))] = _HIT
    return verdicts


def _by_class(spans: Spans) -> dict[Any, list[int]]:
    places = defaultdict(list)
    for place, label in enumerate(spans.labels):
        places[label].append(place)
    return places


def _summed_precision(scores: np.ndarray, verdicts: np.ndarray, protocol: str) -> np.ndarray:
    """Over one class's hits, for each threshold."""
    verdicts = verdicts[:, np.argsort(-scores, kind="stable")]
    hits = verdicts == _HIT
    precision = hits.cumsum(axis=1) / (verdicts != _IGNORED).cumsum(axis=1).clip(1)
    if protocol == "activitynet":
        precision = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
    return (precision * hits).sum(axis=1)


def average_precisions(
    videos: Iterable[VideoDetections], thresholds: Sequence[float], protocol: str
) -> dict[Any, np.ndarray]:
    """For each class that the truth has, its AP at each threshold, pooled over videos."""
    true_counts: dict[Any, int] = defaultdict(int)
    class_scores, class_verdicts = defaultdict(list), defaultdict(list)
    for video in videos:
        assert video.found.seconds is not None and video.truth.seconds is not None
        truths = _by_class(video.truth)
        scores = np.ones(len(video.found)) if video.found.scores is None else video.found.scores
        for label, places in truths.items():
            true_counts[label] += len(places)
        for label, places in _by_class(video.found).items():
            ranked = np.array(places)[np.argsort(-scores[places], kind="stable")]
            found, truth = video.found.seconds[ranked], video.truth.seconds[truths[label]]
            class_scores[label].append(scores[ranked])
            if protocol == "thumos":
                class_verdicts[label].append(_thumos_verdicts(found, truth, video.ambiguous, thresholds))
            else:
                class_verdicts[label].append(_activitynet_verdicts(found, truth, thresholds))
    precisions = {label: np.zeros(len(thresholds)) for label in sorted(true_counts)}
    for label in precisions.keys() & class_scores.keys():
        summed = _summed_precision(np.hstack(class_scores[label]), np.hstack(class_verdicts[label]), protocol)
        precisions[label] = summed / true_counts[label]
    return precisions


def detection_metrics(videos: Iterable[VideoDetections], thresholds: Sequence[float], protocol: str) -> dict[str, Any]:
    expect(len(thresholds), "give at least one threshold")
    expect(all(0 < threshold <= 1 for threshold in thresholds), "thresholds must be above 0 and at most 1")
    expect(protocol in PROTOCOLS, f"protocol must be {' or '.join(PROTOCOLS)}")
    precisions = average_precisions(videos, thresholds, protocol)
    expect(precisions, "the truth has no actions")
    means = np.mean(list(precisions.values()), axis=0)
    return {
        "map": float(means.mean()),
        "map_at": {f"{threshold:g}": float(mean) for threshold, mean in zip(thresholds, means)},
        "ap_by_class": {label: float(levels.mean()) for label, levels in precisions.items()},
    }
