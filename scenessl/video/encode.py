"""Writing H.264 MP4 files that play everywhere: 8 bits, 4:2:0, an even size, limited range and tagged colours."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import OutputContainer
from av.filter import Graph

from scenessl.core.errors import InputError, first_line
from scenessl.runtime.files import atomic
from scenessl.runtime.hardware import requested_threads
from scenessl.video.colours import BT709, LIMITED_RANGE, is_hdr, is_rgb
from scenessl.video.decode import Decoder
from scenessl.video.pictures import Converter, Pictures, filter_graph, progressive

TICK = Fraction(1, 90000)
"""The time base of the pictures."""
_TURNS: dict[int, list[tuple[str, str | None]]] = {
    0: [],
    1: [("transpose", "cclock")],
    2: [("hflip", None), ("vflip", None)],
    3: [("transpose", "clock")],
}


class Playable:
    """Converts one video's frames for the encoder.

    A clip keeps the source's size, pixel aspect, interlacing and rotation tag. Given `lines`, for a browser, the
    pictures are that high, upright, progressive and square-pixelled. A mirror is always applied, as few players do it.
    """

    def __init__(self, first: av.VideoFrame, decoder: Decoder, lines: int | None = None) -> None:
        pictures = Pictures(first, decoder.pixel_aspect, decoder.path)
        self.source_size = (first.width, first.height)
        turns = pictures.orientation.quarter_turns
        self._rate, self._as_shown = decoder.rate, lines is not None
        self._filters: list[tuple[str, str | None]] = []
        if lines is None:
            self._size = (max(first.width, 2), max(first.height, 2))
            self._pixel_aspect, self._tagged_turns = decoder.pixel_aspect, turns
        else:
            width, height = pictures.stored_size(lines)
            self._size = (_even(width), _even(height))
            self._pixel_aspect, self._tagged_turns = Fraction(1), 0
        width, height = map(_even, self._size)
        if (width, height) != self._size:
            self._filters.append(("crop", f"{width}:{height}:0:0"))  # scaling by one pixel would blur the rest
        if pictures.orientation.mirrored:
            self._filters.append(("hflip", None))
        if self._as_shown:
            self._filters += _TURNS[turns]
        self._encoded_size = (height, width) if self._as_shown and turns % 2 else (width, height)
        self._interlaced = first.interlaced_frame and not self._as_shown

        self._colours: dict[str, Any] = {"dst_color_range": LIMITED_RANGE}
        self._tags = (first.colorspace, first.color_trc, first.color_primaries)
        if is_hdr(first):
            self._colours |= {"dst_color_trc": BT709, "dst_color_primaries": BT709}
        if is_hdr(first) or is_rgb(first) or self._as_shown:
            self._colours |= {"dst_colorspace": "ITU709"}
            self._tags = (BT709, BT709, BT709)
        self._convert = Converter(decoder.path)
        self._graph: Graph | None = None
        self._threads = requested_threads() or 0

    def add_stream(self, container: OutputContainer, options: Mapping[str, str]) -> av.VideoStream:
        """An H.264 stream for the converted frames, with x264's `options`."""
        interlacing = {"flags": "+ildct+ilme"} if self._interlaced else {}
        stream = container.add_stream("libx264", self._rate, {**options, **interlacing})
        context = stream.codec_context
        context.width, context.height = self._encoded_size
        context.pix_fmt, context.color_range = "yuv420p", LIMITED_RANGE
        context.colorspace, context.color_trc, context.color_primaries = self._tags
        context.sample_aspect_ratio = self._pixel_aspect
        context.thread_type, context.thread_count = "AUTO", self._threads
        context.time_base = stream.time_base = TICK
        if self._tagged_turns:
            stream.set_display_rotation(90 * self._tagged_turns)
        return stream

    def convert(self, frame: av.VideoFrame) -> av.VideoFrame:
        """The caller sets the time. What comes back may be the given frame itself."""
        if self._as_shown:
            frame = progressive(frame)
        if frame.format.name == "yuv420p" and not frame.color_range:
            frame.color_range = LIMITED_RANGE  # as players take it, and so that it is not copied to no purpose
        frame = self._convert(frame, *self._size, "yuv420p", threads=self._threads, **self._colours)
        if self._filters:
            self._graph = self._graph or filter_graph(frame, self._filters)
            self._graph.vpush(frame)
            frame = self._graph.vpull()
        frame.pict_type = av.video.frame.PictureType.NONE  # or the encoder would copy the source's keyframes
        return frame


def _even(side: int) -> int:
    return max(side - side % 2, 2)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names the output in FFmpeg's errors, such as a full disk. They name its hidden temporary file, or none."""
    try:
        yield
    except av.FFmpegError as error:
        raise InputError(f"{path}: cannot be written: {first_line(error)}") from error


def open_mp4(path: Path) -> OutputContainer:
    return av.open(str(path.absolute()), "w", "mp4")


def copy_with_title(clip: Path, target: Path, title: str | None) -> None:
    """One of our own clips under another title. Nothing is encoded again."""
    with writing(clip), av.open(str(clip.absolute())) as source, open_mp4(target) as copy:
        if title:
            copy.metadata["title"] = title
        for track in source.streams:
            copied = copy.add_stream_from_template(track, opaque=True)
            copied.metadata.update(track.metadata)
            copied.disposition, copied.time_base = track.disposition, track.time_base
        for packet in source.demux():
            copied = copy.streams[packet.stream_index]
            # The muxer puts empty subtitles of no length between the others, and will do so again.
            is_filler = copied.type == "subtitle" and not packet.duration
            if packet.size and not is_filler:
                packet.stream = copied
                copy.mux(packet)


def write_video(path: Path, images: Iterable[np.ndarray], fps: int) -> None:
    """RGB images of one even size, as an H.264 MP4."""
    convert = Converter(path)
    with atomic(path) as temporary, writing(path), open_mp4(temporary) as container:
        stream = container.add_stream("libx264", fps, {"preset": "veryfast"})
        context = stream.codec_context
        context.colorspace, context.color_range = BT709, LIMITED_RANGE
        for number, image in enumerate(images):
            if number == 0:
                context.height, context.width, _ = image.shape
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame = convert(frame, format="yuv420p", dst_colorspace="ITU709", dst_color_range=LIMITED_RANGE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
