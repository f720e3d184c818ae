"""How the rows of features lie in time, when they are fixed windows and not shots."""

from dataclasses import dataclass
from typing import Literal

from scenessl.core.errors import expect, within

DEFAULT_STRIDE = 0.25
MOTION = "motion"
"""The name of the stream that says how the picture moves in each window."""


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
        within(self, "", 0.001, 100_000, "stride", "fps")
        within(self, "", 0, 100_000, "window")
        expect(self.layout in ("auto", "time-first", "time-last"), "layout must be auto, time-first or time-last")

    def step(self) -> float:
        """The stride at which a video is embedded."""
        return self.stride or self.window or DEFAULT_STRIDE
