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
_DRAWS = 8


def splice(sets: Sequence[Features], random: np.random.Generator) -> tuple[Sequence[Features], np.ndarray]:
    """Cuts the film into runs of shots and shuffles them. The joins are the boundaries."""
    timeline = sets[0].timeline
    edges = np.cumsum(random.integers(2, _WINDOW, len(timeline)))
    runs = np.split(np.arange(len(timeline)), edges[edges < len(timeline)])
    order = np.concatenate([runs[run] for run in random.permutation(len(runs))])
    spliced = Timeline(len(order))
    if (lengths := timeline.lengths()) is not None:
        ends = np.append(0, lengths[order].cumsum())
        spliced = replace(spliced, seconds=np.column_stack([ends[:-1], ends[1:]]))
    return [replace(own, timeline=spliced, vectors=own.vectors[order]) for own in sets], (np.diff(order) != 1)[None] * 1


def pseudo(sets: Sequence[Features], random: np.random.Generator) -> tuple[Sequence[Features], np.ndarray]:
    """BaSSL's: in a window, the cut that best parts the shots like its first from those like its last.

    One other cut of the window, at random, is the negative.
    """
    points = np.hstack([unit_length(features.vectors) for features in sets])
    labels = np.full((_DRAWS, len(points) - 1), UNKNOWN)
    for own in labels:
        for start in range(random.integers(_WINDOW) - _WINDOW, len(points), _WINDOW):
            start, window = max(start, 0), points[max(start, 0) : start + _WINDOW]
            if len(window) > 2:
                # Aligning the two end shots to the window by dynamic time warping comes down to this one sum.
                cut = (window[:-1] @ (window[0] - window[-1])).cumsum().argmax()
                own[start + (cut + random.integers(1, len(window) - 1)) % (len(window) - 1)] = 0
                own[start + cut] = BOUNDARY
    return sets, labels


PRETEXTS: dict[str, Pretext] = {"splice": splice, "pseudo": pseudo}
