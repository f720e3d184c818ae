"""One self-contained HTML page for each result, in which its scenes or actions are watched and corrected."""

import base64
import json
import os
import re
from bisect import bisect_left, insort
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypedDict
from urllib.parse import quote

from scenessl.core.features import EVIDENCE
from scenessl.core.timecode import Timecode
from scenessl.core.timeline import Source
from scenessl.exporting.rendering import render
from scenessl.runtime.files import digest, write_text
from scenessl.runtime.images import decode_jpeg, encode_jpeg, resize
from scenessl.runtime.routes import harmless_route
from scenessl.store.media import video_name

PICTURE_LINES = 108
JPEG_URL = "data:image/jpeg;base64,"
MOST_PICTURES = 120
"""On a page of actions, the best segments get this many, and the other levels of a hierarchy as many again."""
_QUALITY = 72
_NOTES = ".scenessl-videos"
_DATA = re.compile(r'<script id="data" type="application/json">(.*?)</script>')

Json = dict[str, Any]


class Picture(TypedDict):
    at: float
    """Seconds or, for shots that have no times, shot numbers."""
    url: str


def thumbnail_url(jpeg: bytes) -> str:
    image = decode_jpeg(jpeg)
    height, width, _ = image.shape
    if height > PICTURE_LINES:
        small = resize(image, max(round(width * PICTURE_LINES / height), 1), PICTURE_LINES)
        jpeg = encode_jpeg(small, _QUALITY)
    return JPEG_URL + base64.b64encode(jpeg).decode()


def _middle(span: Json) -> float:
    return (span["start"] + span["end"]) / 2


def _action_moments(result: Json) -> list[float | None]:
    segments = result["segments"]
    merits = [segment.get("score", segment["end"] - segment["start"]) for segment in segments]
    best = set(sorted(range(len(segments)), key=lambda place: -merits[place])[:MOST_PICTURES])
    moments = [_middle(segment) if place in best else None for place, segment in enumerate(segments)]
    taken = sorted(moment for moment in moments if moment is not None)
    # From the coarsest level down, each segment that holds no picture yet gets one.
    for level in reversed(result.get("levels", [])):
        starts = level["starts"] or []
        for start, end in zip(starts, [*starts[1:], result["duration"]]):
            is_bare = bisect_left(taken, start) == bisect_left(taken, end)
            if is_bare and len(taken) < 2 * MOST_PICTURES:
                moments.append((start + end) / 2)
                insort(taken, (start + end) / 2)
    return moments


def picture_moments(result: Json) -> list[float | None]:
    """When the pictures that `to_html` takes are to be from: one for each shot or segment, and then any others.

    None stands for a segment that gets no picture.
    """
    if "shots" in result:
        return [number + 0.5 if shot["start"] is None else _middle(shot) for number, shot in enumerate(result["shots"])]
    is_timed = all(segment["start"] is not None for segment in result["segments"])
    return _action_moments(result) if is_timed else []


def pictures_in(page: str, source: Source) -> list[Picture]:
    """Those of a page that `to_html` made from the same video, in order. Any other page has none."""
    found = _DATA.search(page)
    try:
        data = json.loads(found[1]) if found else {}
        held = data["result"]["source"]
        if (held["signature"], held.get("content")) != (source.signature, source.content):
            return []
        # Release 0.2.0 listed them by shot or segment.
        pictures = data["pictures"] if "pictures" in data else _timed_pictures(data["result"], data["thumbnails"])
        return [picture for picture in pictures if picture["url"].startswith(JPEG_URL)]
    except (ValueError, LookupError, TypeError):
        return []


def _timed_pictures(result: Json, urls: Iterable[str | None]) -> list[Picture]:
    pairs = zip(picture_moments(result), urls)
    pictures = [Picture(at=moment, url=url) for moment, url in pairs if url and moment is not None]
    return sorted(pictures, key=lambda picture: picture["at"])


def _route(source: Source, folder: Path) -> str | None:
    return harmless_route(Path(source.path), folder) if source.path and Path(source.path).is_absolute() else None


def video_urls(source: Source, folder: Path) -> Json:
    """How a page in `folder` finds a video without holding its absolute path.

    That path is written to a hidden note in the folder, which stays behind when the page is passed on.
    """
    if not source.is_video:
        return {}
    name, video, route = video_name(source), Path(source.path or ""), _route(source, folder)
    note = f"{_NOTES}/{digest(source.signature, name)}.js"
    if video.is_absolute() and video.exists():
        place = {"path": str(video), "url": video.as_uri()}
        script = f"document.currentScript.place = {json.dumps(place)};\n"
        if not (folder / note).exists() or (folder / note).read_bytes() != script.encode():
            write_text(folder / note, script)
    guesses = [quote(os.fsencode(guess)) for guess in (name, f"../{name}") if guess != route]
    duration = None if source.partial else source.duration
    return {"route": route and quote(os.fsencode(route)), "note": note, "guesses": guesses, "duration": duration}


def _timecode(source: Source) -> Json | None:
    if source.rate is None:
        return None
    timecode = Timecode.of(source)
    return {
        "rate": float(timecode.rate),
        "base": max(round(timecode.rate), 1),  # a script would round 12.5 the other way
        "offset": source.offset,
        "first": timecode.first,
        "dropFrame": timecode.drop_frame,
    }


def editor_page(name: str, result: Json, source: Source, notice: str | None, **data: Any) -> str:
    """The page of a result, with or without a server. `data` has its `videos` and `pictures`, and any `server`."""
    data |= {
        "name": name,
        "ids": {
            "film": digest(name, source.signature, "shots" in result),
            "version": digest(result["settings"], result["checksum"], result.get("reviewed")),
        },
        "result": result,
        "timecode": _timecode(source),
        "evidence": EVIDENCE,
        "shown": MOST_PICTURES,
    }
    return render("report.html" if "shots" in result else "actions.html", data=data, notice=notice)


def _why_no_pictures(source: Source) -> str:
    if not source.is_video:
        return "There are no pictures, because this result was made from features or keyframes and not from a video."
    return (
        f"There are no pictures, because {video_name(source)} was not found when this page was made. "
        "Export the page again, with --media naming the video's folder."
    )


def to_html(name: str, result: Json, source: Source, keyframes: Iterable[bytes | None], folder: Path) -> str:
    """`result` is the content of the result file, and `keyframes` are JPEGs from its `picture_moments`."""
    shareable = {"path": video_name(source) or None, "relative_path": _route(source, folder)}
    result = result | {"source": result["source"] | shareable}
    pictures = _timed_pictures(result, (thumbnail_url(jpeg) if jpeg else None for jpeg in keyframes))
    has_contents = result.get("shots") or result.get("segments")
    notice = _why_no_pictures(source) if has_contents and not pictures else None
    return editor_page(name, result, source, notice, videos=video_urls(source, folder), pictures=pictures)
