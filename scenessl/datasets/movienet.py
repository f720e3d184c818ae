"""A MovieNet download: keyframes in a folder, tar or zip per film, and the shot files, splits and frame rates."""

import os
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, TypedDict

import numpy as np

from scenessl.core.errors import reading, require
from scenessl.core.timeline import Source, Timeline
from scenessl.datasets.layout import IMDB_ID, folders
from scenessl.datasets.shot_lists import ShotLists, read_shot_list
from scenessl.runtime.arrays import ZIP_ERRORS
from scenessl.runtime.files import digest, signature
from scenessl.runtime.pixels import is_picture
from scenessl.runtime.shapes import Number, load_json, shaped
from scenessl.store.frames import KEYFRAMES, write_shard

MAX_JPEG_BYTES, MAX_FILM_BYTES = 32 * 2**20, 16 * 2**30
MAX_SHOTS, MAX_MEMBERS = 50_000, 200_000
_END_WITHIN_BYTES = 64
_KEYFRAME = re.compile(r"(?:^|/)shot_(\d{1,6})_img_([0-2])\.jpe?g$", re.IGNORECASE)
Readers = dict[tuple[int, int], Callable[[], bytes]]


class _VideoInfo(TypedDict, total=False):
    fps: Number | None


@dataclass(frozen=True)
class Film:
    """One of MovieNet's."""

    name: str
    keyframes: Path
    shots: Path | None
    fps: float | None

    def signature(self) -> str:
        """Changes when keyframes are added, as when an unfinished download is completed."""
        held = len(os.listdir(self.keyframes)) if self.keyframes.is_dir() else signature(self.keyframes)  # noqa: PTH208
        return digest(held, self.shots and signature(self.shots), self.fps)


def _holds_keyframes(path: Path) -> bool:
    if not IMDB_ID.fullmatch(path.name.partition(".")[0]):
        return False
    if not path.is_dir():
        return path.name.lower().endswith((".tar", ".zip"))
    with os.scandir(path) as entries:
        return any(_KEYFRAME.search(entry.name) for entry in entries)


def find_films(root: Path) -> list[Film]:
    """The films under a root, or none if it is not a MovieNet download."""
    places = list(folders(root)) if root.is_dir() else []
    found: dict[str, Path] = {}
    entries = [path for place in places for path in sorted(place.iterdir())]
    for path in [root, *entries]:
        name = path.name.partition(".")[0]
        # Beside its archive, a folder may be half unpacked.
        if (name not in found or found[name].is_dir()) and _holds_keyframes(path):
            found[name] = path
    if not found:
        return []
    rates: dict[str, float] = {}
    for path in entries:
        if path.match("*video_info*.json") and not path.name.startswith("."):
            rates |= _read_rates(path)
    lists = ShotLists(root) if places else None
    return [
        Film(name, path, lists.find(name) if lists else None, rates.get(name)) for name, path in sorted(found.items())
    ]


def _read_rates(path: Path) -> dict[str, float]:
    with reading(path, "MovieNet's video information"):
        films = shaped(load_json(path, "MovieNet's video information"), dict[str, _VideoInfo], strict=False)
    return {name: info["fps"] for name, info in films.items() if info.get("fps")}


def _by_keyframe(path: Path, members: Iterable[tuple[str, int, Callable[[], bytes]]]) -> Readers:
    """From each member's name, size and reader."""
    readers, total = {}, 0
    for count, (name, size, read) in enumerate(members):
        require(count < MAX_MEMBERS, f"{path}: is past the limit of {MAX_MEMBERS:,} members")
        keyframe = _KEYFRAME.search(name)
        if keyframe and 0 < size <= MAX_JPEG_BYTES:
            shot, frame = int(keyframe[1]), int(keyframe[2])
            total += size
            require(shot < MAX_SHOTS, f"{path}: {keyframe[0]} is past the limit of {MAX_SHOTS:,} shots")
            require(total <= MAX_FILM_BYTES, f"{path}: is past the limit of 16 GiB of keyframes")
            readers[shot, frame] = read
    return readers


@contextmanager
def _open_keyframes(path: Path) -> Iterator[Readers]:
    """Reads archives in place. Nothing is unpacked, so a member's path never reaches the disk."""
    parsing = partial(reading, path, "a film's keyframes", tarfile.TarError, *ZIP_ERRORS)

    def unzip(archive: zipfile.ZipFile, item: zipfile.ZipInfo) -> bytes:
        with parsing():
            return archive.read(item)

    def untar(file: IO[bytes], item: tarfile.TarInfo) -> bytes:
        file.seek(item.offset_data)
        return file.read(item.size)

    with ExitStack() as opened:
        with parsing():
            members: Iterable[tuple[str, int, Callable[[], bytes]]]
            if path.is_dir():
                members = [(file.name, file.stat().st_size, Path(file.path).read_bytes) for file in os.scandir(path)]
            elif path.suffix.lower() == ".zip":
                zipped = opened.enter_context(zipfile.ZipFile(path))
                members = [(item.filename, item.file_size, partial(unzip, zipped, item)) for item in zipped.infolist()]
            else:
                tar = opened.enter_context(tarfile.open(path, "r:"))
                raw = opened.enter_context(path.open("rb", buffering=0))
                members = ((item.name, item.size if item.isfile() else 0, partial(untar, raw, item)) for item in tar)
            readers = _by_keyframe(path, members)
        yield readers


def _is_whole(jpeg: bytes, origin: Path) -> bool:
    """A file that is cut short is as good as missing."""
    return jpeg[:2] == b"\xff\xd8" and b"\xff\xd9" in jpeg[-_END_WITHIN_BYTES:] and is_picture(jpeg, origin)


def ingest_film(film: Film, shard: Path, settings: str) -> str | None:
    """Copies a film's JPEGs into a shard, byte for byte. Returns a warning if any had to be stood in for.

    A shot that lacks a keyframe repeats its nearest one, and a shot with none borrows the nearest shot's. Dropping
    it would shift every later shot against its label.
    """
    with _open_keyframes(film.keyframes) as readers:
        whole = {key for key, read in readers.items() if _is_whole(read(), film.keyframes)}
        require(whole, f"{film.keyframes}: holds no whole keyframe named like shot_0000_img_0.jpg")
        pictured = np.unique([shot for shot, _ in whole])
        timeline = Timeline(int(pictured[-1]) + 1)
        if film.shots:
            shots_in_frames = read_shot_list(film.shots).placed(Source(), film.shots)
            with reading(film.shots, "a shot list"):
                timeline = Timeline.from_frames(shots_in_frames.frames, film.fps)
            require(
                pictured[-1] <= len(timeline),
                f"{film.shots}: lists {len(timeline)} shots, but there are keyframes up to shot {pictured[-1]}",
            )
        shots = np.arange(len(timeline))
        halfway = (pictured[1:] + pictured[:-1]) / 2
        nearest = pictured[np.searchsorted(halfway, shots)]
        bare = int((nearest != shots).sum())
        source = replace(timeline.source, path=str(film.keyframes.absolute()), signature=film.name, partial=bare > 0)

        def keyframes(shot: int) -> list[bytes]:
            held = [frame for frame in range(KEYFRAMES) if (shot, frame) in whole]
            return [readers[shot, min(held, key=lambda other: abs(other - frame))]() for frame in range(KEYFRAMES)]

        write_shard(shard, replace(timeline, source=source), map(keyframes, nearest.tolist()), settings)
    missing = KEYFRAMES * len(timeline) - sum(shot < len(timeline) for shot, _ in whole)
    return f"{missing} keyframes are missing ({bare} shots have none); the nearest stand in" if missing else None
