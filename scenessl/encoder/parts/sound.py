"""What the sound says: how each shot sounds, and whether the sound changes, dips or speaks on at a cut.

Every measure has a floor in decibels, so that silence or a steady bed of music says nothing.
"""

import numpy as np

from scenessl.core.signals import SOUND, Series
from scenessl.encoder.streams import Footage, register_cue, register_stream

_BACKGROUND_AND_FOREGROUND = (15, 85)  # percentiles of each band over time
_QUIETEST_BAND = -80.0
"""In decibels. What lies below is a codec's noise."""
_AUDIBLE_DB = 3.0
"""Differences that are smaller than this are not told apart."""

_CHANGE_SECONDS = 3.0
_CHANGE_WEIGHT = 0.3
_DIP_SECONDS = 0.5
_DIP_CONTEXT_SECONDS = 5.0
_DIP_WEIGHT = 0.2
_MOST_DEVIATIONS = 6

_VOICE_BANDS = slice(4, 22)  # about 300 to 3,500 Hz
_VOICE_SECONDS = 0.75
_PAUSE_SECONDS = 0.15
_FOREGROUND_DB = 10.0
_SPEECH_WEIGHT = -0.5
"""Speech is told only roughly from other sounds that come in bursts."""


def _sound_of(footage: Footage) -> Series | None:
    if footage.windowing or footage.timeline.seconds is None or SOUND not in footage.signals.series:
        return None
    sound = footage.signals.series[SOUND]
    return Series(sound.rate, np.maximum(sound.values, _QUIETEST_BAND, dtype=np.float32))


def _loudness(spectrum: np.ndarray) -> np.ndarray:
    """The decibels of each row's bands together."""
    return 10 * np.log10(np.sum(10 ** (spectrum / 10), axis=1))


def _profile(sound: Series, start: float, end: float) -> np.ndarray:
    """The levels of the background and of the foreground in each band. Outside the recording there is silence."""
    rows = sound.between(start, max(end, start + 1 / sound.rate))
    if not len(rows):
        rows = np.full((1, sound.values.shape[1]), _QUIETEST_BAND)
    return np.percentile(rows, _BACKGROUND_AND_FOREGROUND, axis=0).ravel()


def _unusual(decibels: np.ndarray) -> np.ndarray:
    """In standard deviations from the film's usual cut."""
    deviations = (decibels - np.median(decibels)) / max(decibels.std(), _AUDIBLE_DB)
    return deviations.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)


@register_stream("sound")
def shot_sounds(footage: Footage) -> np.ndarray | None:
    """How each shot's profile differs from the film's mean."""
    sound = _sound_of(footage)
    if sound is None:
        return None
    profiles = np.array([_profile(sound, start, end) for start, end in footage.shot_times()])
    profiles -= profiles.mean(axis=0)
    return profiles if profiles.std() > _AUDIBLE_DB else None


@register_cue("sound_change")
def sound_change(footage: Footage) -> np.ndarray | None:
    """How far the seconds after a cut sound from those before it."""
    sound = _sound_of(footage)
    if sound is None:
        return None
    changes = []
    for cut in footage.cut_times():
        before, after = _profile(sound, cut - _CHANGE_SECONDS, cut), _profile(sound, cut, cut + _CHANGE_SECONDS)
        changes.append(np.abs(after - before).mean())
    return _CHANGE_WEIGHT * _unusual(np.array(changes))


@register_cue("sound_dip")
def sound_dip(footage: Footage) -> np.ndarray | None:
    """How far the quietest moment at a cut lies below the loudness around it."""
    sound = _sound_of(footage)
    if sound is None:
        return None
    level = Series(sound.rate, _loudness(sound.values)[:, None])
    dips = []
    for cut in footage.cut_times():
        at_cut = level.between(cut - _DIP_SECONDS, cut + _DIP_SECONDS)
        around = level.between(cut - _DIP_CONTEXT_SECONDS, cut + _DIP_CONTEXT_SECONDS)
        dips.append(np.median(around) - at_cut.min() if len(at_cut) else 0.0)
    return _DIP_WEIGHT * _unusual(np.array(dips))


def _speaks_across(voice: Series, cut: float) -> bool:
    """Speech stands out from the background, and rises and falls with its syllables."""
    before, after = voice.between(cut - _VOICE_SECONDS, cut), voice.between(cut, cut + _VOICE_SECONDS)
    pause = max(round(_PAUSE_SECONDS * voice.rate), 1)
    if min(len(before), len(after)) <= pause:
        return False
    around = voice.between(cut - _CHANGE_SECONDS, cut + _CHANGE_SECONDS)
    background = np.percentile(around, _BACKGROUND_AND_FOREGROUND[0])
    stands_out = min(before[-pause:].max(), after[:pause].max()) > background + _FOREGROUND_DB
    has_syllables = all(np.abs(np.diff(side, axis=0)).mean() > _AUDIBLE_DB for side in (before, after))
    return bool(stands_out and has_syllables)


@register_cue("speech")
def speech(footage: Footage) -> np.ndarray | None:
    """A voice that runs across a cut ties its two shots together."""
    sound = _sound_of(footage)
    if sound is None:
        return None
    voice = Series(sound.rate, _loudness(sound.values[:, _VOICE_BANDS])[:, None])
    return _SPEECH_WEIGHT * np.array([_speaks_across(voice, cut) for cut in footage.cut_times()])
