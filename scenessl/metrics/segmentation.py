"""Scores of a label for every frame: accuracy, IoU and F1 over frames, and edit score and F1@k over segments."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from scenessl.core.spans import overlaps, runs
from scenessl.metrics.counts import rates

Pair = tuple[np.ndarray, np.ndarray]
"""One video's predicted and true labels, as numbers from 0. A predicted label below 0 is matched to no class."""

_OVERLAPS = (10, 25, 50)
PROTOCOLS = {
    "mof": "the share of frames that are right (accuracy), background included; mean over videos",
    "mof_pooled": "the same over all frames",
    "iou": "the classes' frame IoU summed and divided by the number of predicted labels, as in TW-FINCH",
    "iou_true_classes": "the same sum divided by the number of true classes, as in ASOT",
    "f1": "frame F1, mean over the true and predicted classes and then over videos, as in TW-FINCH",
    "edit": "1 - edit distance of the segment sequences / the longer one, without background; mean over videos",
    "f1_at": "segments matched at this % of overlap, without background; mean over videos, as in ED-TCN",
    "f1_at_pooled": "the same with counts pooled over videos, as in MS-TCN",
}


def _table(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    rows, columns = found.max() + 1, true.max() + 1
    return np.bincount(found * columns + true, minlength=rows * columns).reshape(rows, columns)


def matched(pairs: Sequence[Pair]) -> list[Pair]:
    """With clusters renamed, one to one, to the classes with which they share the most frames over all these videos."""
    found, true = (np.concatenate(parts) for parts in zip(*pairs))
    (clusters, found), (classes, true) = (np.unique(labels, return_inverse=True) for labels in (found, true))
    rows, columns = linear_sum_assignment(_table(found, true), maximize=True)
    names = -1 - np.arange(len(clusters))
    names[rows] = classes[columns]
    return [(names[np.searchsorted(clusters, own)], truth) for own, truth in pairs]


def equal_split(pair: Pair) -> Pair:
    """As many clusters as were predicted, of equal length and in a row."""
    found, true = pair
    return np.arange(len(true)) * len(np.unique(found)) // len(true), true


def _segments(labels: np.ndarray, background: Collection[int]) -> tuple[np.ndarray, np.ndarray]:
    ranges = runs(labels)
    ranges = ranges[~np.isin(labels[ranges[:, 0]], list(background))]
    return labels[ranges[:, 0]], ranges


def _edit_score(found: np.ndarray, true: np.ndarray) -> float:
    shorter, longer = sorted((found, true), key=len)
    row = steps = np.arange(len(longer) + 1)
    for label in shorter:
        row = np.append(row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (longer != label)))
        row = np.minimum.accumulate(row - steps) + steps
    return 1 - row[-1] / max(len(longer), 1)


def _hits(found: tuple[np.ndarray, np.ndarray], true: tuple[np.ndarray, np.ndarray]) -> list[int]:
    """A predicted segment tries only the true one that it overlaps most, and each true one counts once."""
    best = np.zeros(len(true[0]))
    for start in range(0, len(found[0]) if len(best) else 0, 1024):
        labels, ranges = (part[start : start + 1024] for part in found)
        iou = overlaps(ranges, true[1]) * (labels[:, None] == true[0])
        np.maximum.at(best, iou.argmax(axis=1), iou.max(axis=1))
    return [int((best >= overlap / 100).sum()) for overlap in _OVERLAPS]


def _frame_scores(found: np.ndarray, true: np.ndarray) -> dict[str, float]:
    low, high = min(found.min(), 0), max(found.max(), true.max())
    counts = np.array([np.bincount(own - low, minlength=high - low + 1) for own in (true[found == true], found, true)])
    shared, ours, theirs = counts[:, counts.any(axis=0)]
    iou = (shared / (ours + theirs - shared)).sum()
    return {
        "mof": shared.sum() / len(true),
        "iou": iou / (ours > 0).sum(),
        "iou_true_classes": iou / (theirs > 0).sum(),
        "f1": (2 * shared / (ours + theirs)).mean(),
    }


def segmentation_metrics(pairs: Sequence[Pair], background: Collection[int]) -> dict[str, Any]:
    """Every key of `PROTOCOLS`, from 0 to 1."""
    videos, counts = [], []
    for pair in pairs:
        found, true = (_segments(labels, background) for labels in pair)
        videos.append(_frame_scores(*pair) | {"edit": _edit_score(found[0], true[0])})
        counts.append([(hits, len(found[0]), len(true[0])) for hits in _hits(found, true)])
    scores: dict[str, Any] = {name: float(np.mean([video[name] for video in videos])) for name in videos[0]}
    scores["mof_pooled"] = float(np.average([video["mof"] for video in videos], 0, [len(true) for _, true in pairs]))
    by_overlap = dict(zip(map(str, _OVERLAPS), zip(*counts)))
    scores["f1_at"] = {key: float(np.mean([rates(*one)["f1"] for one in own])) for key, own in by_overlap.items()}
    scores["f1_at_pooled"] = {key: rates(*map(sum, zip(*own)))["f1"] for key, own in by_overlap.items()}
    return {name: scores[name] for name in PROTOCOLS}
