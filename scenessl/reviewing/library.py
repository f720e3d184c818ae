"""The results under review: finding them, summing each up, and saving edits into them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import xxhash

from scenessl.commands.exports import editing
from scenessl.core.errors import InputError, SceneSSLError, describe, require
from scenessl.core.segments import Result
from scenessl.core.spans import Actions
from scenessl.core.timeline import Source
from scenessl.core.wording import counted
from scenessl.runtime.files import digest, stamp, walk, within_limit
from scenessl.runtime.progress import log
from scenessl.runtime.shapes import load_json
from scenessl.store.media import find_video
from scenessl.store.results import read_either, result_from_json, result_json, write_result

# A page cannot change these, so it cannot lead the server to another file.
_FIXED_FIELDS = ("format", "video", "display_size", "partial", "source", "settings")


class ConflictError(SceneSSLError):
    """An edit was made to a version of a result that has since been replaced."""


class NoSuchFilmError(SceneSSLError):
    """An address stands for no result of the library."""


@dataclass(frozen=True)
class FoundVideo:
    """A video that has been found, with what its result says of it."""

    path: Path
    source: Source
    duration: float


class _Video(msgspec.Struct):
    signature: str | None = None


class _Outline(msgspec.Struct):
    """What the list of films needs of a result. Reading no more than this leaves its shots unparsed."""

    format: Any = None
    duration: float | None = None
    corrected: bool | None = None
    reviewed: bool | None = None
    source: _Video = msgspec.field(default_factory=_Video)
    shots: list[msgspec.Raw] | None = None
    scenes: list[msgspec.Raw] | None = None
    segments: list[msgspec.Raw] | None = None


@dataclass(frozen=True)
class Summary:
    contents: str = ""
    duration: float | None = None
    corrected: bool = False
    reviewed: bool = False
    signature: str | None = None
    has_shots: bool = False
    fault: str | None = None
    """Why the file cannot be read."""


def _outline(path: Path) -> _Outline | None:
    try:
        return msgspec.json.decode(within_limit(path).read_bytes(), type=_Outline)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        # The full reader knows more encodings, and names the fault.
        value = load_json(path, "a result")
        if not (isinstance(value, dict) and "checksum" in value):
            return None
        whole = result_json(result_from_json(value, path))
        whole["source"] = _Video(whole["source"]["signature"])
        return _Outline(**{name: whole[name] for name in _Outline.__struct_fields__ if name in whole})


def _summarise(path: Path) -> Summary | None:
    """None for JSON of another kind."""
    try:
        outline = _outline(path)
    except (SceneSSLError, OSError) as error:
        return Summary(fault=describe(error).removeprefix(f"{path}: "))
    if outline is None or outline.format is None or (outline.shots is None and outline.segments is None):
        return None
    lists = {"scene": outline.scenes, "shot": outline.shots, "segment": outline.segments}
    contents = " · ".join(counted(len(items), noun) for noun, items in lists.items() if items is not None)
    return Summary(
        contents,
        outline.duration,
        corrected=bool(outline.corrected),
        reviewed=bool(outline.reviewed),
        signature=outline.source.signature,
        has_shots=outline.shots is not None,
    )


def _duration(result: Result | Actions) -> float:
    described = result.duration if isinstance(result, Actions) else result.timeline.span(0, len(result.timeline))["end"]
    return result.source.duration or described or 0.0


@dataclass
class Film:
    """One result file."""

    key: str
    """Stands for it in addresses, which therefore never hold a path."""
    path: Path
    folder: str
    """As the list shows it."""
    media: Path | None
    _summary: tuple[str, Summary | None] | None = None
    _found: FoundVideo | None = None
    _videos: dict[str | None, tuple[Path, str]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.path.stem

    def summary(self) -> Summary | None:
        """The file is read again only when it has changed."""
        try:
            version = stamp(self.path)
        except OSError as error:
            return Summary(fault=describe(error))
        if self._summary is None or self._summary[0] != version:
            self._summary = (version, _summarise(self.path))
        return self._summary[1]

    def revision(self) -> str:
        return xxhash.xxh3_64_hexdigest(within_limit(self.path).read_bytes())

    def read(self) -> Result | Actions:
        """With its source's path at where the video now is, if it can be found."""
        result = read_either(self.path)
        video = self._find(result.source)
        self._found = FoundVideo(video, result.source, _duration(result)) if video else None
        return result.moved(video) if video else result

    def has_video(self) -> bool:
        """The result is not read again while its video stays put, since a page needs it for every picture."""
        if not (self._found and self._find(self._found.source) == self._found.path):
            self.read()
        return self._found is not None

    def found_video(self) -> FoundVideo:
        if not self.has_video() or self._found is None:
            raise InputError(f"{self.path}: its video was not found")
        return self._found

    def _find(self, source: Source) -> Path | None:
        """Only a file that has the size and the samples of bytes that the result records."""
        path, version = self._videos.get(source.signature, (None, None))
        if path and path.exists() and stamp(path) == version:
            return path
        path = find_video(source, self.path.parent, self.media, thorough=False)
        if path:
            self._videos[source.signature] = (path, stamp(path))
        return path

    def save(self, edited: dict[str, Any], revision: str) -> str:
        """Replaces the file if it is still at that revision, and returns the new one once it is on the disk."""
        with editing(self.path):
            if self.revision() != revision:
                raise ConflictError(f"{self.path}: has been changed since this page was opened")
            held = result_json(self.read())
            require(("shots" in edited) == ("shots" in held), f"{self.path}: holds another kind of result")
            fixed = {name: held[name] for name in _FIXED_FIELDS}
            write_result(self.path, result_from_json(edited | fixed, self.path))
            return self.revision()


def _json_files(place: Path) -> list[Path]:
    if not place.is_dir():
        return [place]
    found = []
    for folder, subfolders, names in walk(place, lambda error: log.warning("%s; it is left out", describe(error))):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        visible = [name for name in names if name.lower().endswith(".json") and not name.startswith(".")]
        found += [folder / name for name in sorted(visible, key=str.casefold)]
    return found


class Library:
    def __init__(self, places: Sequence[Path], media: Path | None = None) -> None:
        self._places = [place.resolve() for place in places]
        self.media = media
        self._films: dict[str, Film] = {}

    def _film_at(self, path: Path, place: Path) -> Film:
        # Saving through a link must change the file, and not put another in the link's place.
        target = path.resolve()
        key = digest(str(target))
        if key not in self._films:
            folder = path.parent.relative_to(place.parent).as_posix()
            self._films[key] = Film(key, target, folder, self.media)
        return self._films[key]

    def summaries(self) -> list[tuple[Film, Summary]]:
        """Looks through the folders again, since other commands may be adding results."""
        films = [self._film_at(path, place) for place in self._places for path in _json_files(place)]
        summaries = {film.key: (film, film.summary()) for film in films}
        return [(film, summary) for film, summary in summaries.values() if summary]

    def film(self, key: str) -> Film:
        if key not in self._films:
            raise NoSuchFilmError("the library has no such film")
        return self._films[key]
