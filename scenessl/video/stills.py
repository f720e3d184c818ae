"""Pictures from given moments of a video, without decoding all that lies between them."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import av
import numpy as np

from scenessl.runtime.files import stamp
from scenessl.video.clock import ROUNDING
from scenessl.video.decode import Decoder
from scenessl.video.pictures import Pictures, progressive

# A seek decodes from a keyframe anyway, so a moment that is nearer than this is reached by decoding on.
_WORTH_SEEKING_SECONDS = 3


class _Camera:
    """Makes pictures of one height from one video's frames, for any thread."""

    def __init__(self, lines: int | None) -> None:
        self._lines = lines
        self._pictures: Pictures | None = None
        self._converting = threading.Lock()

    def picture(self, frame: av.VideoFrame, decoder: Decoder) -> np.ndarray:
        with self._converting:
            self._pictures = self._pictures or Pictures(frame, decoder.pixel_aspect, decoder.path)
            return self._pictures.rgb(progressive(frame), self._lines or self._pictures.display_size[1])


@lru_cache(maxsize=8)
def _camera(_path: Path, _version: str, lines: int | None) -> _Camera:
    """Kept from one still to the next, since the conversion of HDR takes seconds to set up."""
    return _Camera(lines)


def still(path: Path, seconds: float, lines: int | None, frame_rate: float | Fraction | None = None) -> np.ndarray:
    """What a player shows at that moment, in RGB and `lines` high, or else at the video's own size."""
    (picture,) = stills(path, [seconds], lines, frame_rate)
    return picture


def stills(
    path: Path, moments: Iterable[float], lines: int | None, frame_rate: float | Fraction | None = None
) -> Iterator[np.ndarray]:
    """The same for several moments, from the earliest to the latest."""
    left = deque(sorted(moments))
    while left:
        with Decoder(path, exact=True, frame_rate=frame_rate, start=max(left[0], 0)) as decoder:
            camera = _camera(path, stamp(path), lines)
            for frame in decoder:
                frame_end = decoder.times[-1] + decoder.last_duration
                while left and left[0] + ROUNDING < frame_end:
                    left.popleft()
                    yield camera.picture(frame, decoder)
                can_seek = frame.pts is not None
                if not left or (can_seek and left[0] > frame_end + _WORTH_SEEKING_SECONDS):
                    break
