"""One self-contained HTML page per film, for watching its scenes and correcting them, or for watching its actions."""

import base64
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from scenessl.core.timeline import Source
from scenessl.runtime.images import decode_jpeg, encode_jpeg, resize

_LINES = 108
MOST_PICTURES = 120
"""On a page of actions, where the best segments get them."""


def render(template: str, **values: Any) -> str:
    pages = jinja2.Environment(loader=jinja2.PackageLoader("scenessl.exporting", "page"), autoescape=True)
    pages.policies["json.dumps_kwargs"] = {"sort_keys": False, "separators": (",", ":")}
    return pages.get_template(template).render(values)


def thumbnail_url(jpeg: bytes) -> str:
    image = decode_jpeg(jpeg)
    small = resize(image, max(round(image.shape[1] * _LINES / image.shape[0]), 1), _LINES)
    return "data:image/jpeg;base64," + base64.b64encode(encode_jpeg(small, 72)).decode()


def video_urls(source: Source, folder: Path) -> list[str]:
    """Where a page in `folder` should look for a video: the first still works when both are moved together."""
    if not source.path or not source.display_size or not (video := Path(source.path)).is_absolute():
        return []
    if video.drive != folder.absolute().drive:
        return [video.as_uri()]
    relative = Path(os.path.relpath(video, folder.absolute())).as_posix()
    return [quote(os.fsencode(relative)), video.as_uri()]


def to_html(name: str, result: dict[str, Any], source: Source, keyframes: Iterable[bytes | None], folder: Path) -> str:
    """`result` is the content of the result file, which the page saves again with the user's scenes in it."""
    data = {
        "name": name,
        "result": result,
        "videos": video_urls(source, folder),
        "thumbnails": [jpeg and thumbnail_url(jpeg) for jpeg in keyframes],
        "shown": MOST_PICTURES,
    }
    return render("report.html" if "shots" in result else "actions.html", name=name, data=data)
