"""Scene boundary metrics, under each of the protocols that papers use."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scenessl.core.labels import BOUNDARY, UNKNOWN
from scenessl.core.spans import touching
from scenessl.metrics.counts import mean_of, paired_overlaps, rates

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
_NEAR_SHOTS, _NEAR_FRAMES = 5, 72


@dataclass(frozen=True, eq=False)
class ScoredCuts:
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
    """The mean, over the true cuts, of the precision among all that score as high.

    It is scikit-learn's, whose import would add a second to every pretraining.
    """
    if not truth.any():
        return None
    of_true = np.sort(scores[truth.astype(bool)])
    true_as_high = len(of_true) - of_true.searchsorted(of_true)
    all_as_high = len(scores) - np.sort(scores).searchsorted(of_true)
    return float(np.mean(true_as_high / all_as_high))


def _area_under_roc(truth: np.ndarray, scores: np.ndarray) -> float | None:
    """The chance that a true cut scores higher than a false one, where a tie counts half."""
    if truth.all() or not truth.any():
        return None
    of_false = np.sort(scores[~truth])
    lower, as_low = of_false.searchsorted(scores[truth]), of_false.searchsorted(scores[truth], "right")
    return float(np.mean(lower + as_low) / 2 / len(of_false))


def mean_average_precision(videos: Sequence[ScoredCuts]) -> float | None:
    return mean_of(average_precision(cuts.truth, cuts.known(cuts.scores)) for cuts in videos)


def _rates(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    return rates(int((truth & predicted).sum()), int(predicted.sum()), int(truth.sum()))


def _rates_as_written(cuts: ScoredCuts) -> dict[str, float]:
    return _rates(cuts.truth, cuts.known(cuts.predicted))


def mean_f1(videos: Sequence[ScoredCuts]) -> float:
    return float(np.mean([_rates_as_written(cuts)["f1"] for cuts in videos]))


def _recall_at_3s(cuts: ScoredCuts, frames: np.ndarray) -> float | None:
    true, found = np.flatnonzero(cuts.labels == BOUNDARY), np.flatnonzero(cuts.predicted)
    rows, columns = touching(true[:, None] + [-_NEAR_SHOTS, _NEAR_SHOTS], found[:, None] + [0, 0])
    near = np.abs(frames[true[rows], 1] - frames[found[columns], 1]) < _NEAR_FRAMES
    return len(np.unique(rows[near])) / len(true) if len(true) else None


def _mean_iou(cuts: ScoredCuts, shots: np.ndarray, with_last_scene: bool = True) -> float:
    """Each true scene's best IoU with a predicted one, averaged; the same the other way; and the mean of the two."""

    def scenes(boundaries: np.ndarray) -> np.ndarray:
        last = np.flatnonzero(np.append(boundaries, with_last_scene))
        first = np.append(0, last + 1)[:-1]
        return np.column_stack([shots[first, 0], shots[last, 1]])

    true, found = scenes(cuts.labels == BOUNDARY), scenes(cuts.predicted)
    if not len(true) or not len(found):
        return 0.0
    rows, columns = touching(true, found)
    iou = paired_overlaps(true[rows], found[columns])
    best_of_true, best_of_found = np.zeros(len(true)), np.zeros(len(found))
    np.maximum.at(best_of_true, rows, iou)
    np.maximum.at(best_of_found, columns, iou)
    return float(best_of_true.mean() + best_of_found.mean()) / 2


def _metrics_in_frames(videos: Sequence[ScoredCuts]) -> dict[str, float | None]:
    timed = [(cuts, cuts.frames) for cuts in videos if cuts.frames is not None]
    if len(timed) < len(videos):
        timed = []
    to_last_frame = np.array([0, 1])  # LGSS measures a scene from its first frame to its last, one short
    return {
        "recall_at_3s": mean_of(_recall_at_3s(cuts, frames) for cuts, frames in timed),
        "miou": mean_of(_mean_iou(cuts, frames) for cuts, frames in timed),
        "miou_lgss": mean_of(_mean_iou(cuts, frames - to_last_frame, with_last_scene=False) for cuts, frames in timed),
    }


def _unit_shots(cuts: ScoredCuts) -> np.ndarray:
    """Ranges in which every shot has the length 1."""
    return np.arange(len(cuts.scores) + 1)[:, None] + [0, 1]


def scene_metrics(videos: Sequence[ScoredCuts]) -> dict[str, float | None]:
    """Every key of `PROTOCOLS`, from 0 to 1, or None where the inputs do not define it."""
    truth = np.concatenate([cuts.truth for cuts in videos])
    scores = np.concatenate([cuts.known(cuts.scores) for cuts in videos])
    predicted = np.concatenate([cuts.known(cuts.predicted) for cuts in videos])
    found = {
        **_rates(truth, predicted),
        **_metrics_in_frames(videos),
        "ap": average_precision(truth, scores),
        "ap_per_video": mean_average_precision(videos),
        "chance": float(truth.mean()) if len(truth) else None,
        "auc": _area_under_roc(truth, scores),
        "f1_per_video": mean_f1(videos),
        "recall_per_video": mean_of(_rates_as_written(cuts)["recall"] for cuts in videos if cuts.truth.any()),
        "f1_at_half": _rates(truth, scores > 0.5)["f1"],
        "f1_at_half_per_video": mean_of(_rates(cuts.truth, cuts.known(cuts.scores) > 0.5)["f1"] for cuts in videos),
        "miou_shots": mean_of(_mean_iou(cuts, _unit_shots(cuts)) for cuts in videos),
    }
    return {name: found[name] for name in PROTOCOLS}


def best_threshold(truth: np.ndarray, scores: np.ndarray) -> float:
    """The score above which to call a boundary for the best F1, midway between two of the scores."""
    from sklearn.metrics import precision_recall_curve

    precision, recall, thresholds = precision_recall_curve(truth, scores)
    f1 = (2 * precision * recall / (precision + recall).clip(1e-12))[:-1]
    best = np.flatnonzero(np.isclose(f1, f1.max(), rtol=1e-12))[-1]  # of equals, the highest
    next_lower = thresholds[best - 1] if best else 0
    return float(thresholds[best] + next_lower) / 2
