"""Joining a film's streams into one description of each shot, whose likeness to its neighbours is then weighed."""

import numpy as np

from scenessl.core.features import PICTURE, Features, unit_length
from scenessl.scenes.cards import Cards
from scenessl.scenes.likeness import Setting, band_log_odds
from scenessl.scenes.relations import BAND, Relations, is_constant, log_lengths, shifted

USUAL_LOG_ODDS = -2.5
"""Of a cut about which nothing is known: one in thirteen ends a scene."""

_WEIGHTS = {PICTURE: 1.0, "colour": 1.0, "sound": 0.25}
"""Sound has few dimensions, so its cosines are extreme, and music changes within scenes."""
_OTHER_WEIGHT = 0.5

_NEIGHBOURS = 2
_TRUSTED_LIKENESS = 0.4
"""In standard deviations: a stream counts in full once neighbouring shots are this much alike in it."""
_LEAST_TRUST = 0.1
_LEANING_WEIGHT = 3.0
"""The log odds that a card's edge loses for each unit of cosine by which the card is more like that side."""


def _centred(vectors: np.ndarray, shots: np.ndarray) -> np.ndarray:
    """Unit vectors about the mean of some shots. Rows of zeros, which a stream lacks, stay zero."""
    points = unit_length(vectors)
    present = np.flatnonzero(points.any(axis=1))
    points[present] -= points[np.intersect1d(present, shots)].mean(axis=0)
    return unit_length(points)


def _band(vectors: np.ndarray) -> np.ndarray:
    return Relations(vectors).band(Setting.whitening)


def _band_of_present(points: np.ndarray) -> np.ndarray:
    """Two shots are not alike merely because a stream lacks them both, as `words` lacks all that have no speech."""
    is_present = np.count_nonzero(points, axis=1) > 0
    is_later_present = np.column_stack([shifted(is_present, lag) for lag in range(1, BAND + 1)])
    return np.where(is_present[:, None] & is_later_present, _band(points), 0)


def _trust(band: np.ndarray) -> float:
    """A stream in which neighbours are no more alike than any other shots has little to say about scenes."""
    return float(np.clip(band[:, :_NEIGHBOURS].mean() / _TRUSTED_LIKENESS, _LEAST_TRUST, 1))


def _leanings(points: np.ndarray, runs: list[range]) -> np.ndarray:
    """`[cut]` log odds against each edge in a run of cards that would part cards from the side that they are like."""
    leanings = np.zeros(len(points) - 1)
    for run in runs:
        before, after = points[: run.start][-_NEIGHBOURS:], points[run.stop :][:_NEIGHBOURS]
        if not (len(before) and len(after)):
            continue
        towards_after = points[run] @ (after.mean(axis=0) - before.mean(axis=0))
        # At each edge, the cards before it go with the side before.
        misplaced = np.append(0, towards_after.cumsum())
        leanings[run.start - 1 : run.stop] = -_LEANING_WEIGHT * (misplaced - misplaced.min())
    return leanings


class Fusion:
    """What a film's streams say of its cuts. Shots are compared across any cards between them."""

    def __init__(self, features: Features) -> None:
        self.alone: dict[str, np.ndarray] = {}
        """`[cut]` for each stream: what it would add to the usual log odds if it were the only one."""
        self.together = np.zeros(len(features.timeline) - 1)
        """`[cut]`: what they all add."""
        self._shares: dict[str, float] = {}
        if not features.is_bare:
            self._join(features)
        elif not is_constant(features.vectors):
            # The setting of `likeness` was fitted to one stream, just as it comes.
            self.together = band_log_odds(_band(features.vectors), log_lengths(features.timeline)) - USUAL_LOG_ODDS
            self.alone, self._shares = {PICTURE: self.together}, {PICTURE: 1.0}

    def _join(self, features: Features) -> None:
        cards = Cards.of(features)
        shots = cards.other_shots(len(features.timeline))
        streams = {PICTURE: features.vectors} | dict(sorted(features.streams.items()))
        points = {
            name: _centred(vectors, shots) for name, vectors in streams.items() if not is_constant(vectors[shots])
        }
        if not points:
            return
        lengths = log_lengths(features.timeline)[shots]
        # Every cut in or beside a run of cards stands for the one between the shots on the run's two sides.
        bridged = (np.searchsorted(shots, np.arange(len(self.together)), "right") - 1).clip(0, len(shots) - 2)

        def added_by(band: np.ndarray) -> np.ndarray:
            return band_log_odds(band, lengths)[bridged] - USUAL_LOG_ODDS

        trusts = {}
        for name, vectors in points.items():
            band = _band_of_present(vectors[shots])
            self.alone[name], trusts[name] = added_by(band), _trust(band)
        weights = {name: _WEIGHTS.get(name, _OTHER_WEIGHT) * trust for name, trust in trusts.items()}
        self._shares = {name: weight / sum(weights.values()) for name, weight in weights.items()}
        joined = np.hstack([share**0.5 * points[name] for name, share in self._shares.items()])
        self.together = max(trusts.values()) * added_by(_band(joined[shots])) + _leanings(joined, cards.runs)

    def parts(self) -> dict[str, np.ndarray]:
        """`together`, split among the streams by their shares and by what each says alone."""
        beyond_each = self.together - sum(share * self.alone[name] for name, share in self._shares.items())
        return {name: share * (self.alone[name] + beyond_each) for name, share in self._shares.items()}
