"""SMPTE timecode, with whole-number arithmetic so that nothing drifts."""

import re
from dataclasses import dataclass
from fractions import Fraction

from scenessl.core.timeline import Source

LABEL = re.compile(r"\d\d[:;]\d\d[:;]\d\d[:;.]\d{2,3}")
_WHOLE_SECONDS = slice(0, len("HH:MM:SS"))
_LEAST_TIMECODE_RATE = 24
_MOST_TIMECODE_RATE = 60


@dataclass(frozen=True)
class Timecode:
    rate: Fraction
    drop_frame: bool = False
    first: int = 0
    """The count of the video's first frame."""

    @classmethod
    def of(cls, source: Source, written_like: str | None = None) -> "Timecode":
        """A video's timecode. If it has none it counts from zero, dropping frames if the label `written_like` does."""
        rate = source.rate or Fraction(25)
        label = source.timecode or ""
        if not LABEL.fullmatch(label):
            return cls(rate, written_like is not None and _is_drop_frame(written_like, rate))
        drop_frame = _is_drop_frame(label, rate)
        return cls(rate, drop_frame, cls(rate, drop_frame).frames_to(label))

    @property
    def _base(self) -> int:
        return max(round(self.rate), 1)

    @property
    def _dropped(self) -> int:
        """Labels skipped at the start of each minute but every tenth."""
        return self._base // 15 if self.drop_frame else 0

    def frames_to(self, label: str) -> int:
        """Frames from the video's first frame to a label."""
        hours, minutes, seconds, frames = _numbers(label)
        minutes += 60 * hours
        return (60 * minutes + seconds) * self._base + frames - self._dropped * (minutes - minutes // 10) - self.first

    def has(self, label: str) -> bool:
        """Whether the count ever shows a label. It never shows 00:00:01:99, nor one that drop-frame skips."""
        return _numbers(self.label(self.frames_to(label))) == _numbers(label)

    def label(self, frame: int) -> str:
        """Of a frame counted from the video's first."""
        count = self.first + frame
        short_minute = 60 * self._base - self._dropped
        tens_of_minutes, rest = divmod(count, 10 * short_minute + self._dropped)
        short_minutes_begun = 9 * tens_of_minutes + max(rest - self._dropped, 0) // short_minute
        seconds, frames = divmod(count + self._dropped * short_minutes_begun, self._base)
        mark = ";" if self.drop_frame else ":"
        return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{mark}{frames:02}"


def label_at_full_rate(label: str, count: int, rate: Fraction) -> str:
    """From 48 frames a second up, cameras count timecode at a half or a quarter of the video's rate.

    The track's rate is the one at which its `count` of frames from midnight reaches the seconds of its `label`.
    """
    if not LABEL.fullmatch(label):
        return label
    drop_frame = _is_drop_frame(label, rate)
    for frames_a_count in range(1, round(rate) // _LEAST_TIMECODE_RATE + 1):
        full = Timecode(rate, drop_frame).label(count * frames_a_count)
        if full[_WHOLE_SECONDS] == label[_WHOLE_SECONDS]:
            return full
    return label


def could_start_a_video(label: str, rate: Fraction | None) -> bool:
    """Footage that was slowed down keeps the timecode of the rate that it was shot at."""
    if not LABEL.fullmatch(label):
        return False
    _, minutes, seconds, frames = _numbers(label)
    return minutes < 60 and seconds < 60 and frames < max(rate or 0, _MOST_TIMECODE_RATE)


def _numbers(label: str) -> list[int]:
    return [int(number) for number in re.split("[:;.]", label)]


def _is_drop_frame(label: str, rate: Fraction) -> bool:
    return label[_WHOLE_SECONDS.stop] != ":" and rate.denominator == 1001 and round(rate) % 30 == 0
