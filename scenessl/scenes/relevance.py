"""Whether a film's sound and its subtitles have anything to do with its scenes.

Songs laid over a film, and subtitles that are out of step with it, speak as loudly as any others, but at random. Each
test here is a log Bayes factor, given the chances that the rest of the evidence gives to the cuts.
"""

import numpy as np

from scenessl.core.features import Features
from scenessl.core.signals import SOUND, Series
from scenessl.encoder.config import QUIETEST_BAND

_SOUND_EVIDENCE = ("sound", "sound_change", "sound_dip")
SUBTITLE_CUE = "subtitle"

_AROUND_SECONDS = 2.0
_AT_CUT_SECONDS = 0.5
_COMPARED_MOMENTS = 1000
_LEAST_FOR_SOUND = 0.0
_LEAST_FOR_SUBTITLES = -1.0
"""Most subtitles are in step, so it takes evidence to set them aside."""
_RATE_LIMITS = (1e-3, 1 - 1e-3)


def _sound_events(sound: Series, moments: np.ndarray) -> np.ndarray:
    """`[moment, 2]`: how far the sound changes at each, and how far it dips."""
    reach, near = (max(round(seconds * sound.rate), 1) for seconds in (_AROUND_SECONDS, _AT_CUT_SECONDS))
    steps = np.rint(moments * sound.rate).astype(int)[:, None] + np.arange(-reach, reach)
    spectra = np.maximum(sound.values.take(steps, axis=0, mode="clip"), QUIETEST_BAND, dtype=np.float32)
    changes = np.abs(spectra[:, reach:].mean(axis=1) - spectra[:, :reach].mean(axis=1)).mean(axis=1)
    levels = spectra.mean(axis=2)
    dips = np.median(levels, axis=1) - levels[:, reach - near : reach + near].min(axis=1)
    return np.column_stack([changes, dips])


def _sound_follows_scenes(sound: Series, shots: np.ndarray, chances: np.ndarray) -> bool:
    """Whether it changes or dips more at the likely boundaries than it does inside shots."""
    start = shots[0, 0]
    sound, shots = Series(sound.rate, sound.between(start, shots[-1, 1])), shots - start
    if not len(sound.values):
        return False
    moments = np.linspace(0, shots[-1, 1], _COMPARED_MOMENTS)
    starts, ends = shots[shots[:, 0].searchsorted(moments, "right") - 1].T
    is_inside = np.minimum(moments - starts, ends - moments) > _AT_CUT_SECONDS
    at_cuts, inside = _sound_events(sound, shots[1:, 0]), _sound_events(sound, moments[is_inside])
    # Where the sound is unrelated, this rarity is spread evenly from 0 to 1. At a boundary it is taken to have the
    # density 1 / (2 sqrt(rarity)).
    rarity = ((inside >= at_cuts[:, None]).sum(axis=1) + 1) / (len(inside) + 1)
    for_changes, for_dips = np.log(1 + chances[:, None] * (1 / (2 * np.sqrt(rarity)) - 1)).sum(axis=0)
    return bool(np.logaddexp(for_changes, for_dips) - np.log(2) > _LEAST_FOR_SOUND)


def _subtitles_follow_scenes(cue: np.ndarray, chances: np.ndarray) -> bool:
    """Whether they run across the likely boundaries as much more rarely as their cue supposes."""
    is_crossed = cue < 0
    relative_rates = 1 - chances + chances * np.exp(cue.min())
    if_unrelated = np.clip(is_crossed.mean(), *_RATE_LIMITS)
    if_in_step = np.clip(if_unrelated * relative_rates / relative_rates.mean(), *_RATE_LIMITS)
    ratios = np.where(is_crossed, if_in_step / if_unrelated, (1 - if_in_step) / (1 - if_unrelated))
    return bool(np.log(ratios).sum() > _LEAST_FOR_SUBTITLES)


def in_doubt(features: Features) -> set[str]:
    """The streams and cues of a film that can be put to the test."""
    names = {SUBTITLE_CUE}
    if SOUND in features.signals.series and features.timeline.seconds is not None:
        names.update(_SOUND_EVIDENCE)
    return names & {*features.streams, *features.cues} if len(features.timeline) > 1 else set()


def unrelated(features: Features, chances: np.ndarray) -> set[str]:
    """Those in doubt that fail it. The `[cut]` chances must owe nothing to them."""
    failed, doubted, shots = set(), in_doubt(features), features.timeline.seconds
    of_sound = doubted - {SUBTITLE_CUE}
    if of_sound and shots is not None and not _sound_follows_scenes(features.signals.series[SOUND], shots, chances):
        failed |= of_sound
    if SUBTITLE_CUE in doubted and not _subtitles_follow_scenes(features.cues[SUBTITLE_CUE], chances):
        failed.add(SUBTITLE_CUE)
    return failed
