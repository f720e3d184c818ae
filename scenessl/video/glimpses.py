"""A video as tiny grey pictures at a steady rate, which look the same in any copy of it."""

from pathlib import Path

import av
import cv2
import numpy as np

from scenessl.core.timeline import Source
from scenessl.runtime.progress import Report
from scenessl.video.colours import LIMITED_RANGE
from scenessl.video.decode import Decoder
from scenessl.video.pictures import Converter, Orientation

RATE = 8
WIDTH, HEIGHT = 20, 12
_SAMPLED = (160, 96)
_BAR_LEVEL = 28
"""The brightest that a black bar gets, where black is 16."""
_BAR_JITTER = 2
"""Compression moves the edge of a bar by up to this many lines, which must not pass for movement."""
_WIDEST_BAR = 0.36
"""As a share of the side: an upright phone's picture in a 16:9 frame has bars of 0.34."""


def _bar(brightest: np.ndarray) -> int:
    """The lines to drop from both ends of one side."""
    lit = np.flatnonzero(brightest > _BAR_LEVEL)
    lines = min(lit[0], len(brightest) - 1 - lit[-1]) if len(lit) else 0
    return int(lines) if lines <= _WIDEST_BAR * len(brightest) else 0


class _Shrinker:
    """Bars are judged picture by picture, since an excerpt may have other bars than the film around it."""

    def __init__(self, orientation: Orientation) -> None:
        self._orientation = orientation
        self._bars = np.zeros(2, int)

    def __call__(self, luma: np.ndarray) -> np.ndarray:
        bars = np.array([_bar(luma.max(axis=1)), _bar(luma.max(axis=0))])
        self._bars = np.where(np.abs(bars - self._bars) > _BAR_JITTER, bars, self._bars)
        top, left = self._bars
        inside = self._orientation.apply(luma[top : luma.shape[0] - top, left : luma.shape[1] - left])
        shrunk = cv2.resize(np.ascontiguousarray(inside), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        return np.rint(shrunk).astype(np.uint8)


def _luma(convert: Converter, frame: av.VideoFrame) -> np.ndarray:
    sampled = convert(frame, *_SAMPLED, "yuv420p", interpolation="FAST_BILINEAR", dst_color_range=LIMITED_RANGE)
    plane = sampled.planes[0]
    return np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), 0, (plane.line_size, 1))


def take_glimpses(path: Path, source: Source, threads: int = 0, report: Report = lambda done: None) -> np.ndarray:
    """`[step, h, w]`. Each is the mean of its frames, so that the frame rate of a copy does not matter."""
    glimpses: list[np.ndarray] = []
    convert = Converter(path)
    total, frames = np.zeros(_SAMPLED[::-1], np.float32), 0
    with Decoder(path, threads, frame_rate=source.rate) as decoder:
        for frame in decoder:
            if len(decoder.times) == 1:
                shrink = _Shrinker(Orientation.of(frame))
            step = int(decoder.times[-1] * RATE + 1e-6)
            if frames and step > len(glimpses):
                # At a low frame rate a picture stays up for several steps.
                glimpses += [shrink(total / frames)] * (step - len(glimpses))
                total[:], frames = 0, 0
                report(decoder.done)
            elif not frames:
                glimpses += [np.zeros((HEIGHT, WIDTH), np.uint8)] * (step - len(glimpses))  # before the first picture
            total += _luma(convert, frame)
            frames += 1
    glimpses.append(shrink(total / frames))
    return np.stack(glimpses)
