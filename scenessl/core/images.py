"""JPEG coding and resizing. Images are `[h, w, 3]` uint8 RGB."""

from pathlib import Path

import cv2
import numpy as np

from scenessl.core.errors import InputError


def encode_jpeg(image: np.ndarray, quality: int = 90) -> bytes:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def decode_jpeg(jpeg: bytes, origin: object = "a keyframe") -> np.ndarray:
    image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
    if image is None:
        raise InputError(f"{origin}: holds an image that cannot be decoded")
    return image


def read_image(path: Path) -> np.ndarray:
    """A picture in any common format, turned as its EXIF tag says."""
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB) if path.stat().st_size else None
    if image is None:
        raise InputError(f"{path}: is not a picture in a known format")
    return image


def resize(image: np.ndarray, width: int, height: int, out: np.ndarray | None = None) -> np.ndarray:
    """Bilinear, after halving by area for as long as bilinear sampling would skip pixels."""
    while image.shape[1] > 2 * width or image.shape[0] > 2 * height:
        across, down = 1 + (image.shape[1] > 2 * width), 1 + (image.shape[0] > 2 * height)
        # Bilinear sampling at exactly half the size averages pairs, and is several times faster than INTER_AREA.
        image = cv2.resize(image, (image.shape[1] // across, image.shape[0] // down))
    return cv2.resize(image, (width, height), out)
