"""Every metric on plain arrays. Each argument is one video's array, or a list with an array for each video."""

from collections.abc import Collection, Sequence
from typing import Any, Literal

import numpy as np

from scenessl.core.errors import expect
from scenessl.core.labels import BOUNDARY, UNCERTAIN, UNKNOWN, Uncertain, settle
from scenessl.core.spans import Spans, runs
from scenessl.metrics.detections import DEFAULT_THRESHOLDS, VideoDetections, detection_metrics
from scenessl.metrics.retrieval import retrieval_metrics
from scenessl.metrics.scenes import ScoredCuts, scene_metrics
from scenessl.metrics.shots import shot_metrics


def _holds_videos(values: Any, dimensions: int) -> bool:
    """A video may have no rows, which no row of a single video can be."""
    if not len(values):
        return False
    first = np.asarray(values[0])
    return first.ndim >= dimensions or first.size == 0


def _by_video(name: str, values: Any, dimensions: int, count: int | None = None) -> list[np.ndarray]:
    """`dimensions` is that of one video's array."""
    videos = [np.asarray(video) for video in (values if _holds_videos(values, dimensions) else [values])]
    expect(count in (None, len(videos)), f"{name} is given for {len(videos)} videos, and not for {count}")
    for video in videos:
        expect(video.ndim == dimensions or not video.size, f"{name} cannot have the shape {video.shape}")
        expect(video.dtype.kind != "f" or np.isfinite(video).all(), f"{name} holds NaN or infinity")
    return videos


def _like(name: str, values: Any, others: list[np.ndarray], dimensions: int = 1, extra: int = 0) -> list[np.ndarray]:
    """An argument that must have as many rows as another in each video, or `extra` more."""
    videos = _by_video(name, values, dimensions, len(others))
    for video, other in zip(videos, others):
        expect(len(video) == len(other) + extra, f"{name} has {len(video)} rows, and not {len(other) + extra}")
    return videos


def score_scenes(
    scores: Any, truth: Any, predicted: Any = None, frames: Any = None, uncertain: Uncertain = "boundary"
) -> dict[str, float | None]:
    """AP, F1, mIoU and the other scores of scene boundaries, under each paper's protocol.

    Args:
        scores: `[cut]`, from 0 to 1. Entry i belongs to the cut after shot i.
        truth: `[cut]`: 1 at a boundary, 0 elsewhere, and -1 where the annotators could not decide.
        predicted: `[cut]`, true at the boundaries that were chosen. By default, scores above 0.5.
        frames: `[shot, 2]`, each shot's first and end frame, for the scores that are measured in frames.
        uncertain: What the label -1 counts as.
    """
    all_scores = _by_video("scores", scores, 1)
    truths = _like("truth", truth, all_scores)
    chosen = [video > 0.5 for video in all_scores] if predicted is None else _like("predicted", predicted, all_scores)
    shots: Any = [None] * len(truths) if frames is None else _like("frames", frames, all_scores, 2, extra=1)
    videos = []
    for video_scores, labels, boundaries, ranges in zip(all_scores, truths, chosen, shots):
        expect(np.isin(labels, (0, BOUNDARY, UNCERTAIN, UNKNOWN)).all(), "truth must be 0, 1 or -1 for each cut")
        expect(np.isin(boundaries, (0, 1)).all(), "predicted must be true or false for each cut")
        videos.append(ScoredCuts(video_scores, boundaries.astype(bool), settle(labels.astype(int), uncertain), ranges))
    return scene_metrics(videos)


def score_shots(found: Any, truth: Any, tolerance: int = 2, truth_ends: Any = None) -> dict[str, Any]:
    """Precision, recall and F1 of cuts, matched one to one.

    Args:
        found: `[cut]`, the first frame of each shot after the first.
        truth: The same. For a gradual transition, the earliest frame that is right.
        tolerance: The frames by which a cut may be off.
        truth_ends: The latest frame that is right for each true transition, if some are gradual.
    """
    cuts = _by_video("found", found, 1)
    firsts = _by_video("truth", truth, 1, len(cuts))
    lasts = firsts if truth_ends is None else _like("truth_ends", truth_ends, firsts)
    videos = [
        (np.column_stack([ours, ours]), np.column_stack([first, last]))
        for ours, first, last in zip(cuts, firsts, lasts)
    ]
    return shot_metrics(videos, tolerance)


