"""One pass over a video file: its frames in order, and the time at which a player shows each."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
import numpy as np
from av.container import InputContainer

from scenessl.core.errors import InputError, first_line, require
from scenessl.core.timeline import nominal_rate
from scenessl.runtime.pixels import MAX_PIXELS, check_size

# A broadcast clock that jumps further than this has been reset. FFmpeg's own tools use the same figure.
_RESET_SECONDS = 10
# How much of its declared length a file may lack before it counts as cut short.
_SLACK_SECONDS = 0.5
_SKIPPED_BYTES = 16384
_SMALL_PIXELS = 300_000
# FFmpeg would follow these playlists to other files, and draw text files as if they were terminals.
_NOT_VIDEO = {"concat", "hls", "dash", "tty", "bin", "xbin", "idf", "adf"}


def open_container(path: Path) -> InputContainer:
    # PyAV 18 fails on tags that are not UTF-8 unless told otherwise; PyAV 19 copes and has no such argument.
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
    require(path.stat().st_size, f"{path}: is empty")
    try:
        # FFmpeg reads a relative name such as "Reel2: The Return.mp4" as a protocol.
        return av.open(str(path.absolute()), "r", container_options={"protocol_whitelist": "file"}, **lenient)
    except av.FFmpegError as error:
        raise InputError(f"{path}: cannot be read as a video: {first_line(error)}") from error


class Decoder:
    """Yields a file's frames once. `clock` and `partial` are complete when the frames have run out."""

    def __init__(self, path: Path, threads: int = 0, exact: bool = False) -> None:
        """Unless `exact`, frames that no other frame depends on are not deblocked, which keyframes never show."""
        self.path = path
        self.container = open_container(path)
        streams = [
            stream
            for stream in self.container.streams.video
            if stream.codec_context and not stream.disposition & av.stream.Disposition.attached_pic
        ]
        try:
            require(streams and self.container.format.name not in _NOT_VIDEO, f"{path}: has no video stream")
            self.stream = max(streams, key=lambda stream: stream.codec_context.width * stream.codec_context.height)
            context = self.stream.codec_context
            self.pixels = context.width * context.height
            check_size(path, context.width, context.height)
        except InputError:
            self.container.close()
            raise
        context.thread_type = "AUTO"
        # With small frames the analysis is as much work as the decoding, and needs a core of its own.
        context.thread_count = threads - (threads > 1 and self.pixels < _SMALL_PIXELS)
        # A stream may change its size part-way.
        context.options = {"max_pixels": str(MAX_PIXELS), "skip_loop_filter": "default" if exact else "noref"}
        self.rate = nominal_rate(float(self.stream.guessed_rate or self.stream.average_rate or 25))
        aspect = self.stream.sample_aspect_ratio or 1
        self.pixel_aspect = Fraction(aspect.numerator, aspect.denominator)
        tags = [self.stream.metadata, self.container.metadata, *(other.metadata for other in self.container.streams)]
        self.timecode = next((tag[key] for tag in tags for key in ("timecode", "TIMECODE") if key in tag), None)
        self.start = (self.container.start_time or 0) / av.time_base
        self.times: list[float] = []
        self.partial = False
        self.done = 0.0
        """The share of the file read so far."""
        self._broadcast = bool(av.format.Flags(self.container.format.flags) & av.format.Flags.ts_discont)
        self.last_duration = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.container.close()

    @property
    def clock(self) -> np.ndarray:
        """Each frame's time so far, and then the time at which the last one ends."""
        return np.append(self.times, self.times[-1] + self.last_duration)

    def __iter__(self) -> Iterator[av.VideoFrame]:
        return (frame for frame in self.with_sound(None) if isinstance(frame, av.VideoFrame))

    def with_sound(self, sound: av.AudioStream | None) -> Iterator[av.VideoFrame | av.AudioFrame]:
        """The frames of the picture and of one sound stream, in the file's order. Sound is stamped by `clock`."""
        tick = float(self.stream.time_base or 1 / self.rate)
        period = float(1 / self.rate)
        # AVI stores no presentation times, so with B-frames only the decoding times come out in order.
        by_decoding_time = self.container.format.name == "avi"
        shift = -self.start
        sound_shift, sound_end = shift, None
        times = self.times
        for frame in self._decode(sound):
            if isinstance(frame, av.VideoFrame):
                stamp = frame.dts if by_decoding_time else frame.pts
                expected = times[-1] + self.last_duration if times else 0.0
                time = expected if stamp is None else stamp * tick + shift
                if not times:
                    jumped = by_decoding_time or time < 0
                else:
                    jumped = time < times[-1] + 1e-5 or (self._broadcast and time > expected + _RESET_SECONDS)
                if jumped:
                    # One repeated stamp is a glitch, after which the old clock is still right.
                    if not times or abs(expected - time) > 2.5 * period:
                        shift += expected - time
                    elif by_decoding_time:
                        shift += max(expected - time - period, 0)
                    time = expected
                duration = (frame.duration or 0) * tick
                if self._broadcast and times:  # which stores no durations, so FFmpeg's are guesses
                    duration = step if 2 * duration < (step := time - times[-1]) < 0.1 else duration
                times.append(time)
                # Matroska rounds durations to milliseconds.
                self.last_duration = duration if duration > 1e-5 and abs(duration - period) > 1e-3 else period
            elif frame.time is not None:
                # Sound meets a reset of the clock before or after the pictures do, so it keeps its own account.
                time = frame.time + sound_shift
                if sound_end is not None and self._broadcast and not -0.5 < time - sound_end < _RESET_SECONDS:
                    sound_shift, time = sound_shift + sound_end - time, sound_end
                sound_end = time + frame.samples / frame.sample_rate
                frame.pts, frame.time_base = round(time * frame.sample_rate), Fraction(1, frame.sample_rate)
            yield frame
        require(times, f"{self.path}: has no frame that can be decoded")

    def _decode(self, sound: av.AudioStream | None) -> Iterator[av.VideoFrame | av.AudioFrame]:
        corrupt = skipped = False
        read, limit = 0, _RESET_SECONDS if self._broadcast else np.inf
        size = self.path.stat().st_size
        ends: dict[Any, int] = {}
        try:
            for packet in self.container.demux():
                stream = packet.stream
                position, stamp = packet.pos, packet.pts
                if position is not None:
                    skipped |= 0 < read < position - min(_SKIPPED_BYTES, size / 20)
                    read = max(read, position + packet.size)
                if stamp is not None:
                    # A demuxer steps over a hole without a word. It shows as bytes and time missing together.
                    if stream is self.stream and (skipped or corrupt or packet.is_corrupt):
                        self.partial |= _SLACK_SECONDS < (stamp - ends.get(stream, stamp)) * packet.time_base < limit
                        skipped = False
                    ends[stream] = max(ends.get(stream, 0), stamp + (packet.duration or 0))
                if stream is self.stream:
                    corrupt |= packet.is_corrupt
                    self.done = (position or 0) / size or self.done
                    yield from self._frames(stream, packet)
                elif stream is sound:
                    yield from self._frames(stream, packet)
        except av.FFmpegError:
            self.partial = True
            yield from self._frames(self.stream, None)
        except IndexError:
            pass  # PyAV raises this after flushing its streams, if a broadcast has added one since it was opened
        # A broadcast flags a packet wherever two recordings are joined, so there the decoder alone tells damage.
        self.partial |= corrupt and not self._broadcast
        if self.container.duration and ends and not self._broadcast:
            reached = max(float(end * stream.time_base) for stream, end in ends.items())
            declared = self.container.duration / av.time_base + min(self.start, 0)
            if self.container.format.name == "avi":  # whose duration FFmpeg scales down to fit a short file
                declared = float(self.stream.frames * (self.stream.time_base or 0))
            if self.container.format.name == "mxf" and self.times:  # whose frames are numbered on across a hole
                reached = min(reached, len(self.times) / float(self.rate))
            self.partial |= reached < declared - max(_SLACK_SECONDS, 2 * self.last_duration)

    def _frames(self, stream: Any, packet: av.Packet | None) -> list[Any]:
        try:
            frames = stream.decode(packet)
        except av.FFmpegError:
            # A recording that starts between keyframes has packets that cannot be decoded, and is not damaged.
            self.partial |= stream is self.stream and (bool(self.times) or not self._broadcast)
            return []
        self.partial |= stream is self.stream and any(frame.is_corrupt for frame in frames)
        return frames
