"""Encoding one stretch of a video's pictures, sound and subtitles into an open MP4."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.container import OutputContainer
from av.stream import Disposition

from scenessl.video.clip_subtitles import ClipSubtitles
from scenessl.video.encode import TICK, Playable
from scenessl.video.subtitle_tracks import PictureTrack, TextTrack

SAMPLE_RATE = 48000
_LAYOUTS = {1: "mono", 6: "5.1", 8: "7.1"}
# Timestamps are rounded, and sound must not be chopped to follow them.
_JITTER_SAMPLES = 0.003 * SAMPLE_RATE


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
        subtitle_tracks: Sequence[TextTrack | PictureTrack] = (),
    ) -> None:
        """`options` are x264's. The tracks are the source's, and the first sound track is the default."""
        self.start, self.end = start, math.inf
        self._container, self._pictures = container, pictures
        self._video = pictures.add_stream(container, options)
        self._durations: dict[int, int] = {}
        self._last_stamp = -1
        self._sounds = {track: _Sound(container, track, track is sound_tracks[0]) for track in sound_tracks}
        self._subtitles = []
        for source in subtitle_tracks:
            self._subtitles.append(ClipSubtitles(container, source, pictures.source_size))
            _describe_like(self._subtitles[-1].stream, source.track)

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

    def finish(self) -> None:
        """Once the sound is in, and the subtitle tracks have been followed past the end."""
        for sound in self._sounds.values():
            sound.finish()
        for subtitles in self._subtitles:
            subtitles.write(self.start, self.end)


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


def _describe_like(stream: Any, track: Any) -> None:
    # Matroska calls a track's name its title, and MP4 its handler's name.
    tags = {"language": track.language, "handler_name": track.metadata.get("title", track.metadata.get("handler_name"))}
    for key, text in tags.items():
        if text:
            stream.metadata[key] = text.encode("utf-8", "replace").decode()
