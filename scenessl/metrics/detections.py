"""Mean average precision of detected actions, under ActivityNet's protocol or THUMOS14's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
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


@dataclass(frozen=True, eq=False)
class VideoDetections:
    """What was found in one video, and what is true."""

    found: Spans
    truth: Spans
    ambiguous: np.ndarray


def _blocks(ranges: np.ndarray, others: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Their overlaps, a few rows at a time."""
    for start in range(0, len(ranges), _BLOCK_ROWS):
        yield start, overlaps(ranges[start : start + _BLOCK_ROWS], others)


def _greedy(ranges: np.ndarray, others: np.ndarray, thresholds: Sequence[float], thumos: bool) -> list[dict[int, int]]:
    """Each range in turn takes the free one of `others` that it overlaps most. For each threshold, who took which."""
    takers: list[dict[int, int]] = [{} for _ in thresholds]
    for start, iou in _blocks(ranges, others):
        # NumPy's default sort decides between truths that tie, as it does in ActivityNet's own evaluator.
        choices = np.argsort(-iou, kind="stable") if thumos else np.argsort(iou)[:, ::-1]
        for taker, threshold in zip(takers, thresholds):
            counts = (iou > threshold if thumos else iou >= threshold).sum(axis=1)
            for row in np.flatnonzero(counts).tolist():
                free = [column for column in choices[row, : counts[row]].tolist() if column not in taker]
                if free:
                    taker[free[0]] = start + row
    return takers


def _verdicts(
    found: np.ndarray, truth: np.ndarray, ambiguous: np.ndarray, thresholds: Sequence[float], protocol: str
) -> np.ndarray:
    """`[threshold, detection]`, for detections by falling score."""
    verdicts = np.full((len(thresholds), len(found)), _FALSE)
    if protocol == "thumos":
        touches_ambiguous = np.concatenate([iou.any(axis=1) for _, iou in _blocks(found, ambiguous)])
        verdicts[:, touches_ambiguous] = _IGNORED
        hits = [list(taker) for taker in _greedy(truth, found, thresholds, thumos=True)]
    else:
        hits = [list(taker.values()) for taker in _greedy(found, truth, thresholds, thumos=False)]
    for level, places in enumerate(hits):
        verdicts[level, places] = _HIT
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
            class_verdicts[label].append(_verdicts(found, truth, video.ambiguous, thresholds, protocol))
    precisions = {label: np.zeros(len(thresholds)) for label in sorted(true_counts)}
    for label in precisions.keys() & class_scores.keys():
        summed = _summed_precision(np.hstack(class_scores[label]), np.hstack(class_verdicts[label]), protocol)
        precisions[label] = summed / true_counts[label]
    return precisions


def detection_metrics(videos: Iterable[VideoDetections], thresholds: Sequence[float], protocol: str) -> dict[str, Any]:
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
