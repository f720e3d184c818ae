"""Pictures from given moments of a video, without decoding all that lies between them."""

from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np

from scenessl.video.clock import ROUNDING
from scenessl.video.decode import Decoder
from scenessl.video.pictures import Pictures, progressive

# A seek decodes from a keyframe anyway, so a moment that is nearer than this is reached by decoding on.
_WORTH_SEEKING_SECONDS = 3


def still(path: Path, seconds: float, lines: int | None, frame_rate: float | Fraction | None = None) -> np.ndarray:
    """What a player shows at that moment, in RGB and `lines` high, or else at the video's own size."""
    (picture,) = stills(path, [seconds], lines, frame_rate)
    return picture


def stills(
    path: Path, moments: Iterable[float], lines: int | None, frame_rate: float | Fraction | None = None
) -> Iterator[np.ndarray]:
    """The same for several moments, from the earliest to the latest."""
    left = deque(sorted(moments))
    pictures = None
    while left:
        sought = left[0]
        with Decoder(path, exact=True, frame_rate=frame_rate, start=max(sought, 0)) as decoder:
            for frame in decoder:
                pictures = pictures or Pictures(frame, decoder.pixel_aspect, path)
                frame_end = decoder.times[-1] + decoder.last_duration
                while left and (left[0] == sought or left[0] + ROUNDING < frame_end):
                    left.popleft()
                    yield pictures.rgb(progressive(frame), lines or pictures.display_size[1])
                can_seek = frame.pts is not None
                if not left or (can_seek and left[0] > frame_end + _WORTH_SEEKING_SECONDS):
                    break
