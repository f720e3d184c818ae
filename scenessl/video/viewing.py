"""What every pass over a video does: decode ahead, watch for black bars, and describe the file at the end."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

import av

from scenessl.core.errors import reading, require
from scenessl.core.timeline import Source, Timeline, Transition
from scenessl.runtime.files import signature
from scenessl.runtime.progress import Report
from scenessl.video.bars import Bars
from scenessl.video.decode import Decoder
from scenessl.video.keyframes import Keyframes
from scenessl.video.pictures import Pictures
from scenessl.video.seeking import first_picture

# Variable-rate files declare rates that no stretch of them has.
_LEAST_FPS, _MOST_FPS = 5, 60
_BAR_LINES = 360
# Bars are looked for often at first, so that a short video has enough looks, and then less often.
_EARLY_LOOKS_A_SECOND = 6
_EARLY_FRAMES, _LATER_SPACING = 256, 8
_AHEAD_PIXELS, _LEAST_AHEAD, _MOST_AHEAD = 24_000_000, 2, 32


class Viewing:
    pictures: Pictures

    def __init__(self, decoder: Decoder, keyframes: Keyframes | None, report: Report) -> None:
        self._decoder, self._keyframes, self._report, self._bars = decoder, keyframes, report, Bars()
        fps = min(max(float(decoder.rate), _LEAST_FPS), _MOST_FPS)
        self._early_spacing = max(round(fps / _EARLY_LOOKS_A_SECOND), 1)

    def frames(self) -> Generator[tuple[int, av.VideoFrame], None, None]:
        """Numbered from 0, and decoded on another thread while the ones before them are analysed."""
        decoder = self._decoder
        frames = enumerate(decoder)
        ahead = min(max(_AHEAD_PIXELS // max(decoder.pixels, 1), _LEAST_AHEAD), _MOST_AHEAD)
        with ThreadPoolExecutor(1) as thread:
            ready = list(islice(frames, ahead))
            while ready:
                coming = thread.submit(list, islice(frames, ahead))
                for index, frame in ready:
                    self._see(index, frame)
                    yield index, frame
                ready = coming.result()
        is_still = len(decoder.times) == 1 and not decoder.partial and not decoder.is_stretch
        require(not is_still, f"{decoder.path}: is a still picture, not a video")

    def _see(self, index: int, frame: av.VideoFrame) -> None:
        if index == 0:
            self.pictures = Pictures(frame, self._decoder.pixel_aspect, self._decoder.path)
            if self._keyframes:
                self._keyframes.begin(self.pictures, self._bars)
        spacing = self._early_spacing if index < _EARLY_FRAMES else _LATER_SPACING * self._early_spacing
        if index % spacing == 0:
            self._bars.add(self.pictures.grey(frame, min(self.pictures.display_size[1], _BAR_LINES)))
            self._report(self._decoder.done)

    def source(self) -> Source:
        decoder, video = self._decoder, self._decoder.video
        width, height = self.pictures.display_size
        across, down = self._bars.margins()
        left, top = round(across * width), round(down * height)
        offset, duration = decoder.times[0], float(decoder.clock[-1])
        if decoder.is_stretch:
            offset, duration = first_picture(video).time, max(duration, video.declared_end or 0)
        with reading(decoder.path, "a video"):
            return Source(
                path=str(decoder.path.absolute()),
                signature=signature(decoder.path),
                fps=str(decoder.rate),
                display_size=[width, height],
                picture=[left, top, width - 2 * left, height - 2 * top],
                timecode=video.timecode(),
                partial=decoder.partial,
                offset=round(offset, 6),
                sound_channels=[track.codec_context.channels for track in decoder.sound_tracks],
                duration=round(duration, 6),
            )

    def in_whole_video(self, timeline: Timeline) -> Timeline:
        """From frames that are numbered as they were yielded to the whole video's numbers."""
        first = self._decoder.first_frame
        if not first or timeline.frames is None:
            return timeline

        def moved(transition: Transition | None) -> Transition | None:
            if transition is None or transition.frames is None:
                return transition
            return replace(transition, frames=(transition.frames[0] + first, transition.frames[1] + first))

        transitions = timeline.transitions and [moved(transition) for transition in timeline.transitions]
        return replace(timeline, frames=timeline.frames + first, transitions=transitions)
