"""Writing pictures as a video."""

from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np

from scenessl.runtime.files import atomic


def write_video(path: Path, images: Iterable[np.ndarray], fps: int) -> None:
    """RGB images of one even size, as an H.264 MP4."""
    with atomic(path) as temporary, av.open(str(temporary.absolute()), "w", "mp4") as container:
        stream = container.add_stream("libx264", fps, {"preset": "veryfast"})
        for number, image in enumerate(images):
            if not number:
                stream.codec_context.height, stream.codec_context.width, _ = image.shape
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
