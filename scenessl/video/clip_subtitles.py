"""Subtitle tracks in an MP4, which holds words as 3GPP timed text, and pictures of words as a DVD does."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

import av
import pysubs2
from av.container import OutputContainer

from scenessl.video.subtitle_tracks import PictureTrack, TextTrack

_MILLISECOND = Fraction(1, 1000)
_MOST_TEXT_BYTES = 65535


class ClipSubtitles:
    """One of the source's tracks in one clip."""

    def __init__(self, container: OutputContainer, source: TextTrack | PictureTrack, size: tuple[int, int]) -> None:
        self._container, self._source = container, source
        self.stream: Any
        if isinstance(source, TextTrack):
            self.stream = container.add_stream("mov_text")
            # The encoder takes its font and colours from a SubStation Alpha header.
            self.stream.codec_context.subtitle_header = pysubs2.SSAFile().to_string("ass").encode()
        else:
            self.stream = container.add_stream("dvdsub")
            self.stream.codec_context.options = {"video_size": f"{size[0]}x{size[1]}"}
        self.stream.codec_context.time_base = self.stream.time_base = _MILLISECOND
        self.stream.disposition = source.track.disposition

    def write(self, start: float, end: float) -> None:
        """What the source has shown between those seconds."""

        def milliseconds(time: float) -> int:
            return round((min(max(time, start), end) - start) * 1000)

        timed = [
            (milliseconds(subtitle.start), milliseconds(subtitle.end), subtitle)
            for subtitle in self._source.shown
            if subtitle.start < end and subtitle.end > start
        ]
        samples = _texts(timed, milliseconds(end)) if isinstance(self._source, TextTrack) else self._pictures(timed)
        for first, last, content in samples:
            packet: av.Packet = av.Packet(content)
            packet.stream, packet.time_base = self.stream, _MILLISECOND
            packet.pts, packet.dts, packet.duration = first, first, last - first
            self._container.mux(packet)

    def _pictures(self, timed: Sequence[tuple[int, int, Any]]) -> Iterator[tuple[int, int, bytes]]:
        reached = 0
        for first, last, picture in timed:
            if not reached <= first < last:
                continue
            picture.bitmaps.start_display_time, picture.bitmaps.end_display_time = 0, last - first
            try:
                content = bytes(self.stream.codec_context.encode_subtitle(picture.bitmaps))
            except av.FFmpegError:  # damage has put it off the screen
                continue
            reached = last
            yield first, last, content


def _texts(timed: Sequence[tuple[int, int, Any]], length: int) -> Iterator[tuple[int, int, bytes]]:
    """What shows during each part of the clip, since timed text has neither overlaps nor gaps."""
    changes = {0, length}
    for first, last, _ in timed:
        changes |= {first, last}
    for part_start, part_end in pairwise(sorted(changes)):
        lines = [subtitle.text for first, last, subtitle in timed if first <= part_start < last]
        text = "\n".join(lines).encode()[:_MOST_TEXT_BYTES]
        yield part_start, part_end, len(text).to_bytes(2, "big") + text
