"""The limit on the size of a frame or a picture, which is checked before any is decoded."""

import io
import warnings

from scenessl.core.errors import InputError, require

MAX_PIXELS = 16384 * 8704


def check_size(origin: object, width: int, height: int) -> None:
    require(width * height <= MAX_PIXELS, f"{origin}: {width}x{height} is past the limit of 16K")


def is_picture(content: bytes, origin: object) -> bool:
    """Reads the header alone, and refuses a picture that is past the limit."""
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(content)) as image:
            check_size(origin, *image.size)
    except Image.DecompressionBombError:
        raise InputError(f"{origin}: has a picture that is past the limit of 16K") from None
    except (OSError, ValueError):
        return False
    return True
