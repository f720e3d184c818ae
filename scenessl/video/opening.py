"""A video opened but not yet decoded: the tracks that a player would choose, and their packets."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import dropwhile, islice, pairwise
from pathlib import Path
from statistics import mean, median
from typing import Any, Self

import av
from av.container import InputContainer
from av.stream import Disposition

from scenessl.core.errors import InputError, reading, require
from scenessl.core.timecode import LABEL, label_at_full_rate
from scenessl.core.timeline import nominal_rate
from scenessl.runtime.files import within_limit
from scenessl.runtime.pixels import MAX_PIXELS, check_size
from scenessl.video.frame_folders import DEFAULT_FRAME_RATE, numbered_frames

# FFmpeg would follow these playlists to other files, and draw text files as if they were terminals.
_NOT_VIDEO = {"concat", "hls", "dash", "tty", "bin", "xbin", "idf", "adf"}
_LEAST_RATE, _MOST_RATE = 0.001, 100_000
_CAMERA_RATES = (24, 25, 30, 48, 50, 60, 100, 120, 240)
_STANDARD_RATES = [*map(Fraction, _CAMERA_RATES), *(Fraction(1000 * rate, 1001) for rate in (24, 30, 60, 120))]
# How far a phone's rate may stray from the one that it was set to.
_RATE_DRIFT = 0.03
_FRAMES_TIMED = 100
_PAUSE_FRAMES = 1.8
# A recording that begins between keyframes has no picture until the next.
_PACKETS_TO_TRY = 600


def _open_container(path: Path, kind: str | None = None, **options: str) -> InputContainer:
    # PyAV 18 fails on tags that are not UTF-8 unless told otherwise; PyAV 19 copes and has no such argument.
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
    options["protocol_whitelist"] = "file"
    with reading(path, "a video", av.FFmpegError):
        require(path.stat().st_size, f"{path}: is empty")
        # FFmpeg reads a relative name such as "Reel2: The Return.mp4" as a protocol.
        return av.open(str(path.absolute()), "r", kind, container_options=options, **lenient)


def is_default(track: av.stream.Stream) -> bool:
    return bool(track.disposition & Disposition.default)


def _usual_rate(path: Path, track: int) -> float:
    """From the spacing of the first frames, for a file that declares no rate, such as a browser's recording."""
    with _open_container(path) as container, suppress(av.FFmpegError, IndexError):  # see `OpenVideo.packets`
        packets = islice(container.demux(container.streams[track]), _FRAMES_TIMED)
        times = sorted({packet.pts * packet.time_base for packet in packets if packet.pts is not None})
        steps = [later - earlier for earlier, later in pairwise(times)]
        if steps:
            pause = _PAUSE_FRAMES * median(steps)
            return float(1 / mean(step for step in steps if step < pause))
    return DEFAULT_FRAME_RATE


def _rate_of(path: Path, stream: av.VideoStream) -> Fraction:
    """The rate at which an editing program counts the video's frames.

    Where frames are unevenly spaced, FFmpeg reports rates such as 29.92, 30.06 or 1000, which no timeline has.
    """
    reported = float(stream.guessed_rate or stream.average_rate or 0)
    if reported > max(_STANDARD_RATES) and not stream.average_rate:
        reported = _usual_rate(path, stream.index)
    rate = nominal_rate(reported if _LEAST_RATE <= reported <= _MOST_RATE else DEFAULT_FRAME_RATE)
    # The base rate is the least on whose ticks all the frames fall, or all the fields of an interlaced video.
    is_even = stream.base_rate == stream.average_rate or stream.start_time is None
    if is_even or rate < 1:
        return rate
    standard, whole = min(_STANDARD_RATES, key=lambda candidate: abs(candidate - rate)), Fraction(round(rate))
    for candidate in (standard, whole):
        if abs(candidate - rate) <= _RATE_DRIFT * candidate:
            return candidate
    is_mere_average = float(stream.base_rate or 0) > 2 * reported
    return whole if is_mere_average else rate


