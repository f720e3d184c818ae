"""How a frame's numbers become colours. The codes are those of ITU-T H.273."""

import av

BT709 = 1
"""The matrix, the primaries and the curve of HD video."""
BT601 = 6
LIMITED_RANGE, FULL_RANGE = 1, 2
UNTAGGED = (2, 3)
_HDR_CURVES = (16, 18)  # PQ and HLG
_HD_WIDTH, _SD_HEIGHT = 1280, 576


def is_hdr(frame: av.VideoFrame) -> bool:
    return frame.color_trc in _HDR_CURVES


def is_rgb(frame: av.VideoFrame) -> bool:
    return frame.format.is_rgb or frame.format.has_palette


def assume_colours(frame: av.VideoFrame) -> None:
    """Tags an untagged frame as players take it: HD as BT.709. FFmpeg would take it as BT.601."""
    if frame.colorspace in UNTAGGED:
        is_hd = frame.width >= _HD_WIDTH or frame.height > _SD_HEIGHT
        frame.colorspace = BT709 if is_hd else BT601
