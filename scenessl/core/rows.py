"""How the rows of features lie in time, when they are fixed windows and not shots."""

import math
from dataclasses import dataclass
from typing import Literal

from scenessl.core.errors import require

DEFAULT_STRIDE = 0.25


@dataclass(frozen=True)
class Windowing:
    stride: float
    """Seconds from one row to the next."""
    window: float
    """The seconds that a row's keyframes are spread over; at 0 it is one frame."""


@dataclass(frozen=True)
class Rows:
    """What the rows of features stand for. Features that carry their own times need none of it.

    Args:
        stride: Seconds from one row to the next. Videos are embedded every 0.25 s by default.
        window: Seconds that each row sees. For videos, by default the stride, or one frame if the encoder reads stills.
        fps: The frame rate behind another tool's arrays. With no stride, each row is one frame.
        layout: Which side of another tool's arrays is time.
    """

    stride: float | None = None
    window: float | None = None
    fps: float | None = None
    layout: Literal["auto", "time-first", "time-last"] = "auto"

    def __post_init__(self) -> None:
        for name in ("stride", "fps"):
            value = getattr(self, name)
            require(value is None or 1e-3 <= value <= 1e5, f"{name} is {value}, but must be from 0.001 to 100,000")
        require(0 <= (self.window or 0) < math.inf, f"window is {self.window}, but must be 0 or more seconds")
        require(self.layout in ("auto", "time-first", "time-last"), "layout must be auto, time-first or time-last")
