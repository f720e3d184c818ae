"""Encoding one stretch of a video's pictures, sound and subtitles into an open MP4."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

import av
import numpy as np
import pysubs2
from av.container import OutputContainer
from av.stream import Disposition

from scenessl.core.signals import Subtitle
from scenessl.video.encode import TICK, Playable

SAMPLE_RATE = 48000
_LAYOUTS = {1: "mono", 6: "5.1", 8: "7.1"}
# Timestamps are rounded, and sound must not be chopped to follow them.
_JITTER_SAMPLES = 0.003 * SAMPLE_RATE
_MILLISECOND = Fraction(1, 1000)
_MOST_SUBTITLE_BYTES = 65535


def layout_for(track: av.AudioStream) -> str:
    """The channels that a track has in a clip."""
    return _LAYOUTS.get(track.codec_context.channels, "stereo")


class ClipWriter:
    """All times are the source's. The clip begins at `start`, and ends where `end_pictures` says."""

    def __init__(
        self,
        container: OutputContainer,
        pictures: Playable,
        options: Mapping[str, str],
        start: float,
        sound_tracks: Sequence[av.AudioStream] = (),
        subtitle_tracks: Sequence[Any] = (),
    ) -> None:
        """`options` are x264's. The tracks are the source's, and the first sound track is the default."""
        self.start, self.end = start, math.inf
        self._container, self._pictures = container, pictures
        self._video = pictures.add_stream(container, options)
        self._durations: dict[int, int] = {}
        self._last_stamp = -1
        self._sounds = {track: _Sound(container, track, track is sound_tracks[0]) for track in sound_tracks}
        self._subtitles = {track: _add_subtitle_stream(container, track) for track in subtitle_tracks}

    def add_frame(self, frame: av.VideoFrame, time: float, duration: float) -> None:
        frame = self._pictures.convert(frame)
        # Damaged timestamps can be closer together than a tick.
        self._last_stamp = max(round((time - self.start) / float(TICK)), self._last_stamp + 1)
        frame.pts, frame.time_base = self._last_stamp, TICK
        self._durations[self._last_stamp] = round(duration / float(TICK))
        self._encode(frame)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._video.encode(frame):
            packet.duration = self._durations.pop(packet.pts or 0, 0)
            self._container.mux(packet)

    def end_pictures(self, time: float) -> None:
        self.end = time
        self._encode(None)

    def add_sound(self, track: av.AudioStream, samples: np.ndarray, time: float) -> None:
        """Takes the part of `[channel, sample]` that falls inside the clip, after silence for any gap."""
        self._sounds[track].add(
            samples, round((time - self.start) * SAMPLE_RATE), (self.end - self.start) * SAMPLE_RATE
        )

    def finish(self, subtitles: Mapping[Any, Sequence[Subtitle]] | None = None) -> None:
        """Given each subtitle track's lines, of which it takes those that show during the clip."""
        for sound in self._sounds.values():
            sound.finish()
        for track, lines in (subtitles or {}).items():
            for start, end, text in _one_at_a_time(lines, self.start, self.end):
                content = text.encode()[:_MOST_SUBTITLE_BYTES]
                packet: av.Packet = av.Packet(len(content).to_bytes(2, "big") + content)  # 3GPP timed text
                packet.stream, packet.time_base = self._subtitles[track], _MILLISECOND
                packet.pts, packet.dts, packet.duration = start, start, end - start
                self._container.mux(packet)


class _Sound:
    def __init__(self, container: OutputContainer, track: av.AudioStream, is_default: bool) -> None:
        self._container, self._layout = container, layout_for(track)
        self._stream = container.add_stream("aac", SAMPLE_RATE, layout=self._layout)
        _describe_like(self._stream, track)
        self._stream.disposition = Disposition.default if is_default else Disposition(0)
        self._written = 0

    def add(self, samples: np.ndarray, place: int, limit: float) -> None:
        """`place` is that of the first sample, and `limit` the length of the clip."""
        if abs(place - self._written) < _JITTER_SAMPLES:
            place = self._written
        end = round(min(place + samples.shape[1], limit))
        while self._written < min(place, end):
            self._write_silence(min(place - self._written, end - self._written, SAMPLE_RATE))
        if self._written < end:
            self._write(samples[:, self._written - place : end - place])

    def _write_silence(self, count: int) -> None:
        self._write(np.zeros((self._stream.codec_context.channels, count), np.float32))

    def _write(self, samples: np.ndarray) -> None:
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", self._layout)
        frame.sample_rate, frame.pts, frame.time_base = SAMPLE_RATE, self._written, Fraction(1, SAMPLE_RATE)
        self._written += frame.samples
        self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        if not self._written:
            self._write_silence(1)  # MP4 drops an empty track
        self._container.mux(self._stream.encode())


def _add_subtitle_stream(container: OutputContainer, track: Any) -> Any:
    stream: Any = container.add_stream("mov_text")
    # The encoder takes its font and colours from a SubStation Alpha header.
    stream.codec_context.subtitle_header = pysubs2.SSAFile().to_string("ass").encode()
    stream.codec_context.time_base = stream.time_base = _MILLISECOND
    stream.disposition = track.disposition
    _describe_like(stream, track)
    return stream


def _describe_like(stream: Any, track: Any) -> None:
    # Matroska calls a track's name its title, and MP4 its handler's name.
    tags = {"language": track.language, "handler_name": track.metadata.get("title", track.metadata.get("handler_name"))}
    for key, text in tags.items():
        if text:
            stream.metadata[key] = text.encode("utf-8", "replace").decode()


def _one_at_a_time(subtitles: Sequence[Subtitle], start: float, end: float) -> list[tuple[int, int, str]]:
    """What shows during each part of a clip, in milliseconds from its start. MP4 holds neither overlaps nor gaps."""

    def milliseconds(time: float) -> int:
        return round((min(max(time, start), end) - start) * 1000)

    shown = [
        (milliseconds(line.start), milliseconds(line.end), line.text)
        for line in subtitles
        if line.start < end and line.end > start
    ]
    changes = {0, milliseconds(end)}
    for first, last, _ in shown:
        changes |= {first, last}
    parts = []
    for part_start, part_end in pairwise(sorted(changes)):
        texts = [text for first, last, text in shown if first <= part_start < last]
        parts.append((part_start, part_end, "\n".join(texts)))
    return parts
