"""Small pictures of a film: from the report beside its result where that has them, and else from the video."""

import base64
import threading
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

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
from scenessl.video.decode import Decoder
from scenessl.video.pictures import Pictures, progressive

_QUALITY = 80
_SAME_MOMENT_SECONDS = 1e-3
_POSTER_SHARE = 0.3


class _Camera:
    """Takes stills of one video at one size. It keeps its conversion, which for HDR takes seconds to set up."""

    def __init__(self, video: Path, lines: int) -> None:
        self._video, self._lines = video, lines
        self._pictures: Pictures | None = None
        self._converting = threading.Lock()

    def still(self, source: Source, seconds: float) -> np.ndarray:
        with Decoder(self._video, exact=True, frame_rate=source.rate, start=seconds) as decoder:
            frame = next(iter(decoder))
        with self._converting:
            self._pictures = self._pictures or Pictures(frame, decoder.pixel_aspect, self._video)
            return self._pictures.rgb(progressive(frame), self._lines)


@lru_cache(maxsize=8)
def _camera(video: Path, signature: str | None, lines: int) -> _Camera:
    return _Camera(video, lines)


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
    image = _camera(found.path, source.signature, round(height * scale)).still(source, seconds)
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
