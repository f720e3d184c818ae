"""JPEG coding and resizing. Images are `[h, w, 3]` uint8 RGB."""

from pathlib import Path

import cv2
import numpy as np

from scenessl.core.errors import InputError
from scenessl.runtime.files import within_limit
from scenessl.runtime.pixels import is_picture

_COMMENT_MARKER = b"\xff\xfe"
_MOST_COMMENT_BYTES = 65533


def encode_jpeg(image: np.ndarray, quality: int = 90) -> bytes:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def with_comment(jpeg: bytes, comment: str | None) -> bytes:
    """In a segment of its own, after the JFIF segment that must come first. It replaces a comment that is there."""
    place = _segment_end(jpeg, 2)
    rest = _segment_end(jpeg, place) if jpeg.startswith(_COMMENT_MARKER, place) else place
    segment = b""
    if comment:
        text = comment.encode()[:_MOST_COMMENT_BYTES]
        segment = _COMMENT_MARKER + (2 + len(text)).to_bytes(2, "big") + text
    return jpeg[:place] + segment + jpeg[rest:]


def _segment_end(jpeg: bytes, start: int) -> int:
    """A segment is two bytes of marker, and then a length that counts its own two bytes."""
    return start + 2 + int.from_bytes(jpeg[start + 2 : start + 4], "big")


def _decode(content: bytes) -> np.ndarray | None:
    try:
        return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB)
    except cv2.error:  # for no bytes at all, and for a header that claims too many pixels
        return None


def decode_jpeg(jpeg: bytes, origin: object = "a keyframe") -> np.ndarray:
    image = _decode(jpeg)
    if image is None:
        raise InputError(f"{origin}: holds an image that cannot be decoded")
    return image


def read_image(path: Path) -> np.ndarray:
    """A picture in any common format, turned as its EXIF tag says."""
    content = within_limit(path).read_bytes()  # on Windows, OpenCV itself cannot open a path with accents
    image = _decode(content) if is_picture(content, path) else None
    if image is None:
        raise InputError(f"{path}: is not a picture in a known format")
    return image


def resize(image: np.ndarray, width: int, height: int, out: np.ndarray | None = None) -> np.ndarray:
    """Bilinear, after halving by area for as long as bilinear sampling would skip pixels."""
    while image.shape[1] > 2 * width or image.shape[0] > 2 * height:
        rows, columns = image.shape[:2]
        halved = (columns // 2 if columns > 2 * width else columns, rows // 2 if rows > 2 * height else rows)
        # Bilinear sampling at exactly half the size averages pairs, and is several times faster than INTER_AREA.
        image = cv2.resize(image, halved)
    # The same sampling as cv2.resize, in two thirds of the time.
    across, down = image.shape[1] / width, image.shape[0] / height
    placing = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2]])
    return cv2.warpAffine(
        image, placing, (width, height), out, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    )
