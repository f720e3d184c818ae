"""Keeping what is too slight to be a scene from becoming one: a title, an end card, black, or one short shot."""

from dataclasses import dataclass

import numpy as np

from scenessl.core.features import Features

_LONGEST_RUN_SECONDS = 12
"""Cards that go on for longer, as credits do, are shots like any others."""
_MOST_OF_FILM = 0.5
"""With a greater share of plain shots than this, plain is how the film looks."""
_LONGEST_LONE_SECONDS = 5

_INSIDE_RUN = -6.0
_SECOND_EDGE = -2.0
"""The most that the log odds of a slight scene's weaker edge can be: a chance of 0.12, half the threshold."""
_KEPT_ORDER = 0.01
"""The share of their own log odds that such edges keep, so that they do not tie."""


@dataclass(frozen=True, eq=False)
class Cards:
    """A film's runs of cards, and its other short shots."""

    runs: list[range]
    short_shots: list[range]

    @classmethod
    def of(cls, features: Features) -> "Cards":
        """There are none unless the features were made from pictures, which show where the cards are."""
        seconds, is_plain = features.timeline.seconds, features.cards
        if is_plain is None or seconds is None:
            return NO_CARDS
        runs = []
        if is_plain.mean() <= _MOST_OF_FILM:
            for start, end in np.flatnonzero(np.diff(is_plain, prepend=False, append=False)).reshape(-1, 2).tolist():
                if seconds[end - 1, 1] - seconds[start, 0] <= _LONGEST_RUN_SECONDS:
                    runs.append(range(start, end))
        short = np.flatnonzero(seconds[:, 1] - seconds[:, 0] <= _LONGEST_LONE_SECONDS).tolist()
        return cls(runs, [range(shot, shot + 1) for shot in short])

    def other_shots(self, count: int) -> np.ndarray:
        """Those of a film's `count` shots that are in no run."""
        return np.setdiff1d(np.arange(count), [shot for run in self.runs for shot in run])

    def attach(self, log_odds: np.ndarray) -> np.ndarray:
        """`[cut]` log odds under which each run of cards, and each short shot, goes with one of its neighbours."""
        # Entry i is the edge before shot i. The film's two ends are certain.
        edges = np.concatenate([[np.inf], log_odds, [np.inf]])
        for run in self.runs:
            edges[run.start + 1 : run.stop] = _INSIDE_RUN
        # Runs go first, so that the edge which a run gives up cannot overrule another.
        for stretches in (self.runs, self.short_shots):
            given = edges.copy()
            for stretch in stretches:
                # Between equals the later edge is kept, so that the next scene opens with a picture.
                weaker = stretch.stop if given[stretch.start] > given[stretch.stop] else stretch.start
                edges[weaker] = min(given[weaker], _SECOND_EDGE + _KEPT_ORDER * (given[weaker] - _SECOND_EDGE))
        return edges[1:-1]


NO_CARDS = Cards([], [])
