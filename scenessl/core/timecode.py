"""SMPTE timecode, with whole-number arithmetic so that nothing drifts."""

import re
from dataclasses import dataclass
from fractions import Fraction

from scenessl.core.timeline import Source

_LABEL = re.compile(r"(\d\d)[:;](\d\d)[:;](\d\d)([:;.])(\d{2,3})")


@dataclass(frozen=True)
class Timecode:
    rate: Fraction
    drop_frame: bool = False
    first: int = 0
    """The count of the video's first frame."""

    @classmethod
    def of(cls, source: Source) -> "Timecode":
        """A video's own timecode, or one from zero if it has none."""
        rate = source.rate or Fraction(25)
        if not (label := _LABEL.fullmatch(source.timecode or "")):
            return cls(rate)
        drop_frame = label[4] != ":" and rate.denominator == 1001 and round(rate) % 30 == 0
        return cls(rate, drop_frame, cls(rate, drop_frame).frames_to(label[0]))

    @property
    def _base(self) -> int:
        return max(round(self.rate), 1)

    @property
    def _dropped(self) -> int:
        """Labels skipped at the start of each minute but every tenth."""
        return self._base // 15 if self.drop_frame else 0

    def frames_to(self, label: str) -> int:
        """Frames from the video's first frame to a label."""
        hours, minutes, seconds, frames = map(int, re.split("[:;.]", label))
        minutes += 60 * hours
        return (60 * minutes + seconds) * self._base + frames - self._dropped * (minutes - minutes // 10) - self.first

    def label(self, frame: int) -> str:
        """Of a frame counted from the video's first."""
        count, minute = self.first + frame, 60 * self._base - self._dropped
        tens, rest = divmod(count, 10 * minute + self._dropped)
        count += self._dropped * (9 * tens + max(rest - self._dropped, 0) // minute)
        seconds, frames = divmod(count, self._base)
        mark = ";" if self.drop_frame else ":"
        return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{mark}{frames:02}"
