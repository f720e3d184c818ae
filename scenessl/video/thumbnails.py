"""The tiny pictures in which shots are found."""

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane

from scenessl.video.pictures import Converter

WIDTH, HEIGHT = 64, 32
SHAPE = (HEIGHT * 3 // 2, WIDTH)
"""A thumbnail is uint8 YUV 4:2:0 in one array: the rows of luma, and then the two planes of chroma."""

_PLANAR = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p"}


class Thumbnails:
    """Shrinks one video's frames as they are stored, neither turned nor tone-mapped."""

    def __init__(self, origin: object) -> None:
        self._convert = Converter(origin)

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        upright = frame.height > frame.width
        is_bottom_up = frame.planes[0].line_size < 0
        if frame.format.name not in _PLANAR or is_bottom_up:
            width, height = (2 * HEIGHT, 2 * WIDTH) if upright else (2 * WIDTH, 2 * HEIGHT)
            frame = self._convert(frame, width, height, "yuv420p", interpolation="FAST_BILINEAR")
        y, u, v = frame.planes
        # Sampling at twice the size and averaging is as good as averaging every pixel, at a cost that does not grow
        # with the frame.
        luma = cv2.resize(_sampled(y, 2 * WIDTH, 2 * HEIGHT, upright), (WIDTH, HEIGHT))
        chroma = [_sampled(plane, WIDTH // 2, HEIGHT // 2, upright) for plane in (u, v)]
        return np.concatenate([luma, *chroma], axis=None).reshape(SHAPE)


def _sampled(plane: VideoPlane, width: int, height: int, upright: bool) -> np.ndarray:
    """An upright picture is laid on its side, so that it keeps roughly its shape."""
    pixels = np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), 0, (plane.line_size, 1))
    if upright:
        return cv2.transpose(cv2.resize(pixels, (height, width)))
    return cv2.resize(pixels, (width, height))
