"""The log odds that a scene ends at each cut, from how alike the shots are and how long.

Three things are weighed: how likely a cut is to end a scene when every way of dividing the film is considered, how few
links between similar shots cross it, and the lengths of the shots around it.
"""

from dataclasses import dataclass

import numpy as np

from scenessl.core.errors import TINY
from scenessl.scenes.relations import BAND, across, shifted

_CHANCE_LIMITS = (1e-4, 1 - 1e-3)
_LEAST_CROSSING = 0.02
"""Added to the links that cross a cut, so that their log has a floor."""
_NEAREST_SHOTS = 2


@dataclass(frozen=True)
class Setting:
    """One setting for every film and encoder; tools/training/label_free.py finds it."""

    whitening: float = 0.4
    """How far the film's strongest directions are damped: fully at 1."""
    length_weight: float = 0.38
    """How much more a long shot counts within its scene."""
    cohesion: float = 0.46
    """What a scene gains by the likeness of its shots."""
    scene_cost: float = 1.3
    """What each boundary costs, less `length_before` and `length_after` times the lengths of its two shots."""
    length_before: float = 0.38
    length_after: float = 0.45
    link_sharpness: float = 2.9
    """How strongly a shot's links prefer the most similar shots."""
    link_reach: float = 8.0
    """The distance in shots over which links fade."""
    posterior: float = 0.75
    """This and the next three weigh the columns of `likeness_terms`."""
    nearest: float = -0.29
    links: float = -0.3
    length_next: float = 0.23
    bias: float = -0.27


def _scene_scores(band: np.ndarray, weights: np.ndarray, prior: np.ndarray, cohesion: float) -> np.ndarray:
    """`[unit, BAND]`: entry i, k scores the scene from shot i to shot i + k, with the boundary that ends it."""
    with_earlier = np.stack([shifted(band[:, lag - 1] * weights, -lag) for lag in range(1, BAND)], axis=1)
    # Entry j, k is shot j's weighted similarity to the k shots before it.
    with_earlier = np.pad(with_earlier.cumsum(axis=1), ((0, BAND), (1, 0)))
    last = np.arange(len(band))[:, None] + np.arange(BAND)
    last_weight = np.pad(weights, (0, BAND))[last]
    added_by_last = with_earlier[last, np.arange(BAND)] * last_weight
    likeness = 2 * cohesion * added_by_last.cumsum(axis=1) / last_weight.cumsum(axis=1)
    # The film's end costs nothing, and no scene goes past it.
    return likeness + np.concatenate([prior, [0], np.full(BAND, -np.inf)])[last]


def boundary_log_odds(band: np.ndarray, weights: np.ndarray, prior: np.ndarray, setting: Setting) -> np.ndarray:
    """The log odds that a scene ends at each cut, summed over all divisions into scenes of up to `BAND` shots.

    A scene scores the weighted similarity of its pairs of shots over its total weight, and each boundary
    adds its `prior`. Forward and backward sums make this linear in the film's length.
    """
    count, scores = len(band), _scene_scores(band, weights, prior, setting.cohesion)
    # The logs of the sums over all divisions of the shots before each edge, and of those after it.
    before, after = np.full((2, count + BAND), -np.inf)
    before[0] = after[count] = 0
    for start in range(count):
        ends = slice(start + 1, start + 1 + BAND)
        before[ends] = np.logaddexp(before[ends], before[start] + scores[start])
    for start in reversed(range(count)):
        after[start] = np.logaddexp.reduce(scores[start] + after[start + 1 : start + 1 + BAND])
    chance = np.clip(np.exp(before + after - after[0])[1:count], *_CHANCE_LIMITS)
    return np.log(chance / (1 - chance))


def crossing_links(band: np.ndarray, setting: Setting) -> np.ndarray:
    """The log of how much crosses each cut when every shot spreads one unit of link over similar shots nearby."""
    count = len(band)
    lags = np.arange(1, BAND + 1)
    later = np.arange(count)[:, None] + lags
    strength = np.exp(setting.link_sharpness * band.astype(np.float64) - lags / setting.link_reach) * (later < count)
    totals = np.bincount(later.ravel(), strength.ravel(), count + BAND) + TINY
    totals[:count] += strength.sum(axis=1)
    links = strength / totals[:count, None] + strength / totals[later]
    opened, closed = links.sum(axis=1), np.bincount(later.ravel(), links.ravel())[:count]
    crossing = np.cumsum(opened - closed)
    return np.log(crossing[:-1].clip(0) + _LEAST_CROSSING)


def likeness_terms(band: np.ndarray, lengths: np.ndarray, setting: Setting) -> np.ndarray:
    """`[cut, 4]`: the terms that the last five fields of the setting weigh."""
    prior = setting.length_before * lengths[:-1] + setting.length_after * lengths[1:] - setting.scene_cost
    odds = boundary_log_odds(band, np.exp(setting.length_weight * lengths), prior, setting)
    nearest = across(band, _NEAREST_SHOTS)[:-1].max(axis=(1, 2))
    return np.column_stack([odds, nearest, crossing_links(band, setting), shifted(lengths, 2)[:-1]])


def weigh(terms: np.ndarray, setting: Setting) -> np.ndarray:
    return terms @ [setting.posterior, setting.nearest, setting.links, setting.length_next] + setting.bias


def band_log_odds(band: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`[cut]`, from a band of similarities and the shots' standardised log lengths."""
    return weigh(likeness_terms(band, lengths, Setting()), Setting())
