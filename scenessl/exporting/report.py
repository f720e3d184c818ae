"""One self-contained HTML page per film, for watching its scenes and correcting them, or for watching its actions."""

import base64
import json
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from scenessl.core.timeline import Source
from scenessl.runtime.files import digest, write_text
from scenessl.runtime.images import decode_jpeg, encode_jpeg, resize
from scenessl.store.media import seen_from, video_name

_LINES = 108
_NOTES = ".videos"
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


def _harmless_route(source: Source, folder: Path) -> str | None:
    """The video's path from `folder`, unless it climbs so far that it spells out the absolute path or a user's name."""
    route = seen_from(replace(source, relative_path=None), folder).relative_path
    if route is None:
        return None
    video = Path(os.path.normpath(source.path or ""))
    turning_point = Path(os.path.commonpath([video, os.path.normpath(folder.absolute())]))
    if turning_point == turning_point.parent or turning_point in Path.home().parents:
        return None
    return route


def video_urls(source: Source, folder: Path) -> dict[str, Any]:
    """How a page in `folder` finds a video without holding its absolute path.

    That path is written to a hidden note in the folder, which stays behind when the page is passed on.
    """
    if not source.is_video:
        return {"urls": [], "note": None}
    name, video = video_name(source), Path(source.path or "")
    routes = dict.fromkeys([_harmless_route(source, folder), name, f"../{name}"])
    note = f"{_NOTES}/{digest(source.signature, name)}.js"
    if video.is_absolute() and video.exists():
        place = {"path": str(video), "url": video.as_uri()}
        write_text(folder / note, f"document.currentScript.place = {json.dumps(place)};\n")
    return {"urls": [quote(os.fsencode(route)) for route in routes if route], "note": note}


def _why_no_pictures(source: Source) -> str:
    if not source.is_video:
        return "There are no pictures, because this result was made from features or keyframes and not from a video."
    return (
        f"There are no pictures, because {video_name(source)} was not found when this page was made. "
        "Export the page again, with --media naming the video's folder."
    )


def to_html(name: str, result: dict[str, Any], source: Source, keyframes: Iterable[bytes | None], folder: Path) -> str:
    """`result` is the content of the result file, which the page saves again with the user's corrections in it."""
    shareable = {"path": video_name(source) or None, "relative_path": _harmless_route(source, folder)}
    thumbnails = [jpeg and thumbnail_url(jpeg) for jpeg in keyframes]
    data = {
        "name": name,
        "result": result | {"source": result["source"] | shareable},
        "videos": video_urls(source, folder),
        "thumbnails": thumbnails,
        "shown": MOST_PICTURES,
    }
    lacks_pictures = (result.get("shots") or result.get("segments")) and not any(thumbnails)
    notice = _why_no_pictures(source) if lacks_pictures else None
    return render("report.html" if "shots" in result else "actions.html", name=name, data=data, notice=notice)
