"""Scene boundaries with no training, from whatever a film has.

The streams are joined into one description of each shot, and `likeness` turns that into each cut's log odds. Every cue
then adds its own, and cards are kept from being scenes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from scenessl.core.features import PICTURE, Features, unit_length
from scenessl.scenes.cards import Cards
from scenessl.scenes.likeness import Setting, band_log_odds
from scenessl.scenes.relations import Relations, is_constant, log_lengths

THRESHOLD = 0.24

STREAM_WEIGHTS = {PICTURE: 1.0, "colour": 1.0}
OTHER_STREAM_WEIGHT = 0.5
"""Of sound, words and users' streams, which mark scenes less surely than what is seen."""
_NEIGHBOURS = 2
_TRUSTED_LIKENESS = 0.4
"""In standard deviations: a stream counts in full once neighbouring shots are this much alike in it."""
_LEAST_TRUST = 0.2


@dataclass(frozen=True, eq=False)
class Evidence:
    log_odds: np.ndarray
    """`[cut]`: that a scene ends there."""
    parts: dict[str, np.ndarray]
    """What each kind of evidence added. With a constant, they sum to the log odds."""

    @property
    def scores(self) -> np.ndarray:
        return expit(self.log_odds)

    def changed(self, name: str, log_odds: np.ndarray) -> "Evidence":
        """Other log odds, with the difference put down to `name`."""
        if np.array_equal(log_odds, self.log_odds):
            return self
        return Evidence(log_odds, self.parts | {name: self.parts.get(name, 0) + log_odds - self.log_odds})


def _centred(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors about the film's mean. Rows of zeros, which a stream lacks, stay zero."""
    points = unit_length(vectors)
    present = points.any(axis=1)
    points[present] -= points[present].mean(axis=0)
    return unit_length(points)


def _band(vectors: np.ndarray) -> np.ndarray:
    return Relations(vectors).band(Setting.whitening)


def _trust(band: np.ndarray) -> float:
    """A stream in which neighbours are no more alike than any other shots has nothing to say about scenes."""
    likeness = band[:, :_NEIGHBOURS].mean()
    return float(np.clip(likeness / _TRUSTED_LIKENESS, _LEAST_TRUST, 1))


class Streams:
    """The log odds that a film's streams give to the cuts between its shots, cards apart."""

    def __init__(self, features: Features) -> None:
        shots = Cards.of(features).other_shots()
        lengths = log_lengths(features.timeline)[shots]
        given = {PICTURE: features.vectors} | dict(sorted(features.streams.items()))
        points = {name: _centred(vectors[shots]) for name, vectors in given.items() if not is_constant(vectors[shots])}
        cuts = len(features.timeline) - 1
        self.alone: dict[str, np.ndarray] = {}
        """Each stream's log odds, were it the only one."""
        self.shares: dict[str, float] = {}
        self.joint = np.full(cuts, _USUAL)
        if not points:
            return
        # Every cut in or beside a run of cards stands for the one between the shots on the run's two sides.
        bridged = (np.searchsorted(shots, np.arange(cuts), "right") - 1).clip(0, len(shots) - 2)
        trusts, weights = {}, {}
        for name, vectors in points.items():
            band = _band(vectors)
            self.alone[name] = band_log_odds(band, lengths)[bridged]
            trusts[name] = _trust(band)
            weights[name] = STREAM_WEIGHTS.get(name, OTHER_STREAM_WEIGHT) * trusts[name]
        self.shares = {name: weight / sum(weights.values()) for name, weight in weights.items()}
        joined = np.hstack([np.sqrt(self.shares[name]) * vectors for name, vectors in points.items()])
        joint = band_log_odds(_band(joined), lengths)[bridged]
        self.joint = _USUAL + max(trusts.values()) * (joint - _USUAL)
        everything = np.hstack([np.sqrt(share) * _centred(given[name]) for name, share in self.shares.items()])
        for run in Cards.of(features).runs:
            if run.start and run.stop <= cuts:
                look = everything[run].mean(axis=0)
                lean = (everything[run.stop : run.stop + 2] @ look).mean() - (everything[max(run.start - 2, 0) : run.start] @ look).mean()
                self.joint[run.start - 1] += min(K * lean, 0)
                self.joint[run.stop - 1] += min(-K * lean, 0)

    def parts(self) -> dict[str, np.ndarray]:
        """The joint log odds, split among the streams by their shares and by what each says alone."""
        mean_alone = sum(share * self.alone[name] for name, share in self.shares.items())
        together = self.joint - mean_alone
        return {name: share * (self.alone[name] + together - _USUAL) for name, share in self.shares.items()}


_USUAL = -2.5
K=3


def _one_set(features: Features) -> Evidence:
    if not (features.streams or features.cues or features.cards is not None):
        log_odds = band_log_odds(_band(features.vectors), log_lengths(features.timeline))
        return Evidence(log_odds, {PICTURE: log_odds - _USUAL})
    streams = Streams(features)
    cues = {name: values.astype(np.float64) for name, values in sorted(features.cues.items()) if values.any()}
    return Evidence(streams.joint + sum(cues.values()), streams.parts() | cues)


def weigh_evidence(features):
    found = _one_set(features)
    return found.changed("cards", Cards.of(features).attach(found.log_odds))
