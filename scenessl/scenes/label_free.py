"""Scene boundaries with no training, from whatever a film has.

Sound and subtitles that have nothing to do with the film's scenes are set aside. A cut's log odds then start from the
likeness of the shots around it in all the film's streams. Each of its cues adds its own, and last, cards and single
short shots are kept from being scenes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from scenessl.core.errors import expect
from scenessl.core.features import Features
from scenessl.scenes.cards import NO_CARDS, Cards
from scenessl.scenes.fusion import USUAL_LOG_ODDS, Fusion
from scenessl.scenes.relations import is_constant
from scenessl.scenes.relevance import in_doubt, unrelated

THRESHOLD = 0.24
VERSION = 3
"""Of the method with its streams, cues and weights. Results of another version are not up to date."""

_PUNCTUATION = ("blank", "fade", "dissolve", "wipe")
"""Titles fade in and out of black, so among cards these say that a scene ends, but not at which edge."""


def chances(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -log_odds))


@dataclass(frozen=True, eq=False)
class Evidence:
    log_odds: np.ndarray
    """`[cut]`: that a scene ends there."""
    parts: dict[str, np.ndarray] = field(default_factory=dict)
    """What each kind of evidence added to the usual log odds."""
    threshold: float = THRESHOLD
    """The score above which a cut ends a scene, unless the user says otherwise."""
    cards: Cards = NO_CARDS

    @classmethod
    def summed(cls, parts: dict[str, np.ndarray], cuts: int) -> "Evidence":
        return cls(sum(parts.values(), np.full(cuts, USUAL_LOG_ODDS)), parts)

    @classmethod
    def against_all(cls, cuts: int) -> "Evidence":
        return cls(np.full(cuts, -np.inf))

    @property
    def scores(self) -> np.ndarray:
        return chances(self.log_odds)

    def changed(self, name: str, log_odds: np.ndarray) -> "Evidence":
        """Other log odds, with the difference put down to `name`."""
        if np.array_equal(log_odds, self.log_odds):
            return self
        added = self.parts.get(name, 0) + log_odds - self.log_odds
        return replace(self, log_odds=log_odds, parts=self.parts | {name: added})

    def with_cards_attached(self, cards: Cards) -> "Evidence":
        return replace(self.changed("cards", cards.attach(self.log_odds)), cards=cards)


def is_featureless(sets: Sequence[Features]) -> bool:
    """Whether nothing tells one shot from another but its length, which alone makes no scene."""
    streams = [vectors for features in sets for vectors in (features.vectors, *features.streams.values())]
    cues = [values for features in sets for values in features.cues.values()]
    return all(is_constant(vectors) for vectors in streams) and not any(values.any() for values in cues)


def cues_of(features: Features) -> dict[str, np.ndarray]:
    """Those that say anything."""
    cards = Cards.of(features)
    cues = {name: values.astype(np.float64) for name, values in sorted(features.cues.items()) if values.any()}
    return {name: cards.pooled(values) if name in _PUNCTUATION else values for name, values in cues.items()}


def _without(features: Features, names: set[str]) -> Features:
    streams = {name: vectors for name, vectors in features.streams.items() if name not in names}
    cues = {name: values for name, values in features.cues.items() if name not in names}
    return replace(features, streams=streams, cues=cues)


def _parts(features: Features) -> dict[str, np.ndarray]:
    return Fusion(features).parts() | cues_of(features)


def heeded(features: Features) -> Features:
    """Without any sound or subtitles that have nothing to do with the film's scenes."""
    doubted = in_doubt(features)
    if not doubted:
        return features
    rest = Evidence.summed(_parts(_without(features, doubted)), len(features.timeline) - 1)
    return _without(features, unrelated(features, rest.with_cards_attached(Cards.of(features)).scores))


def streams_and_cues(sets: Sequence[Features]) -> Evidence:
    """Before cards are attached. Several feature sets of one film share the say."""
    parts: dict[str, np.ndarray] = {}
    for features in sets:
        for name, added in _parts(heeded(features)).items():
            parts[name] = parts.get(name, 0) + added / len(sets)
    return Evidence.summed(parts, len(sets[0].timeline) - 1)


def weigh_evidence(sets: Sequence[Features]) -> Evidence:
    sets = [features.for_scenes() for features in sets]
    if is_featureless(sets):
        return Evidence.against_all(len(sets[0].timeline) - 1)
    return streams_and_cues(sets).with_cards_attached(Cards.of(sets[0]))


def as_sets(given: Sequence[Any]) -> list[Features]:
    """One film's feature sets, each of which may be an array or a tensor."""
    sets = [Features.of(features) for features in given]
    counts = [len(features.timeline) for features in sets]
    expect(len(set(counts)) == 1, f"one film's feature sets must have the same shots, but they have {counts}")
    return sets


def boundary_scores(features: Any, *further_sets: Any) -> np.ndarray:
    """For the cut after each shot but the last, the chance that it ends a scene, as `segment` finds it with no head.

    Takes `Features`, or a `[shot, dim]` array or tensor. Several feature sets of one film share the say.
    """
    return weigh_evidence(as_sets([features, *further_sets])).scores
