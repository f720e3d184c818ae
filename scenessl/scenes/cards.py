"""Keeping what is too slight to be a scene from becoming one: a title, an end card, black, or one short shot."""

from dataclasses import dataclass

import numpy as np

from scenessl.core.features import Features

_LONGEST_RUN_SECONDS = 12
"""Cards that go on for longer, as credits do, are shots like any others."""
_MOST_OF_FILM = 0.5
"""With a greater share of plain shots than this, plain is how the film looks."""
_LONGEST_LONE_SECONDS = 5

_GIVEN_UP = -2.0
"""The log odds of a likely edge that would make too slight a scene: a chance of 0.12, half the threshold."""
_KEPT_ORDER = 0.01
"""The share of their own log odds that such edges keep, so that they do not tie."""


@dataclass(frozen=True, eq=False)
class Cards:
    """A film's runs of cards, and its short shots."""

    runs: list[range]
    short_shots: list[int]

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
        return cls(runs, short)

    def other_shots(self, count: int) -> np.ndarray:
        """Those of a film's `count` shots that are in no run."""
        return np.setdiff1d(np.arange(count), [shot for run in self.runs for shot in run])

    def pooled(self, cue: np.ndarray) -> np.ndarray:
        """A `[cut]` cue, with every edge of a run given the most that any of them has."""
        cue = cue.copy()
        for run in self.runs:
            its_cuts = slice(max(run.start - 1, 0), run.stop)
            cue[its_cuts] = cue[its_cuts].max()
        return cue

    def earliest_ends(self, count: int) -> np.ndarray:
        """For a scene that starts with each of `count` shots, the earliest that the next can start with.

        Beside any cards, a scene needs one long shot or two short ones. More than `count` means that it cannot be.
        """
        substance = np.full(count, 2)
        substance[self.short_shots] = 1
        for run in self.runs:
            substance[run] = 0
        before = np.append(0, substance.cumsum())
        return before.searchsorted(before[:-1] + 2)

    def attach(self, log_odds: np.ndarray) -> np.ndarray:
        """`[cut]` log odds under which each run of cards, and each short shot, goes with one of its neighbours."""
        # Entry i is the edge before shot i. The film's two ends are certain.
        edges = np.concatenate([[np.inf], log_odds, [np.inf]])
        stands_for = np.arange(len(edges))
        for run in self.runs:
            # Between equals the last edge is kept, so that the next scene opens with a picture.
            its_edges = np.arange(run.stop, run.start - 1, -1)
            stands_for[its_edges] = its_edges[edges[its_edges].argmax()]
        is_given_up = stands_for != np.arange(len(edges))
        for shot in self.short_shots:
            before, after = stands_for[shot], stands_for[shot + 1]
            if before != after:
                is_given_up[after if edges[before] > edges[after] else before] = True
        lowered = np.minimum(edges, _GIVEN_UP + _KEPT_ORDER * (edges - _GIVEN_UP))
        return np.where(is_given_up, lowered, edges)[1:-1]


NO_CARDS = Cards([], [])
