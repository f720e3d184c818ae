"""What the sound says: how each shot sounds, and whether the sound changes, dips or speaks on at a cut.

Under a steady bed of music or noise, a cut's sound counts only where it goes beyond what the middles of shots show.
"""

from collections.abc import Callable

import numpy as np

from scenessl.core.signals import SOUND, Series
from scenessl.encoder.config import QUIETEST_BAND
from scenessl.encoder.streams import Footage, register_cue, register_stream

_BACKGROUND_AND_FOREGROUND = (15, 85)  # percentiles of each band over time
_AUDIBLE_DB = 3.0
"""Differences that are smaller than this are not told apart."""

_STEADY_SECONDS = 10
"""Sound is steady if stretches of this length cannot be told apart."""
_BED_PERCENTILE = 95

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
    """From the first shot's start on, since what lies before a stretch was not listened to and is no silence."""
    if footage.windowing or footage.timeline.seconds is None or SOUND not in footage.signals.series:
        return None
    sound, times = footage.signals.series[SOUND], footage.shot_times()
    return Series(sound.rate, np.maximum(sound.between(times[0, 0], times[-1, 1]), QUIETEST_BAND, dtype=np.float32))


def _shots_in_sound(footage: Footage) -> np.ndarray:
    """`[unit, 2]` seconds on the clock of `_sound_of`."""
    times = footage.shot_times()
    return times - times[0, 0]


def _loudness(spectrum: np.ndarray) -> np.ndarray:
    """The decibels of each row's bands together."""
    return 10 * np.log10(np.sum(10 ** (spectrum / 10), axis=1))


def _profile(sound: Series, start: float, end: float) -> np.ndarray:
    """The levels of the background and of the foreground in each band. Outside the recording there is silence."""
    rows = sound.between(start, max(end, start + 1 / sound.rate))
    if not len(rows):
        rows = np.full((1, sound.values.shape[1]), QUIETEST_BAND)
    return np.percentile(rows, _BACKGROUND_AND_FOREGROUND, axis=0).ravel()


def _is_audible(profiles: np.ndarray) -> bool:
    """Whether some profiles differ."""
    return bool((profiles - profiles.mean(axis=0)).std() > _AUDIBLE_DB)


def _is_steady(sound: Series, footage: Footage) -> bool:
    starts = np.arange(0, _shots_in_sound(footage)[-1, 1] - _STEADY_SECONDS, _STEADY_SECONDS)
    profiles = np.array([_profile(sound, start, start + _STEADY_SECONDS) for start in starts])
    return len(profiles) > 1 and not _is_audible(profiles)


def _at_cuts(footage: Footage, measure: Callable[[Series, float], float]) -> np.ndarray | None:
    """A measure of the sound around a moment, taken at each cut."""
    sound = _sound_of(footage)
    if sound is None:
        return None
    shots = _shots_in_sound(footage)
    at_cuts = np.array([measure(sound, cut) for cut in shots[1:, 0]], float)
    if not _is_steady(sound, footage):
        return at_cuts
    in_shots = np.array([measure(sound, middle) for middle in shots.mean(axis=1)], float)
    return np.maximum(at_cuts - np.percentile(in_shots, _BED_PERCENTILE, method="higher"), 0)


def _unusual(decibels: np.ndarray) -> np.ndarray:
    """In standard deviations from the film's usual cut."""
    deviations = (decibels - np.median(decibels)) / max(decibels.std(), _AUDIBLE_DB)
    return deviations.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)


@register_stream("sound")
def shot_sounds(footage: Footage) -> np.ndarray | None:
    """How each shot's profile differs from the film's mean."""
    sound = _sound_of(footage)
    if sound is None or _is_steady(sound, footage):
        return None
    profiles = np.array([_profile(sound, start, end) for start, end in _shots_in_sound(footage)])
    return profiles - profiles.mean(axis=0) if _is_audible(profiles) else None


def _change(sound: Series, moment: float) -> float:
    before, after = _profile(sound, moment - _CHANGE_SECONDS, moment), _profile(sound, moment, moment + _CHANGE_SECONDS)
    return np.abs(after - before).mean()


@register_cue("sound_change")
def sound_change(footage: Footage) -> np.ndarray | None:
    """How far the seconds after a cut sound from those before it."""
    changes = _at_cuts(footage, _change)
    return None if changes is None else _CHANGE_WEIGHT * _unusual(changes)


def _dip(sound: Series, moment: float) -> float:
    near = _loudness(sound.between(moment - _DIP_SECONDS, moment + _DIP_SECONDS))
    around = _loudness(sound.between(moment - _DIP_CONTEXT_SECONDS, moment + _DIP_CONTEXT_SECONDS))
    return np.median(around) - near.min() if len(near) else 0


@register_cue("sound_dip")
def sound_dip(footage: Footage) -> np.ndarray | None:
    """How far the quietest moment at a cut lies below the loudness around it."""
    dips = _at_cuts(footage, _dip)
    return None if dips is None else _DIP_WEIGHT * _unusual(dips)


def _is_spoken(sound: Series, moment: float) -> bool:
    """Speech stands out from the background, and rises and falls with its syllables."""

    def voice(start: float, end: float) -> np.ndarray:
        return _loudness(sound.between(moment + start, moment + end)[:, _VOICE_BANDS])

    before, after = voice(-_VOICE_SECONDS, 0), voice(0, _VOICE_SECONDS)
    pause = max(round(_PAUSE_SECONDS * sound.rate), 1)
    if min(len(before), len(after)) <= pause:
        return False
    background = np.percentile(voice(-_CHANGE_SECONDS, _CHANGE_SECONDS), _BACKGROUND_AND_FOREGROUND[0])
    stands_out = min(before[-pause:].max(), after[:pause].max()) > background + _FOREGROUND_DB
    has_syllables = all(np.abs(np.diff(side)).mean() > _AUDIBLE_DB for side in (before, after))
    return bool(stands_out and has_syllables)


@register_cue("speech")
def speech(footage: Footage) -> np.ndarray | None:
    """A voice that runs across a cut ties its two shots together."""
    is_spoken = _at_cuts(footage, _is_spoken)
    return None if is_spoken is None else _SPEECH_WEIGHT * is_spoken
