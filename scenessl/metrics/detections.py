"""Mean average precision of detected actions, under ActivityNet's protocol or THUMOS14's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from scenessl.core.spans import Spans, overlaps

PROTOCOLS = {
    "activitynet": "ActivityNet: detections take truths by falling score, at tIoU >= t; area under the envelope",
    "thumos": "THUMOS14: truths take detections by overlap, at tIoU > t; ambiguous spans are ignored",
}


@dataclass(frozen=True, eq=False)
class Case:
    """One video."""

    found: Spans
    truth: Spans
    ambiguous: np.ndarray


def _blocks(ranges: np.ndarray, others: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Their overlaps, a few rows at a time."""
    return ((start, overlaps(ranges[start : start + 256], others)) for start in range(0, len(ranges), 256))


def _greedy(ranges: np.ndarray, others: np.ndarray, thresholds: Sequence[float], thumos: bool) -> list[dict[int, int]]:
    """Each range in turn takes the free one of `others` that it overlaps most. For each threshold, who took which."""
    taken: list[dict[int, int]] = [{} for _ in thresholds]
    for start, iou in _blocks(ranges, others):
        # NumPy's default sort decides between truths that tie, as it does in ActivityNet's own evaluator.
        choices = np.argsort(-iou, kind="stable") if thumos else np.argsort(iou)[:, ::-1]
        for own, threshold in zip(taken, thresholds):
            counts = (iou > threshold if thumos else iou >= threshold).sum(axis=1)
            for row in np.flatnonzero(counts).tolist():
                if free := [column for column in choices[row, : counts[row]].tolist() if column not in own]:
                    own[free[0]] = start + row
    return taken


def _verdicts(
    found: np.ndarray, truth: np.ndarray, ambiguous: np.ndarray, thresholds: Sequence[float], protocol: str
) -> np.ndarray:
    """`[threshold, detection]`, for detections by falling score: 1 for a hit, 0 for a false one, -1 if ignored."""
    verdicts = np.zeros((len(thresholds), len(found)), int)
    if protocol == "thumos":
        verdicts[:, np.concatenate([iou.any(axis=1) for _, iou in _blocks(found, ambiguous)])] = -1
        hits = [list(own) for own in _greedy(truth, found, thresholds, True)]
    else:
        hits = [list(own.values()) for own in _greedy(found, truth, thresholds, False)]
    for own, places in zip(verdicts, hits):
        own[places] = 1
    return verdicts


def _by_class(spans: Spans) -> dict[str, list[int]]:
    places = defaultdict(list)
    for place, label in enumerate(spans.labels):
        places[label].append(place)
    return places


def average_precisions(cases: Iterable[Case], thresholds: Sequence[float], protocol: str) -> dict[str, np.ndarray]:
    """For each class that the truth has, its AP at each threshold, pooled over videos."""
    true: dict[str, int] = defaultdict(int)
    judged = defaultdict(lambda: [(np.empty(0), np.empty((len(thresholds), 0)))])  # type: ignore[var-annotated]
    for case in cases:
        assert case.found.seconds is not None and case.truth.seconds is not None
        truths = _by_class(case.truth)
        scores = np.ones(len(case.found)) if case.found.scores is None else case.found.scores
        for label, places in truths.items():
            true[label] += len(places)
        for label, places in _by_class(case.found).items():
            ranked = np.array(places)[np.argsort(-scores[places], kind="stable")]
            found, truth = case.found.seconds[ranked], case.truth.seconds[truths[label]]
            judged[label].append((scores[ranked], _verdicts(found, truth, case.ambiguous, thresholds, protocol)))
    precisions = {}
    for label in sorted(true):
        scores, verdicts = (np.hstack(parts) for parts in zip(*judged[label]))
        verdicts = verdicts[:, np.argsort(-scores, kind="stable")]
        precision = (verdicts == 1).cumsum(axis=1) / (verdicts >= 0).cumsum(axis=1).clip(1)
        if protocol == "activitynet":
            precision = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
        precisions[label] = (precision * (verdicts == 1)).sum(axis=1) / true[label]
    return precisions
