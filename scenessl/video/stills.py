"""One picture from a given moment of a video, without decoding all that comes before."""

from fractions import Fraction
from pathlib import Path

import numpy as np

from scenessl.video.decode import Decoder
from scenessl.video.pictures import Pictures, progressive


def still(path: Path, seconds: float, lines: int | None, frame_rate: float | Fraction | None = None) -> np.ndarray:
    """What a player shows at that moment, in RGB and `lines` high, or else at the video's own size."""
    with Decoder(path, exact=True, frame_rate=frame_rate, start=max(seconds, 0)) as decoder:
        frame = next(iter(decoder))
        pictures = Pictures(frame, decoder.pixel_aspect, path)
        return pictures.rgb(progressive(frame), lines or pictures.display_size[1])
