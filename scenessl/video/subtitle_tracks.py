"""Text subtitles that are stored inside a video."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import av
from av.stream import Disposition
from av.subtitles.subtitle import AssSubtitle

from scenessl.core.signals import Subtitle
from scenessl.video.opening import OpenVideo, open_video
from scenessl.video.subtitles import plain_text

# FFmpeg gives every text subtitle as a line of SubStation Alpha, whose words follow this many other fields.
_FIELDS_BEFORE_TEXT = 8


def text_tracks(video: OpenVideo) -> list[Any]:
    """The subtitle tracks that hold words and not pictures of words, with the default first."""
    return [track for track in video.tracks("subtitle") if track.codec_context.codec.text_sub]


def main_track(video: OpenVideo) -> Any:
    """The text track that a viewer would choose, or None. A forced track translates a few signs and lines only."""
    return min(text_tracks(video), key=lambda track: bool(track.disposition & Disposition.forced), default=None)


def subtitles_in(packet: Any, shift: float) -> list[Subtitle]:
    """`shift` takes the file's timestamps to a player's times. A damaged packet gives nothing."""
    if packet.pts is None or not packet.duration or not packet.size:
        return []
    start = float(packet.pts * packet.time_base) + shift
    end = start + float(packet.duration * packet.time_base)
    texts = []
    with suppress(av.FFmpegError):
        for line in packet.decode():
            if isinstance(line, AssSubtitle):
                fields = line.ass.decode("utf-8", "replace").split(",", _FIELDS_BEFORE_TEXT)
                texts.append(plain_text(fields[-1]))
    return [Subtitle(round(start, 6), round(end, 6), text) for text in texts if text]


def track_subtitles(path: Path) -> list[Subtitle]:
    """Those of the main track, for a caller that is not decoding the pictures."""
    subtitles = []
    with open_video(path) as video, suppress(av.FFmpegError):
        track = main_track(video)
        if track is None:
            return []
        for packet in video.container.demux(track):
            subtitles += subtitles_in(packet, -video.origin)
    return sorted(subtitles, key=lambda subtitle: subtitle.start)
