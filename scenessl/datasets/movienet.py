"""A MovieNet download: keyframes in a folder, tar or zip per film, and the shot files, splits and frame rates."""

import os
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from scenessl.core.errors import reading, require
from scenessl.core.timeline import Timeline
from scenessl.datasets.layout import IMDB_ID, folders
from scenessl.datasets.shot_lists import ShotLists, read_shot_list
from scenessl.runtime.files import digest, read_json, signature
from scenessl.runtime.pixels import is_picture
from scenessl.store.frames import KEYFRAMES, write_shard

MAX_JPEG_BYTES, MAX_FILM_BYTES, MAX_SHOTS, MAX_MEMBERS = 32 << 20, 16 << 30, 50_000, 200_000
_KEYFRAME = re.compile(r"(?:^|/)shot_(\d{1,6})_img_([0-2])\.jpe?g$", re.IGNORECASE)
Readers = dict[tuple[int, int], Callable[[], bytes]]


@dataclass(frozen=True)
class Film:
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
    for path in [root, *(path for place in places for path in sorted(place.iterdir()))]:
        name = path.name.partition(".")[0]
        # Beside its archive, a folder may be half unpacked.
        if (name not in found or found[name].is_dir()) and _holds_keyframes(path):
            found[name] = path
    if not found:
        return []
    rates: dict[str, float] = {}
    for path in (path for place in places for path in place.glob("[!.]*video_info*.json")):
        with reading(path, "MovieNet's video information"):
            rates |= {name: float(info["fps"]) for name, info in read_json(path).items() if info.get("fps")}
    lists = ShotLists(root) if places else None
    return [
        Film(name, path, lists.find(name) if lists else None, rates.get(name)) for name, path in sorted(found.items())
    ]


@contextmanager
def _open_keyframes(path: Path) -> Iterator[Readers]:
    """Reads archives in place. Nothing is unpacked, so a member's path never reaches the disk."""

    def keyed(members: Iterable[tuple[str, int, Callable[[], bytes]]]) -> Readers:
        readers, total = {}, 0
        for count, (name, size, read) in enumerate(members):
            require(count < MAX_MEMBERS, f"{path}: is past the limit of {MAX_MEMBERS:,} members")
            if (key := _KEYFRAME.search(name)) and 0 < size <= MAX_JPEG_BYTES:
                require(int(key[1]) < MAX_SHOTS, f"{path}: {key[0]} is past the limit of {MAX_SHOTS:,} shots")
                require((total := total + size) <= MAX_FILM_BYTES, f"{path}: is past the limit of 16 GiB of keyframes")
                readers[int(key[1]), int(key[2])] = read
        return readers

    if path.is_dir():
        yield keyed([(file.name, file.stat().st_size, Path(file.path).read_bytes) for file in os.scandir(path)])
    elif path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            yield keyed([(item.filename, item.file_size, partial(zipped.read, item)) for item in zipped.infolist()])
    else:
        with tarfile.open(path, "r:") as tar, path.open("rb", buffering=0) as raw:

            def read(member: tarfile.TarInfo) -> bytes:
                raw.seek(member.offset_data)
                return raw.read(member.size)

            yield keyed((member.name, member.size * member.isfile(), partial(read, member)) for member in tar)


def _is_whole(jpeg: bytes, origin: Path) -> bool:
    """A file that is cut short is as good as missing."""
    return jpeg[:2] == b"\xff\xd8" and b"\xff\xd9" in jpeg[-64:] and is_picture(jpeg, origin)


def ingest_film(film: Film, shard: Path, settings: str) -> str | None:
    """Copies a film's JPEGs into a shard, byte for byte. Returns a warning if any had to be stood in for.

    A shot that lacks a keyframe repeats its nearest one, and a shot with none borrows the nearest shot's. Dropping
    it would shift every later shot against its label.
    """
    with reading(film.keyframes, "a film's keyframes", disk=True), _open_keyframes(film.keyframes) as readers:
        whole = {key for key, read in readers.items() if _is_whole(read(), film.keyframes)}
        require(whole, f"{film.keyframes}: holds no whole keyframe named like shot_0000_img_0.jpg")
        pictured = np.unique([shot for shot, _ in whole])
        timeline = Timeline(int(pictured[-1]) + 1)
        if film.shots:
            timeline = Timeline.from_frames(read_shot_list(film.shots).frames, film.fps)
            require(
                pictured[-1] <= len(timeline),
                f"{film.shots}: lists {len(timeline)} shots, but there are keyframes up to shot {pictured[-1]}",
            )
        shots = np.arange(len(timeline))
        nearest = pictured[np.searchsorted((pictured[1:] + pictured[:-1]) / 2, shots)]
        bare = int((nearest != shots).sum())
        source = replace(timeline.source, path=str(film.keyframes.absolute()), signature=film.name, partial=bare > 0)

        def keyframes(shot: int) -> list[bytes]:
            held = [frame for frame in range(KEYFRAMES) if (shot, frame) in whole]
            return [readers[shot, min(held, key=lambda other: abs(other - frame))]() for frame in range(KEYFRAMES)]

        write_shard(shard, replace(timeline, source=source), map(keyframes, nearest.tolist()), settings)
    missing = KEYFRAMES * len(timeline) - sum(shot < len(timeline) for shot, _ in whole)
    return f"{missing} keyframes are missing ({bare} shots have none); the nearest stand in" if missing else None
