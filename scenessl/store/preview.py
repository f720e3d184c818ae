"""A shard's keyframes, passed to another process while the video is still being decoded.

A preview is a file beside the coming shard that only grows: for each unit, its JPEGs' lengths and then the JPEGs.
"""

import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from scenessl.core.errors import writing_to
from scenessl.store.frames import KEYFRAMES

SUFFIX = ".preview"
_LENGTHS = struct.Struct(f"<{KEYFRAMES}I")


class PreviewWriter:
    def __init__(self, shard: Path) -> None:
        self._path = shard.with_suffix(SUFFIX)
        self.count = 0
        """The units written so far."""

    def add(self, units: Iterable[Sequence[bytes]]) -> None:
        with writing_to(self._path), self._path.open("ab") as file:
            for jpegs in units:
                file.write(_LENGTHS.pack(*map(len, jpegs)) + b"".join(jpegs))
                self.count += 1

    def close(self) -> None:
        with suppress(OSError):  # Windows refuses while it is being read, and then it goes with its scratch folder
            self._path.unlink()


def _units(path: Path, offset: int) -> Iterator[tuple[list[bytes], int]]:
    """Each whole unit from `offset` on, with the offset of the next."""
    with suppress(OSError), path.open("rb") as file:
        file.seek(offset)
        while len(packed := file.read(_LENGTHS.size)) == _LENGTHS.size:
            lengths = list(_LENGTHS.unpack(packed))
            jpegs = [file.read(length) for length in lengths]
            if list(map(len, jpegs)) != lengths:
                return
            yield jpegs, file.tell()


class PreviewReader:
    def __init__(self) -> None:
        self._offsets: dict[Path, int] = {}

    def take(self, folder: Path, count: int) -> list[list[bytes]]:
        """The next `count` units of any preview in a folder, or none if no preview has so many yet."""
        for path in sorted(folder.glob(f"*{SUFFIX}")):
            units = []
            for jpegs, offset in _units(path, self._offsets.get(path, 0)):
                units.append(jpegs)
                if len(units) == count:
                    self._offsets[path] = offset
                    return units
        return []
