"""Decoded frames as a viewer sees them: upright, with square pixels, progressive and in ordinary colours."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import VideoReformatter

from scenessl.core.errors import InputError, first_line
from scenessl.video.colours import BT709, FULL_RANGE, is_hdr

# Shrinking a frame by less than this costs more time than it saves memory.
_WORTH_SHRINKING = 1.5


@dataclass(frozen=True)
class Orientation:
    """What a player does to a stored frame: it mirrors left and right, and then turns anticlockwise."""

    mirrored: bool = False
    quarter_turns: int = 0

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        try:
            matrix = frame.side_data.get("DISPLAYMATRIX")
        except ValueError:  # PyAV 18 cannot list side data of a kind that it does not know, such as EXIF
            return cls(False, round(frame.rotation / 90) % 4)
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        # `frame.rotation` takes a mirror for half a turn.
        mirrored = a * d < b * c
        if mirrored:
            a, b = -a, -b
        return cls(mirrored, round(-math.atan2(b, a) / (math.pi / 2)) % 4)

    def apply(self, image: np.ndarray) -> np.ndarray:
        return np.rot90(image[:, ::-1] if self.mirrored else image, self.quarter_turns)


class Converter:
    """Keeps the set-up of its last conversion, which for HDR takes a second or two."""

    def __init__(self, origin: object) -> None:
        self._origin, self._reformatter = origin, VideoReformatter()

    def __call__(self, frame: av.VideoFrame, *size_and_format: Any, **options: Any) -> av.VideoFrame:
        """Takes the arguments of PyAV's `reformat`, but uses one thread unless it is told otherwise."""
        options.setdefault("threads", 1)
        try:
            return self._reformatter.reformat(frame, *size_and_format, **options)
        except av.FFmpegError as error:
            kind = f"{frame.width}x{frame.height} {frame.format.name}"
            raise InputError(
                f"{self._origin}: has {kind} pictures that cannot be shown: {first_line(error)}"
            ) from error


class Pictures:
    """Converts one video's frames. The first frame sets the shape, which later changes of size keep."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: Fraction, origin: object = "the video") -> None:
        self.orientation = Orientation.of(first)
        self._size = (max(round(first.width * pixel_aspect), 1), first.height)
        self.display_size = self._size[::-1] if self.orientation.quarter_turns % 2 else self._size
        self._to_shrunk, self._to_grey = Converter(origin), Converter(origin)
        self._to_scaled, self._to_ordinary_colours = Converter(origin), Converter(origin)

    def stored_size(self, lines: int) -> tuple[int, int]:
        """The size, before turning, of a picture that is shown `lines` high."""
        scale = lines / self.display_size[1]
        return max(round(self._size[0] * scale), 1), max(round(self._size[1] * scale), 1)

    def shrink(self, frame: av.VideoFrame, lines: int) -> av.VideoFrame:
        """A progressive frame that is cheap to keep, and good for any picture up to `lines` high."""
        frame = progressive(frame)
        width, height = self.stored_size(lines)
        if frame.width * frame.height <= _WORTH_SHRINKING * width * height:
            return frame
        # FFmpeg scales from these two kinds of pixel, but not to them.
        pixels = "rgb24" if frame.format.has_palette or frame.format.is_bayer else None
        return self._to_shrunk(frame, width, min(height, frame.height), pixels, interpolation="AREA")

    def grey(self, frame: av.VideoFrame, lines: int) -> np.ndarray:
        """Full-range luma, point-sampled so that edges stay sharp."""
        grey = self._to_grey(frame, *self.stored_size(lines), "gray", interpolation="POINT", dst_color_range=FULL_RANGE)
        return self.orientation.apply(grey.to_ndarray())

    def rgb(self, frame: av.VideoFrame, lines: int) -> np.ndarray:
        size = self.stored_size(lines)
        if is_hdr(frame):
            scaled = self._to_scaled(frame, *size, "yuv444p10le", interpolation="BILINEAR")
            shown = self._to_ordinary_colours(scaled, format="rgb24", dst_color_trc=BT709, dst_color_primaries=BT709)
        else:
            shown = self._to_scaled(frame, *size, "rgb24", interpolation="BILINEAR")
        return np.ascontiguousarray(self.orientation.apply(shown.to_ndarray()))


def progressive(frame: av.VideoFrame) -> av.VideoFrame:
    """Of an interlaced frame, every other line: one instant with no combing, and more lines than a keyframe has."""
    if not frame.interlaced_frame or frame.height < 2:
        return frame
    graph = filter_graph(frame, [("field", "top")])
    graph.vpush(frame)
    return graph.vpull()


def filter_graph(template: av.VideoFrame, filters: list[tuple[str, str | None]]) -> Graph:
    """FFmpeg's filters, each a name and its arguments, for frames like a template."""
    graph = Graph()
    source = graph.add(
        "buffer",
        f"video_size={template.width}x{template.height}:pix_fmt={template.format.name}:time_base=1/90000"
        f":colorspace={template.colorspace}:range={template.color_range}",
    )
    steps = [graph.add(name, arguments) for name, arguments in filters]
    graph.link_nodes(source, *steps, graph.add("buffersink")).configure()
    return graph
