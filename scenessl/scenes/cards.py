"""Keeping what is too slight to be a scene from becoming one: a title, an end card, black, or one short shot."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from scenessl.core.features import Features

_LONGEST_RUN_SECONDS = 12
"""Cards that go on for longer, as credits do, are shots like any others."""
_MOST_OF_FILM = 0.5
"""With a greater share of plain shots than this, plain is how the film looks."""
_LONGEST_LONE_SECONDS = 5
_SECOND_EDGE=-2
_RULED_OUT = -6.0
"""The log odds of a cut that may not end a scene."""


@dataclass(frozen=True, eq=False)
class Cards:
    """A film's runs of cards and its short shots."""

    runs: list[range]
    is_short: np.ndarray

    @classmethod
    def of(cls, features: Features) -> "Cards":
        """There are none unless the features were made from pictures, which show where the cards are."""
        seconds, plain = features.timeline.seconds, features.cards
        if plain is None or seconds is None:
            return cls([], np.zeros(len(features.timeline), bool))
        runs = []
        if plain.mean() <= _MOST_OF_FILM:
            edges = np.flatnonzero(np.diff(plain, prepend=False, append=False)).reshape(-1, 2)
            for start, end in edges.tolist():
                if seconds[end - 1, 1] - seconds[start, 0] <= _LONGEST_RUN_SECONDS:
                    runs.append(range(start, end))
        return cls(runs, seconds[:, 1] - seconds[:, 0] <= _LONGEST_LONE_SECONDS)

    def other_shots(self) -> np.ndarray:
        """The numbers of the shots that are in no run."""
        return np.setdiff1d(np.arange(len(self.is_short)), [shot for run in self.runs for shot in run])

    def attach(self, log_odds: np.ndarray) -> np.ndarray:
        """`[cut]` log odds under which each run of cards, and each short shot, goes with one of its neighbours."""
        # Entry i is the edge before shot i. The film's two ends are certain.
        edges = np.concatenate([[np.inf], log_odds, [np.inf]])
        for run in self.runs:
            edges[run.start + 1 : run.stop] = _RULED_OUT
        given = edges.copy()
        shots = [range(shot, shot + 1) for shot in np.flatnonzero(self.is_short)]
        for run in (*self.runs, *shots):
            # Between equals the later edge is kept, so that the next scene opens with a picture.
            weaker = run.stop if given[run.start] > given[run.stop] else run.start
            # A soft minimum, which keeps such cuts in their order.
            edges[weaker] = min(given[weaker], _SECOND_EDGE + 0.01 * given[weaker])
        return edges[1:-1]
