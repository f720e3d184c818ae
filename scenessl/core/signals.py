"""What the one pass over a video notes besides its shots and keyframes. Times are seconds on the timeline's clock."""

from dataclasses import dataclass, field

import numpy as np

from scenessl.core.errors import expect

SOUND = "sound"
"""The series of the sound's spectrum: decibels in mel bands, where 0 is a tone at full scale."""
SILENCE = -100.0
"""The least that a band of the spectrum holds."""


@dataclass(frozen=True)
class Subtitle:
    start: float
    end: float
    text: str


@dataclass(frozen=True, eq=False)
class Series:
    """Something measured at a steady rate. Row i covers the time from `i / rate` up to `(i + 1) / rate`."""

    rate: float
    values: np.ndarray
    """`[step, dim]`."""

    def __post_init__(self) -> None:
        expect(0 < self.rate < 1e6, f"a series cannot have {self.rate} steps a second")
        is_matrix = self.values.ndim == 2 and self.values.dtype.kind in "fiub"
        expect(is_matrix, f"a series is a [step, dim] matrix of numbers, not of shape {self.values.shape}")
        expect(np.isfinite(self.values).all(), "a series holds NaN or infinity")

    def between(self, start: float, end: float) -> np.ndarray:
        """The rows of a stretch of time, of which there may be none."""
        first, last = (max(round(seconds * self.rate), 0) for seconds in (start, end))
        return self.values[first:last]


@dataclass(frozen=True, eq=False)
class Signals:
    series: dict[str, Series] = field(default_factory=dict)
    subtitles: list[Subtitle] = field(default_factory=list)
    """In the order of their starts."""
