"""Boundaries to train a head on when there are no labels."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from scenessl.core.features import Features, unit_length
from scenessl.core.labels import BOUNDARY, UNKNOWN
from scenessl.core.timeline import Timeline

Pretext = Callable[[Sequence[Features], np.random.Generator], tuple[Sequence[Features], np.ndarray]]
"""From a film's feature sets to those of a film to train on, and its `[draw, cut]` labels."""

_WINDOW = 17
"""BaSSL's, in shots. A spliced run is shorter than this."""
_DRAWS = 8


def _reordered(features: Features, timeline: Timeline, order: np.ndarray) -> Features:
    """A cut keeps its cues only if it still joins the same two shots."""
    is_kept = np.diff(order) == 1
    streams = {name: vectors[order] for name, vectors in features.streams.items()}
    cues = {name: np.where(is_kept, np.append(values, 0)[order[:-1]], 0) for name, values in features.cues.items()}
    return Features(timeline, features.vectors[order], features.space, features.windowing, streams, cues)


def splice(sets: Sequence[Features], random: np.random.Generator) -> tuple[Sequence[Features], np.ndarray]:
    """Cuts the film into runs of shots and shuffles them. The joins are the boundaries."""
    timeline = sets[0].timeline
    edges = np.cumsum(random.integers(2, _WINDOW, len(timeline)))
    runs = np.split(np.arange(len(timeline)), edges[edges < len(timeline)])
    order = np.concatenate([runs[run] for run in random.permutation(len(runs))])
    spliced = Timeline(len(order), source=timeline.source)
    lengths = timeline.lengths()
    if lengths is not None:
        ends = np.append(0, lengths[order].cumsum())
        spliced = replace(spliced, seconds=np.column_stack([ends[:-1], ends[1:]]))
    labels = np.where(np.diff(order) == 1, 0, BOUNDARY)
    return [_reordered(features, spliced, order) for features in sets], labels[None]


def pseudo(sets: Sequence[Features], random: np.random.Generator) -> tuple[Sequence[Features], np.ndarray]:
    """BaSSL's: in a window, the cut that best parts the shots like its first from those like its last.

    One other cut of the window, at random, is the negative.
    """
    points = np.hstack([unit_length(features.vectors) for features in sets])
    draws = np.full((_DRAWS, len(points) - 1), UNKNOWN)
    for labels in draws:
        for end in range(random.integers(_WINDOW), len(points) + _WINDOW, _WINDOW):
            start = max(end - _WINDOW, 0)
            window = points[start:end]
            cuts = len(window) - 1
            if cuts < 2:
                continue
            # Aligning the two end shots to the window by dynamic time warping comes down to this one sum.
            boundary = (window[:-1] @ (window[0] - window[-1])).cumsum().argmax()
            negative = (boundary + random.integers(1, cuts)) % cuts
            labels[start + negative] = 0
            labels[start + boundary] = BOUNDARY
    return sets, draws


PRETEXTS: dict[str, Pretext] = {"splice": splice, "pseudo": pseudo}
