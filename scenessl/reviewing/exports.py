"""Exports of an edited result: those that are downloaded, and those that lie beside it."""

import threading

from scenessl.commands.exports import Exporter
from scenessl.core.errors import SceneSSLError, describe, require
from scenessl.exporting.formats import TEXT_FORMATS
from scenessl.exporting.listing import Level
from scenessl.exporting.report import to_html
from scenessl.reviewing.library import Film
from scenessl.reviewing.pictures import page_pictures
from scenessl.runtime.progress import log
from scenessl.store.results import result_json

_LABELS = {
    "csv": "Spreadsheet",
    "chapters": "Chapters for FFmpeg",
    "vtt": "Chapters for web players",
    "youtube": "Chapters for YouTube",
    "edl": "Edit decision list",
    "otio": "OpenTimelineIO",
    "fcpxml": "Final Cut Pro",
    "premiere": "Premiere",
}
_QUIET_SECONDS = 3


def downloads() -> dict[str, tuple[str, str]]:
    """Each format's name in the menu, and its file extension."""
    texts = {key: (_LABELS.get(key, key), suffix) for key, (suffix, _) in TEXT_FORMATS.items()}
    return texts | {"html": ("Report to share", ".html")}


def download(film: Film, key: str, level: Level) -> tuple[str, str]:
    """A file's name and text."""
    require(key in downloads(), f"{key}: is not a format")
    result = film.read()
    if key == "html":
        page = to_html(film.name, result_json(result), result.source, page_pictures(film, result), film.path.parent)
        return f"{film.name}.html", page
    suffix, writer = TEXT_FORMATS[key]
    return film.name + suffix, writer(result, level)


def _refresh(film: Film) -> None:
    try:
        result = film.read()
        warnings = Exporter(film.path.parent).refresh(film.name, result, page_pictures(film, result))
    except (SceneSSLError, OSError) as error:
        warnings = [f"{film.path}: is saved, but its exports are out of date: {describe(error)}"]
    for warning in warnings:
        log.warning(warning)


class Refresher:
    """Writes the exports beside each edited result again, once the editing has paused."""

    def __init__(self) -> None:
        self._edited: dict[str, Film] = {}
        self._timer: threading.Timer | None = None
        self._writing = threading.Lock()

    def note_edit(self, film: Film) -> None:
        self._edited[film.key] = film
        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(_QUIET_SECONDS, self.flush)
        self._timer.daemon = True
        self._timer.start()

    def flush(self) -> None:
        with self._writing:
            while self._edited:
                _refresh(self._edited.popitem()[1])
