"""Checking a locator on videos that were held out of its training, against what the labels alone would give."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from scenessl.actions.corpus import Corpus, Example
from scenessl.core.features import Features
from scenessl.core.spans import Spans
from scenessl.metrics.detections import VideoDetections, average_precisions

THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7)
_MOST_CHECKED = 200
_PLACES = 10  # equal parts of a video, in which the priors count actions
_MOST_WINDOWS = 200  # that the priors propose for a class in one video
# A class counts as learnt at twice the priors' AP and a little more, or a quarter of the way from theirs to 1.
_LEAST_GAIN, _ENOUGH_SHARE = 0.02, 0.25


def held_out_videos(presence: np.ndarray, share: float, seed: int) -> list[int]:
    """That share of the videos, with as many classes as can be had. No class loses more than half of its videos."""
    wanted = min(int(share * len(presence)), _MOST_CHECKED)
    order = np.random.default_rng(seed).permutation(len(presence))
    allowed, taken = presence.sum(axis=0) // 2, np.zeros(presence.shape[1], int)
    chosen: set[int] = set()
    for must_add_a_class in (True, False):
        for video in order.tolist():
            adds_a_class = (taken[presence[video]] == 0).any()
            is_spare = video not in chosen and (taken + presence[video] <= allowed).all()
            if len(chosen) < wanted and is_spare and (adds_a_class or not must_add_a_class):
                chosen.add(video)
                taken += presence[video]
    return sorted(chosen)


def _places(example: Example, ranges: np.ndarray) -> np.ndarray:
    """The part of the video that holds the middle of each range."""
    shares = (ranges.mean(axis=1) - example.edges[0]) / example.duration
    return (shares * _PLACES).astype(int).clip(0, _PLACES - 1)


class Priors:
    """Sees no features: it proposes windows of each class's median length, scored by how usual their place is."""

    def __init__(self, corpus: Corpus) -> None:
        lengths, classes = corpus.action_lengths()
        self._classes = corpus.classes
        self._lengths = [np.median(lengths[classes == number]) for number in range(len(corpus.classes))]
        self._counts = np.zeros((len(corpus.classes), _PLACES))
        for example in corpus.examples:
            assert example.ranges is not None
            np.add.at(self._counts, (example.classes, _places(example, example.ranges)), 1)

    def locate(self, example: Example) -> Spans:
        labels, ranges, scores = [], [], []
        for label, usual_length, counts in zip(self._classes, self._lengths, self._counts):
            length = min(usual_length, example.duration)
            step = max(length / 2, example.duration / _MOST_WINDOWS)
            starts = example.edges[0] + np.arange(0, example.duration - length + 1e-6, step)
            windows = np.column_stack([starts, starts + length])
            labels += [label] * len(windows)
            ranges.append(windows)
            scores.append(counts[_places(example, windows)])
        return Spans(labels, np.concatenate(ranges), None, np.concatenate(scores))


def detection_precisions(found: Sequence[Spans], corpus: Corpus) -> dict[str, float]:
    """The AP of each class that a timed corpus has, averaged over `THRESHOLDS`."""
    cases = []
    for spans, example in zip(found, corpus.examples):
        truth = Spans([corpus.classes[number] for number in example.classes], example.ranges)
        cases.append(VideoDetections(spans, truth, np.empty((0, 2))))
    precisions = average_precisions(cases, THRESHOLDS, "activitynet")
    return {label: float(at_thresholds.mean()) for label, at_thresholds in precisions.items()}


def _presence_precisions(found: Sequence[Spans], corpus: Corpus) -> dict[str, float]:
    """For labels without times: the AP of ranking the videos by each class's best detection."""
    from sklearn.metrics import average_precision_score

    ranks = np.zeros((len(found), len(corpus.classes)))
    numbers = {label: number for number, label in enumerate(corpus.classes)}
    for video, spans in enumerate(found):
        scores = np.zeros(len(spans)) if spans.scores is None else spans.scores
        above_zero = np.arctan(scores) + np.pi
        np.maximum.at(ranks[video], np.array([numbers[label] for label in spans.labels], int), above_zero)
    return {
        label: float(average_precision_score(present, class_ranks)) if class_ranks.any() else 0.0
        for label, present, class_ranks in zip(corpus.classes, corpus.presence().T, ranks.T)
        if present.any()
    }


def chance_precision(positives: int, count: int) -> float:
    """The mean AP of `count` videos in a random order. Among a few, it is well above the share of the positives."""
    harmonic = float((1 / np.arange(1, count + 1)).sum())
    other_positives = (positives - 1) / max(count - 1, 1)
    return (harmonic + other_positives * (count - harmonic)) / count


def _beats(precision: float, prior: float) -> bool:
    return precision >= min(2 * prior + _LEAST_GAIN, prior + _ENOUGH_SHARE * (1 - prior))


def check(found: Sequence[Spans], checked: Corpus, training: Corpus) -> dict[str, Any]:
    """Scores what a locator found in the `checked` videos, and says which classes it has not learnt."""
    if checked.timed and training.timed:
        measure, priors = "detection", Priors(training)
        scores = detection_precisions(found, checked)
        baseline = detection_precisions([priors.locate(example) for example in checked.examples], checked)
    else:
        measure = "presence"
        scores = _presence_precisions(found, checked)
        positives = dict(zip(checked.classes, checked.presence().sum(axis=0).tolist()))
        baseline = {label: chance_precision(positives[label], len(found)) for label in scores}
    mean, priors_mean = float(np.mean(list(scores.values()))), float(np.mean(list(baseline.values())))
    return {
        "measure": measure,
        "map": mean,
        "priors_map": priors_mean,
        "ap_by_class": scores,
        "priors_ap_by_class": baseline,
        "learnt": _beats(mean, priors_mean),
        "not_learnt": [label for label in scores if not _beats(scores[label], baseline[label])],
        "not_checked": [label for label in checked.classes if label not in scores],
    }


def _sample_of(corpus: Corpus) -> Corpus:
    """About `_MOST_CHECKED` of the videos that have actions, with every class among them."""
    presence = corpus.presence()
    with_actions = np.flatnonzero(presence.any(axis=1))
    evenly = with_actions[:: len(with_actions) // _MOST_CHECKED + 1]
    return corpus.only(np.union1d(evenly, presence.argmax(axis=0)))


def check_locator(locate: Callable[[Features], Spans], training: Corpus, held_out: Corpus) -> dict[str, Any]:
    """A locator's scores. What the held-out videos lack is judged on videos that it has seen, which flatters it."""

    def check_on(corpus: Corpus) -> dict[str, Any]:
        found = [locate(example.features) for example in corpus.examples]
        return {"videos": len(found)} | check(found, corpus, training)

    if not held_out.presence().any():
        return {"held_out": False} | check_on(_sample_of(training))
    figures = check_on(held_out)
    if figures["not_checked"]:
        failed = check_on(_sample_of(training))["not_learnt"]
        figures["not_learnt"] += [label for label in failed if label in figures["not_checked"]]
    return {"held_out": True} | figures


def warning_for(figures: dict[str, Any]) -> str | None:
    if not figures["learnt"]:
        return (
            f"the locator has learnt nothing: its mAP is {100 * figures['map']:.1f}, and the labels alone give "
            f"{100 * figures['priors_map']:.1f}. Check the labels and the stride, or give it more videos or steps"
        )
    if figures["not_learnt"]:
        return (
            f"the locator has learnt nothing of {', '.join(figures['not_learnt'])}: the labels alone do about as well"
        )
    return None
