"""Small pictures of a film: from the report beside its result where that has them, and else from the video."""

import base64
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from scenessl.core.errors import InputError
from scenessl.core.segments import Result
from scenessl.core.spans import Actions
from scenessl.core.timeline import Source
from scenessl.exporting.report import JPEG_URL, PICTURE_LINES, Picture, picture_moments, pictures_in
from scenessl.reviewing.library import Film, FoundVideo
from scenessl.runtime.files import within_limit
from scenessl.runtime.images import encode_jpeg
from scenessl.store.results import result_json
from scenessl.video.stills import still

_QUALITY = 80
_SAME_MOMENT_SECONDS = 1e-3
_POSTER_SHARE = 0.3


def _jpeg(picture: Picture) -> bytes:
    return base64.b64decode(picture["url"].removeprefix(JPEG_URL))


def report_pictures(film: Film, source: Source) -> list[Picture]:
    with suppress(OSError, InputError):
        return pictures_in(within_limit(film.path.with_suffix(".html")).read_text("utf-8", "replace"), source)
    return []


def picture_inside_bars(found: FoundVideo, seconds: float, lines: int) -> np.ndarray:
    source = found.source
    width, height = source.display_size or (1, 1)
    left, top, inner_width, inner_height = source.picture or (0, 0, width, height)
    scale = lines / max(inner_height, 1)
    image = still(found.path, seconds, round(height * scale), source.rate)
    left, top = round(left * scale), round(top * scale)
    return np.ascontiguousarray(image[top : top + lines, left : left + round(inner_width * scale)])


def thumbnail(found: FoundVideo, seconds: float) -> bytes:
    return encode_jpeg(picture_inside_bars(found, seconds, PICTURE_LINES), _QUALITY)


def poster(film: Film) -> bytes:
    held = report_pictures(film, film.read().source)
    if held:
        return _jpeg(held[int(len(held) * _POSTER_SHARE)])
    found = film.found_video()
    return thumbnail(found, found.duration * _POSTER_SHARE)


def page_pictures(film: Film, result: Result | Actions) -> Iterator[bytes | None]:
    """What `to_html` takes. Only the pictures that the report does not have yet are decoded."""
    held, has_video = report_pictures(film, result.source), film.has_video()
    times = [picture["at"] for picture in held]
    for moment in picture_moments(result_json(result)):
        jpeg = None
        if moment is not None:
            place = bisect_left(times, moment - _SAME_MOMENT_SECONDS)
            if place < len(held) and (times[place] <= moment + _SAME_MOMENT_SECONDS):
                jpeg = _jpeg(held[place])
            elif has_video:
                with suppress(InputError):
                    jpeg = thumbnail(film.found_video(), moment)
        yield jpeg
