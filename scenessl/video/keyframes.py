"""Keyframes taken during the one pass over a video, before it is known where the shots are.

Seeking back for them would decode the film again, and misses frames in broadcast files. So a few candidate frames a
second are kept until their shot is known, and those of a long shot are thinned out as it grows.
"""

from collections.abc import Iterator
from typing import IO

import av
import numpy as np

from scenessl.core.images import decode_jpeg, encode_jpeg, resize
from scenessl.video.bars import Bars, crop
from scenessl.video.pictures import Pictures

LINES = 240
POSITIONS = np.array([0.25, 0.5, 0.75])
_CANDIDATE_LINES = 360
_KEPT = 48


class Keyframes:
    """Spools each shot's JPEGs to a file, since the black bars to crop are known only at the end."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._lengths: list[list[int]] = []
        self._lines: list[int] = []
        self._candidates: dict[int, av.VideoFrame] = {}
        self.wanted: set[int] = set()
        """Frames that are known to be keyframes, because the shots were listed beforehand."""

    def begin(self, pictures: Pictures, bars: Bars) -> None:
        self._pictures, self._bars = pictures, bars

    def offer(self, index: int, frame: av.VideoFrame) -> None:
        self._candidates[index] = self._pictures.shrink(frame, _CANDIDATE_LINES)

    def _frame_lines(self) -> int:
        """How high the whole frame must be for the picture inside its bars to have `LINES`."""
        return round(LINES / (1 - 2 * self._bars.margins()[1]))

    def close(self, start: int, end: int) -> None:
        """Takes the keyframes of a finished shot."""
        indices = np.fromiter(self._candidates, int)
        inside = indices[(indices >= start) & (indices < end)]
        pool = inside if len(inside) else indices
        chosen = pool[np.abs(pool - wanted_frames(start, end)[:, None]).argmin(axis=1)].tolist()
        lines = self._frame_lines()
        quality = 90 if lines == LINES else 97  # what will be cropped is compressed twice
        jpegs = {index: encode_jpeg(self._pictures.rgb(self._candidates[index], lines), quality) for index in {*chosen}}
        self._lengths.append([self._spool.write(jpegs[index]) for index in chosen])
        self._lines.append(lines)
        for index in indices[indices < end][:-1].tolist():
            del self._candidates[index]

    def thin(self, until: int) -> None:
        """Keeps an even spread of the candidates before `until`, which all belong to the shot in progress."""
        indices = np.array([index for index in self._candidates if index < until and index not in self.wanted])
        if len(indices) > _KEPT:
            spread = np.linspace(indices[0], indices[-1], _KEPT)
            for index in np.delete(indices, np.abs(indices - spread[:, None]).argmin(axis=1)).tolist():
                del self._candidates[index]

    def __iter__(self) -> Iterator[list[bytes]]:
        """Each shot's JPEGs, `LINES` high and without black bars."""
        across, down = self._bars.margins()
        width, height = self._pictures.display_size
        width = max(round(LINES * width * (1 - 2 * across) / (height * (1 - 2 * down))), 1)

        def cropped(jpeg: bytes) -> bytes:
            return encode_jpeg(resize(crop(decode_jpeg(jpeg), (across, down)), width, LINES))

        self._spool.seek(0)
        for lengths, lines in zip(self._lengths, self._lines):
            jpegs = [self._spool.read(length) for length in lengths]
            yield jpegs if (lines, across, down) == (LINES, 0, 0) else [cropped(jpeg) for jpeg in jpegs]


def wanted_frames(start: int, end: int) -> np.ndarray:
    return start + ((end - start) * POSITIONS).astype(int)