class OpenVideo:
    """A video file. `open_video` gives this or a `FrameFolder`."""

    def __init__(self, path: Path, container: InputContainer) -> None:
        self.path, self.container = path, container
        try:
            self.stream = self._picture_track()
        except InputError:
            container.close()
            raise
        self.rate = _rate_of(path, self.stream)
        self.tick = float(self.stream.time_base or 1 / self.rate)
        """The seconds in one unit of the picture's timestamps."""
        self.origin = (container.start_time or 0) / av.time_base
        """The timestamp, in seconds, that a player shows as 0."""
        self.kind = container.format.name
        self.is_broadcast = bool(av.format.Flags(container.format.flags) & av.format.Flags.ts_discont)
        """Its clock may be reset part-way, and it may begin between keyframes."""
        self.size = path.stat().st_size
        self._first_byte: int | None = None
        # A stream may change its size part-way.
        self.stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.container.close()

    def _picture_track(self) -> av.VideoStream:
        tracks = [
            track
            for track in self.container.streams.video
            if track.codec_context and not track.disposition & Disposition.attached_pic
        ]
        require(tracks and self.container.format.name not in _NOT_VIDEO, f"{self.path}: has no video stream")
        best = max(
            tracks, key=lambda track: (is_default(track), track.codec_context.width * track.codec_context.height)
        )
        check_size(self.path, best.codec_context.width, best.codec_context.height)
        return best

    def tracks(self, kind: str) -> list[Any]:
        """The `audio` or `subtitle` tracks that go with the picture and can be decoded, with the default first."""
        tracks = list(self.container.streams)
        # A broadcast may carry several channels. PyAV 18 does not say which tracks belong to which.
        for programme in getattr(self.container, "programs", []):
            if self.stream in programme.streams:
                tracks = list(programme.streams)
        tracks = [track for track in tracks if track.type == kind and track.codec_context]
        return sorted(tracks, key=lambda track: not is_default(track))

    @property
    def declared_end(self) -> float | None:
        """When the pictures end according to the header, which may be wrong."""
        if self.stream.duration and self.stream.start_time is not None:
            return (self.stream.start_time + self.stream.duration) * self.tick - self.origin
        return self.container.duration / av.time_base if self.container.duration else None

    def packets(self) -> Iterator[av.Packet]:
        """Of every track, and then an empty one for each, which flushes its decoder. Damage raises `FFmpegError`."""
        try:
            yield from dropwhile(self._is_too_early, self.container.demux())
        except IndexError:
            return  # PyAV raises this after flushing its streams, if a broadcast has added one since it was opened

    def _is_too_early(self, packet: av.Packet) -> bool:
        if self._first_byte is None:
            return False
        return not (packet.stream is self.stream and packet.is_keyframe and (packet.pos or 0) >= self._first_byte)

    def seek_byte(self, keyframe: int, run_up: int) -> None:
        """Goes to the keyframe at a byte. Reading begins earlier, as the first packets after a seek get wrong times."""
        self.container.seek(run_up, unsupported_byte_offset=True)
        self._first_byte = keyframe

    def seek(self, seconds: float) -> None:
        """Goes to a keyframe at or before a time, as far as the file's index can be trusted."""
        self.container.seek(int((seconds + self.origin) / self.tick), stream=self.stream)

    def timecode(self) -> str | None:
        """Of the first frame, counted at the video's own rate."""
        tags = [self.stream.metadata, self.container.metadata, *(track.metadata for track in self.container.streams)]
        labels = [found[key] for found in tags for key in ("timecode", "TIMECODE") if key in found]
        labels = list(filter(LABEL.fullmatch, labels))
        if not labels:
            return None
        count = self._timecode_count()
        return labels[0] if count is None else label_at_full_rate(labels[0], count, self.rate)

    def _timecode_count(self) -> int | None:
        """A QuickTime timecode track holds one number: the frames from midnight, at the track's own rate."""
        if "mov" not in self.kind.split(","):
            return None
        with _open_container(self.path) as container, suppress(av.FFmpegError):
            for track in container.streams.data:
                if "timecode" in track.metadata:
                    content = bytes(next(container.demux(track)))
                    return int.from_bytes(content, "big") if len(content) == 4 else None
        return None


class FrameFolder(OpenVideo):
    """The first picture is opened for its decoder, and every picture's file is then one packet."""

    def __init__(self, folder: Path, frame_rate: float) -> None:
        with reading(folder, "a video"):
            self.files = numbered_frames(folder)
        require(self.files, f"{folder}: is not a folder of numbered frames")
        require(_LEAST_RATE <= frame_rate <= _MOST_RATE, f"{folder}: cannot have {frame_rate:g} frames a second")
        super().__init__(folder, _open_container(self.files[0], "image2", pattern_type="none"))
        self.rate = nominal_rate(frame_rate)
        self.tick, self.origin = float(1 / self.rate), 0.0
        self.kind, self.is_broadcast = "folder", False
        self.frame_count = max(self.files) + 1
        """With any whose files are missing."""
        self._next_frame = 0

    @property
    def declared_end(self) -> float:
        return self.frame_count * self.tick

    def packets(self) -> Iterator[av.Packet]:
        for frame, file in self.files.items():
            if frame < self._next_frame:
                continue
            with reading(file, "a frame"):
                content = within_limit(file).read_bytes()
            if content:  # an empty packet would end the decoding
                # A copy, since a decoding thread needs the GIL to free Python's bytes, and closing holds it and waits.
                packet: av.Packet = av.Packet(len(content))
                packet.update(content)
                packet.stream, packet.pts, packet.dts, packet.duration = self.stream, frame, frame, 1
                packet.is_keyframe = True  # or PNG would be added to the frame before
                yield packet
        flush: av.Packet = av.Packet()
        flush.stream = self.stream
        yield flush

    def seek(self, seconds: float) -> None:
        self._next_frame = int(seconds / self.tick)


def open_video(path: Path, frame_rate: float | Fraction | None = None) -> OpenVideo:
    """`frame_rate` is for a folder of numbered frames. A file has its own."""
    if path.is_dir():
        return FrameFolder(path, DEFAULT_FRAME_RATE if frame_rate is None else float(frame_rate))
    return OpenVideo(path, _open_container(path))


def is_video(path: Path) -> bool:
    """Whether a file holds moving pictures, whatever its name. It decodes two frames at most."""
    if not path.is_file():
        return False
    with suppress(InputError, av.FFmpegError), open_video(path) as video:
        # These read one picture, though a photograph may have others appended, such as a depth map.
        if video.kind == "image2" or video.kind.endswith("_pipe"):
            return False
        frames = 0
        packets = (packet for packet in video.packets() if packet.stream is video.stream)
        for packet in islice(packets, _PACKETS_TO_TRY):
            with suppress(av.FFmpegError):
                frames += len(video.stream.decode(packet))
            if frames > 1:
                return True
    return False
