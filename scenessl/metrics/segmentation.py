"""Scores of a label for every frame: accuracy, IoU and F1 over frames, and edit score and F1@k over segments."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from scenessl.core.spans import runs, touching
from scenessl.metrics.counts import mean_of, paired_overlaps, rates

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


class _Runs(NamedTuple):
    labels: np.ndarray
    frames: np.ndarray


def _table(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    rows, columns = found.max() + 1, true.max() + 1
    return np.bincount(found * columns + true, minlength=rows * columns).reshape(rows, columns)


def matched(pairs: Sequence[Pair]) -> list[Pair]:
    """With clusters renamed, one to one, to the classes with which they share the most frames over all these videos."""
    clusters, found = np.unique(np.concatenate([found for found, _ in pairs]), return_inverse=True)
    classes, true = np.unique(np.concatenate([true for _, true in pairs]), return_inverse=True)
    rows, columns = linear_sum_assignment(_table(found, true), maximize=True)
    names = -1 - np.arange(len(clusters))
    names[rows] = classes[columns]
    return [(names[np.searchsorted(clusters, found)], true) for found, true in pairs]


def equal_split(pair: Pair) -> Pair:
    """As many clusters as were predicted, of equal length and in a row."""
    found, true = pair
    return np.arange(len(true)) * len(np.unique(found)) // len(true), true


def _segments(labels: np.ndarray, background: Collection[int]) -> _Runs:
    ranges = runs(labels)
    ranges = ranges[~np.isin(labels[ranges[:, 0]], list(background))]
    return _Runs(labels[ranges[:, 0]], ranges)


def _edit_score(found: np.ndarray, true: np.ndarray) -> float:
    shorter, longer = sorted((found, true), key=len)
    row = steps = np.arange(len(longer) + 1)
    for label in shorter:
        row = np.append(row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (longer != label)))
        row = np.minimum.accumulate(row - steps) + steps  # insertions, all along the row at once
    return 1 - row[-1] / max(len(longer), 1)


def _hits(found: _Runs, true: _Runs) -> list[int]:
    """A predicted segment tries only the true one that it overlaps most, and each true one counts once."""
    rows, columns = touching(found.frames, true.frames)
    same_label = found.labels[rows] == true.labels[columns]
    rows, columns = rows[same_label], columns[same_label]
    iou = paired_overlaps(found.frames[rows], true.frames[columns])
    order = np.lexsort((columns, -iou, rows))
    tried = order[np.unique(rows[order], return_index=True)[1]]
    best = np.zeros(len(true.labels))
    np.maximum.at(best, columns[tried], iou[tried])
    return [int((best >= overlap / 100).sum()) for overlap in _OVERLAPS]


def _frame_scores(found: np.ndarray, true: np.ndarray) -> dict[str, float]:
    low, high = min(found.min(), 0), max(found.max(), true.max())
    right = true[found == true]
    counts = np.array([np.bincount(labels - low, minlength=high - low + 1) for labels in (right, found, true)])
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
    videos = []
    counts: dict[str, list[tuple[int, int, int]]] = {str(overlap): [] for overlap in _OVERLAPS}
    for found, true in pairs:
        found_runs, true_runs = _segments(found, background), _segments(true, background)
        videos.append(_frame_scores(found, true) | {"edit": _edit_score(found_runs.labels, true_runs.labels)})
        for overlap, hits in zip(counts, _hits(found_runs, true_runs)):
            counts[overlap].append((hits, len(found_runs.labels), len(true_runs.labels)))
    scores: dict[str, Any] = {name: mean_of(video[name] for video in videos) for name in videos[0]}
    lengths = [len(true) for _, true in pairs]
    scores["mof_pooled"] = float(np.average([video["mof"] for video in videos], weights=lengths))
    scores["f1_at"], scores["f1_at_pooled"] = {}, {}
    for overlap, per_video in counts.items():
        scores["f1_at"][overlap] = mean_of(rates(*video)["f1"] for video in per_video)
        scores["f1_at_pooled"][overlap] = rates(*np.sum(per_video, axis=0).tolist())["f1"]
    return {name: scores[name] for name in PROTOCOLS}


def cluster_metrics(pairs: Sequence[Pair], groups: Sequence[object], background: Collection[int]) -> dict[str, Any]:
    """Matches clusters to classes within each group of videos first, and scores an equal split in the same way."""

    def scored(pairs: Sequence[Pair]) -> dict[str, Any]:
        members: dict[object, list[Pair]] = {}
        for group, pair in zip(groups, pairs):
            members.setdefault(group, []).append(pair)
        return segmentation_metrics([pair for group in members.values() for pair in matched(group)], background)

    return scored(pairs) | {"equal_split": scored([equal_split(pair) for pair in pairs])}
