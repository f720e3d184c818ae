"""What every pass over a video does: decode ahead, watch for black bars, and describe the file at the end."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import av

from scenessl.core.errors import require
from scenessl.core.timeline import Source
from scenessl.runtime.files import signature
from scenessl.runtime.progress import Report
from scenessl.video.bars import Bars
from scenessl.video.decode import Decoder
from scenessl.video.keyframes import Keyframes
from scenessl.video.pictures import Pictures

_CANDIDATES_A_SECOND = 6
_BAR_LINES = 360
_AHEAD_PIXELS = 24_000_000


class Viewing:
    pictures: Pictures

    def __init__(self, decoder: Decoder, keyframes: Keyframes | None, report: Report) -> None:
        self._decoder, self._keyframes, self._report, self._bars = decoder, keyframes, report, Bars()
        # Variable-rate files declare rates that no stretch of them has.
        self.fps = min(max(float(decoder.rate), 5), 60)
        self.stride = max(round(self.fps / _CANDIDATES_A_SECOND), 1)

    def frames(self) -> Generator[tuple[int, av.VideoFrame], None, None]:
        """Numbered, and decoded on another thread while the ones before them are analysed."""
        decoder = self._decoder
        frames = enumerate(decoder)
        count = min(max(_AHEAD_PIXELS // max(decoder.pixels, 1), 2), 48)
        with ThreadPoolExecutor(1) as thread:
            coming = thread.submit(list, islice(frames, count))
            while ready := coming.result():
                coming = thread.submit(list, islice(frames, count))
                for index, frame in ready:
                    self._see(index, frame)
                    yield index, frame
        require(len(decoder.times) > 1 or decoder.partial, f"{decoder.path}: is a still picture, not a video")

    def _see(self, index: int, frame: av.VideoFrame) -> None:
        if not index:
            self.pictures = Pictures(frame, self._decoder.pixel_aspect)
            if self._keyframes:
                self._keyframes.begin(self.pictures, self._bars)
        if index % (self.stride if index < 256 else 8 * self.stride) == 0:
            self._bars.add(self.pictures.grey(frame, min(self.pictures.display_size[1], _BAR_LINES)))
            self._report(self._decoder.done)

    def source(self) -> Source:
        decoder, (width, height) = self._decoder, self.pictures.display_size
        left, top = (round(margin * size) for margin, size in zip(self._bars.margins(), (width, height)))
        return Source(
            path=str(decoder.path.absolute()),
            signature=signature(decoder.path),
            fps=str(decoder.rate),
            display_size=[width, height],
            picture=[left, top, width - 2 * left, height - 2 * top],
            timecode=decoder.timecode,
            partial=bool(decoder.partial),
            offset=round(float(decoder.times[0]), 6),
        )
