"""One picture from a given moment of a video, without decoding all that comes before."""

from pathlib import Path

import av
import numpy as np

from scenessl.core.errors import InputError
from scenessl.video.decode import Decoder
from scenessl.video.pictures import Pictures


def still(path: Path, seconds: float, lines: int) -> np.ndarray:
    # In broadcast files a seek lands late, so it is tried from further and further back.
    for margin in (0, 2, 20):
        with Decoder(path) as decoder:
            time = decoder.start + seconds
            decoder.container.seek(int(max(time - margin, 0) * av.time_base))
            shown = None
            for frame in decoder.container.decode(decoder.stream):
                if frame.time is None or frame.time > time:
                    break
                shown = frame
            if shown:
                return Pictures(shown, decoder.pixel_aspect).rgb(shown, lines)
    raise InputError(f"{path}: no picture could be found at {seconds:.1f} s")
