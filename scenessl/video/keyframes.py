"""Keyframes taken during the one pass over a video, before it is known where the shots are.

Seeking back for them would decode the film again, and misses frames in broadcast files. So a few candidate frames a
second are kept until their shot is known, and those of a long shot are thinned out as it grows.
"""

import os
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, NamedTuple

import av
import numpy as np

from scenessl.runtime.images import decode_jpeg, encode_jpeg, resize
from scenessl.video.bars import Bars, crop
from scenessl.video.pictures import Pictures

LINES = 240
POSITIONS = np.array([0.25, 0.5, 0.75])
_CANDIDATE_LINES = 360
_MOST_CANDIDATES = 48  # of the shot in progress
_QUALITY = 90
_QUALITY_BEFORE_CROPPING = 97  # cropping compresses the picture again
_CACHED_JPEGS = 64


class _Spooled(NamedTuple):
    offset: int
    length: int
    lines: int


class Keyframes:
    """Spools each shot's JPEGs to a file, since the black bars to crop are known only at the end."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._kept: list[_Spooled] = []
        self.units: list[list[int]] = []
        """Each unit's keyframes, by the numbers that `keep` gave them."""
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

    def keep(self, frame: av.VideoFrame) -> int:
        """Makes a keyframe of a frame, and returns its number."""
        return self._spool_jpeg(self._pictures.shrink(frame, _CANDIDATE_LINES))

    def _spool_jpeg(self, shrunk: av.VideoFrame) -> int:
        lines = self._frame_lines()
        jpeg = encode_jpeg(self._pictures.rgb(shrunk, lines), _QUALITY if lines == LINES else _QUALITY_BEFORE_CROPPING)
        offset = self._spool.seek(0, os.SEEK_END)
        self._spool.write(jpeg)
        self._kept.append(_Spooled(offset, len(jpeg), lines))
        return len(self._kept) - 1

    def close(self, start: int, end: int) -> None:
        """Takes the keyframes of a finished shot from among the given frames of it."""
        indices = np.fromiter(self._candidates, int)
        inside = indices[(indices >= start) & (indices < end)]
        pool = inside if len(inside) else indices
        chosen = _nearest(pool, wanted_frames(start, end)).tolist()
        kept = {index: self._spool_jpeg(self._candidates[index]) for index in set(chosen)}
        self.units.append([kept[index] for index in chosen])
        # The last one stays, in case the next shot is too short to have any.
        for index in indices[indices < end][:-1].tolist():
            del self._candidates[index]

    def thin(self, until: int) -> None:
        """Keeps an even spread of the candidates before `until`, which all belong to the shot in progress."""
        indices = np.array([index for index in self._candidates if index < until and index not in self.wanted])
        if len(indices) > _MOST_CANDIDATES:
            spread = np.linspace(indices[0], indices[-1], _MOST_CANDIDATES)
            for index in np.setdiff1d(indices, _nearest(indices, spread)).tolist():
                del self._candidates[index]

    def __iter__(self) -> Iterator[list[bytes]]:
        return self.since(0)

    def since(self, first_unit: int) -> Iterator[list[bytes]]:
        """Each unit's JPEGs, `LINES` high and without the black bars that are known so far."""
        across, down = self._bars.margins()
        width, height = self._pictures.display_size
        width = max(round(LINES * width * (1 - 2 * across) / (height * (1 - 2 * down))), 1)

        @lru_cache(_CACHED_JPEGS)
        def cropped(number: int) -> bytes:
            offset, length, lines = self._kept[number]
            self._spool.seek(offset)
            jpeg = self._spool.read(length)
            if (lines, across, down) == (LINES, 0, 0):
                return jpeg
            return encode_jpeg(resize(crop(decode_jpeg(jpeg), (across, down)), width, LINES))

        return (list(map(cropped, unit)) for unit in self.units[first_unit:])


def _nearest(indices: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return indices[np.abs(indices - wanted[:, None]).argmin(axis=1)]


def wanted_frames(start: int, end: int) -> np.ndarray:
    return start + ((end - start) * POSITIONS).astype(int)
