"""Scene boundary metrics, under each of the protocols that papers use."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from scenessl.core.labels import BOUNDARY, UNKNOWN
from scenessl.core.spans import touching
from scenessl.metrics.counts import rates

PROTOCOLS = {
    "ap": "all cuts pooled, as in BaSSL",
    "ap_per_video": "mean over videos that have a boundary, as in SCRL and MASRC",
    "chance": "the AP of random scores: the share of cuts that are boundaries",
    "auc": "area under the ROC curve, pooled",
    "f1": "the scenes as written, exact cut, pooled",
    "f1_per_video": "the same, mean over videos",
    "precision": "the scenes as written, exact cut, pooled",
    "recall": "the scenes as written, exact cut, pooled",
    "recall_per_video": "the same, mean over videos that have a boundary, as in LGSS",
    "f1_at_half": "scores above 0.5, pooled, as in BaSSL",
    "f1_at_half_per_video": "scores above 0.5, mean over videos, as in SCRL",
    "recall_at_3s": "a boundary within 5 shots and under 72 frames, mean over videos, as in LGSS",
    "miou": "in frames, every scene, mean over videos",
    "miou_lgss": "in frames, without the shots after the last boundary, as in LGSS and BaSSL",
    "miou_shots": "in shots, every scene, as in MASRC",
}


@dataclass(frozen=True, eq=False)
class Case:
    """One video's cuts: what was predicted, and what one annotator said."""

    scores: np.ndarray
    predicted: np.ndarray
    labels: np.ndarray
    frames: np.ndarray | None = None

    def known(self, values: np.ndarray) -> np.ndarray:
        return values[self.labels != UNKNOWN]

    @property
    def truth(self) -> np.ndarray:
        return self.known(self.labels) == BOUNDARY


def average_precision(truth: np.ndarray, scores: np.ndarray) -> float | None:
    return float(average_precision_score(truth, scores)) if truth.any() else None


def _mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return float(np.mean(defined)) if defined else None


def mean_average_precision(cases: Sequence[Case]) -> float | None:
    return _mean(average_precision(case.truth, case.known(case.scores)) for case in cases)


def _rates(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    return rates(int((truth & predicted).sum()), int(predicted.sum()), int(truth.sum()))


def mean_f1(cases: Sequence[Case]) -> float:
    return float(np.mean([_rates(case.truth, case.known(case.predicted))["f1"] for case in cases]))


def _recall_at_3s(case: Case, frames: np.ndarray) -> float | None:
    true, found = np.flatnonzero(case.labels == BOUNDARY), np.flatnonzero(case.predicted)
    rows, columns = touching(true[:, None] + [-5, 5], found[:, None] + [0, 0])
    near = np.abs(frames[true[rows], 1] - frames[found[columns], 1]) < 72
    return len(np.unique(rows[near])) / len(true) if len(true) else None


def _mean_iou(case: Case, shots: np.ndarray, tail: bool = True) -> float:
    """Each true scene's best IoU with a predicted one, averaged; the same the other way; and the mean of the two."""

    def scenes(boundaries: np.ndarray) -> np.ndarray:
        last = np.flatnonzero(np.append(boundaries, tail))
        return np.column_stack([shots[np.append(0, last + 1)[:-1], 0], shots[last, 1]])

    true, found = scenes(case.labels == BOUNDARY), scenes(case.predicted)
    if not len(true) or not len(found):
        return 0.0
    rows, columns = touching(true, found)
    edges = np.sort(np.hstack([true[rows], found[columns]]))
    iou = (edges[:, 2] - edges[:, 1]) / (edges[:, 3] - edges[:, 0]).clip(1)
    best = np.zeros(len(true)), np.zeros(len(found))
    for own, places in zip(best, (rows, columns)):
        np.maximum.at(own, places, iou)
    return float(best[0].mean() + best[1].mean()) / 2


def scene_metrics(cases: Sequence[Case]) -> dict[str, float | None]:
    """Every key of `PROTOCOLS`, from 0 to 1, or None where the inputs do not define it."""
    truth = np.concatenate([case.truth for case in cases])
    scores = np.concatenate([case.known(case.scores) for case in cases])
    written = [_rates(case.truth, case.known(case.predicted)) for case in cases]

    def in_frames(metric: Callable[[Case, np.ndarray], float | None], trim: int = 0) -> float | None:
        if any(case.frames is None for case in cases):
            return None
        return _mean(metric(case, case.frames - [0, trim]) for case in cases)  # type: ignore[operator]

    found = _rates(truth, np.concatenate([case.known(case.predicted) for case in cases])) | {
        "ap": average_precision(truth, scores),
        "ap_per_video": mean_average_precision(cases),
        "chance": float(truth.mean()) if len(truth) else None,
        "auc": float(roc_auc_score(truth, scores)) if 0 < truth.sum() < len(truth) else None,
        "f1_per_video": mean_f1(cases),
        "recall_per_video": _mean(own["recall"] for own, case in zip(written, cases) if case.truth.any()),
        "f1_at_half": _rates(truth, scores > 0.5)["f1"],
        "f1_at_half_per_video": _mean(_rates(case.truth, case.known(case.scores) > 0.5)["f1"] for case in cases),
        "recall_at_3s": in_frames(_recall_at_3s),
        "miou": in_frames(_mean_iou),
        "miou_lgss": in_frames(partial(_mean_iou, tail=False), trim=1),
        "miou_shots": _mean(_mean_iou(case, np.arange(len(case.scores) + 1)[:, None] + [0, 1]) for case in cases),
    }
    return {name: found[name] for name in PROTOCOLS}


def best_threshold(truth: np.ndarray, scores: np.ndarray) -> float:
    """The score above which to call a boundary for the best F1, midway between two of the scores."""
    values, inverse = np.unique(-scores, return_inverse=True)
    f1 = np.bincount(inverse, truth).cumsum() / (np.bincount(inverse).cumsum() + truth.sum())
    return float(-np.append(values, 0)[f1.argmax() :][:2].mean())
