"""Subtitles that are stored inside a video: as text, or as pictures of words, which discs and broadcasts have."""

import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
from av.stream import Disposition
from av.subtitles.subtitle import SubtitleSet

from scenessl.core.signals import Subtitle
from scenessl.video.opening import OpenVideo, open_video
from scenessl.video.subtitles import plain_text

# FFmpeg gives every text subtitle as a line of SubStation Alpha, whose words follow this many other fields.
_FIELDS_BEFORE_TEXT = 8
_UNTIL_THE_NEXT = (0, 2**32 - 1)


class TextTrack:
    """Collects a track's lines from its packets. A damaged packet gives nothing."""

    def __init__(self, track: Any) -> None:
        self.track = track
        self.shown: list[Subtitle] = []

    def take(self, packet: Any, start: float) -> None:
        if not packet.duration:
            return
        end = start + float(packet.duration * packet.time_base)
        with suppress(av.FFmpegError):
            for line in packet.decode():
                fields = line.ass.decode("utf-8", "replace").split(",", _FIELDS_BEFORE_TEXT)
                text = plain_text(fields[-1])
                if text:
                    self.shown.append(Subtitle(round(start, 6), round(end, 6), text))


@dataclass
class SubtitlePicture:
    start: float
    end: float
    bitmaps: SubtitleSet


class PictureTrack:
    """The same for pictures. Each one replaces the one before, and an empty one clears the screen."""

    def __init__(self, track: Any) -> None:
        self.track = track
        self.shown: list[SubtitlePicture] = []

    def take(self, packet: Any, stamped: float) -> None:
        try:
            bitmaps = self.track.codec_context.decode2(packet)
        except av.FFmpegError:
            return
        if bitmaps is None:
            return
        start = stamped + bitmaps.start_display_time / 1000
        end = math.inf if bitmaps.end_display_time in _UNTIL_THE_NEXT else stamped + bitmaps.end_display_time / 1000
        if self.shown:
            self.shown[-1].end = min(self.shown[-1].end, start)
        if len(bitmaps):
            self.shown.append(SubtitlePicture(start, end, bitmaps))


def subtitle_tracks(video: OpenVideo) -> list[TextTrack | PictureTrack]:
    """With the default first."""
    return [
        TextTrack(track) if track.codec_context.codec.text_sub else PictureTrack(track)
        for track in video.tracks("subtitle")
    ]


def main_text_track(video: OpenVideo) -> TextTrack | None:
    """The one that a viewer would choose. A forced track translates a few signs and lines only."""
    texts = [found for found in subtitle_tracks(video) if isinstance(found, TextTrack)]
    return min(texts, key=lambda text: bool(text.track.disposition & Disposition.forced), default=None)


def track_subtitles(path: Path) -> list[Subtitle]:
    """Those of the main text track, for a caller that is not decoding the pictures."""
    with open_video(path) as video:
        text = main_text_track(video)
        if text is None:
            return []
        with suppress(av.FFmpegError):
            for packet in video.container.demux(text.track):
                if packet.pts is not None:
                    text.take(packet, float(packet.pts * packet.time_base) - video.origin)
    return sorted(text.shown, key=lambda subtitle: subtitle.start)