def score_retrieval(features: Any, scenes: Any, depths: Sequence[int] = (1, 5, 10)) -> dict[str, float | None]:
    """How well each shot's nearest neighbours in its own film share its scene.

    Args:
        features: `[shot, dim]`.
        scenes: `[shot]`, the number of each shot's scene.
        depths: The k of each precision at k.
    """
    expect(all(depth > 0 for depth in depths), "depths must be above 0")
    films = _by_video("features", features, 2)
    return retrieval_metrics(zip(films, _like("scenes", scenes, films)), depths)


def _spans(name: str, rows: np.ndarray, width: int) -> Spans:
    expect(not rows.size or rows.shape[1] == width, f"{name} must have {width} columns")
    rows = rows.reshape(-1, width)
    scores = rows[:, 3].astype(float) if width > 3 else None
    labels = rows[:, 2] if rows.dtype.kind in "UO" else rows[:, 2].astype(int)
    return Spans(labels.tolist(), rows[:, :2].astype(float), None, scores)


def score_detections(
    found: Any,
    truth: Any,
    thresholds: Sequence[float] = DEFAULT_THRESHOLDS,
    protocol: Literal["activitynet", "thumos"] = "activitynet",
    ambiguous: Any = None,
) -> dict[str, Any]:
    """Mean average precision of detected actions.

    Args:
        found: Rows of start, end, class and score. A class is a whole number or a name.
        truth: Rows of start, end and class.
        thresholds: The temporal IoUs to score at.
        protocol: Whose rules to match and average by.
        ambiguous: Rows of start and end, which THUMOS14's protocol ignores.
    """
    ours = _by_video("found", found, 2)
    theirs = _by_video("truth", truth, 2, len(ours))
    ignored = [np.zeros(0)] * len(ours) if ambiguous is None else _by_video("ambiguous", ambiguous, 2, len(ours))
    videos = [
        VideoDetections(_spans("found", rows, 4), _spans("truth", true, 3), np.reshape(ranges, (-1, 2)))
        for rows, true, ranges in zip(ours, theirs, ignored)
    ]
    return detection_metrics(videos, thresholds, protocol)


def score_segmentation(
    found: Any, truth: Any, matching: Literal["none", "video", "all"] = "none", background: Collection[Any] = ()
) -> dict[str, Any]:
    """Accuracy, IoU, edit score and F1@k of a label for every frame.

    Args:
        found: `[frame]`, of numbers or names.
        truth: The same.
        matching: For clusters, whether they are matched to classes within each video or over all.
        background: The labels that the edit score and F1@k leave out.
    """
    from scenessl.metrics.segmentation import cluster_metrics, segmentation_metrics  # SciPy is slow to import

    expect(matching in ("none", "video", "all"), "matching must be none, video or all")
    ours = _by_video("found", found, 1)
    theirs = _like("truth", truth, ours)
    expect(all(map(len, ours)), "a video has no frames")
    names = np.unique(np.concatenate([video[runs(video)[:, 0]] for video in ours + theirs]))

    def numbered(labels: np.ndarray) -> np.ndarray:
        starts, ends = runs(labels).T
        return names.searchsorted(labels[starts].astype(names.dtype)).repeat(ends - starts)

    pairs = list(zip(map(numbered, ours), map(numbered, theirs)))
    left_out = np.flatnonzero(
        np.isin(names, [background] if isinstance(background, str) else list(background))
    ).tolist()
    if matching == "none":
        return segmentation_metrics(pairs, left_out)
    return cluster_metrics(pairs, range(len(pairs)) if matching == "video" else [0] * len(pairs), left_out)
