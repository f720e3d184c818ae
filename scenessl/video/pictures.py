"""Decoded frames as a viewer sees them: upright, with square pixels, progressive and in ordinary colours."""

from fractions import Fraction

import av
import cv2
import numpy as np
from av.filter import Graph
from av.video.reformatter import VideoReformatter

THUMBNAIL = (64, 36)
_HDR_CURVES = (16, 18)  # PQ and HLG, as numbered by ITU-T H.273
_BT709 = 1


class Pictures:
    """Converts one video's frames. The first frame sets the shape, which later changes of size keep."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: Fraction) -> None:
        self.turns = round(first.rotation / 90) % 4
        self._size = (max(round(first.width * pixel_aspect), 1), first.height)
        self.display_size = self._size[::-1] if self.turns % 2 else self._size
        # Each keeps the set-up of its last conversion, which for HDR takes a second or two.
        self._thumbnails, self._shrunk, self._grey, self._scaled, self._toned = (VideoReformatter() for _ in range(5))

    def thumbnail(self, frame: av.VideoFrame) -> np.ndarray:
        """`[3, h, w]` limited-range YUV, as stored: neither turned nor tone-mapped."""
        width, height = THUMBNAIL
        # Sampling luma at twice the size and averaging is as good for finding cuts as averaging every pixel, at a
        # cost that does not grow with the frame.
        sampled = self._thumbnails.reformat(
            frame, 2 * width, 2 * height, "yuv420p", interpolation="FAST_BILINEAR", dst_color_range=1, threads=1
        )
        y, u, v = (
            np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), 0, (plane.line_size, 1))
            for plane in sampled.planes
        )
        return np.array([cv2.resize(y, THUMBNAIL), u, v])

    def _stored_size(self, lines: int) -> tuple[int, int]:
        """The size, before turning, of a picture that is shown `lines` high."""
        scale = lines / self.display_size[1]
        return max(round(self._size[0] * scale), 1), max(round(self._size[1] * scale), 1)

    def shrink(self, frame: av.VideoFrame, lines: int) -> av.VideoFrame:
        """A progressive frame that is cheap to keep, and good for any picture up to `lines` high."""
        if frame.interlaced_frame:
            frame = _top_field(frame)
        width, height = self._stored_size(lines)
        if frame.width * frame.height <= 1.5 * width * height:
            return frame
        return self._shrunk.reformat(frame, width, min(height, frame.height), interpolation="AREA", threads=1)

    def grey(self, frame: av.VideoFrame, lines: int) -> np.ndarray:
        """Full-range luma, point-sampled so that edges stay sharp."""
        grey = self._grey.reformat(
            frame, *self._stored_size(lines), "gray", interpolation="POINT", dst_color_range=2, threads=1
        )
        return np.rot90(grey.to_ndarray(), self.turns)

    def rgb(self, frame: av.VideoFrame, lines: int) -> np.ndarray:
        hdr = frame.color_trc in _HDR_CURVES
        frame = self._scaled.reformat(
            frame, *self._stored_size(lines), "yuv444p10le" if hdr else "rgb24", interpolation="BILINEAR", threads=1
        )
        if hdr:
            frame = self._toned.reformat(
                frame, format="rgb24", dst_color_trc=_BT709, dst_color_primaries=_BT709, threads=1
            )
        return np.ascontiguousarray(np.rot90(frame.to_ndarray(), self.turns))


def _top_field(frame: av.VideoFrame) -> av.VideoFrame:
    """Every other line, which is one instant with no combing, and still more lines than a keyframe has."""
    graph = Graph()
    source = graph.add(
        "buffer",
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/90000"
        f":colorspace={frame.colorspace}:range={frame.color_range}",
    )
    graph.link_nodes(source, graph.add("field", "top"), graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()
