"""Reading an INDEX folder."""

import io
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from scenessl.core.errors import InputError
from scenessl.retrieval.checked import CheckedFile, damaged
from scenessl.retrieval.manifest import IndexedFilm, Manifest, Part, part_path, read_manifest
from scenessl.retrieval.said import Transcript
from scenessl.runtime.files import PathLike, existing
from scenessl.runtime.hosting import hosted

# Unknown seconds are NaN, and unknown frames and scenes are -1. An address is a list and a place in it.
SHOT = np.dtype([("seconds", "<f8", 2), ("frames", "<i4", 2), ("scene", "<i4"), ("address", "<i4", 2)])
_LONGEST_HEADER = 4096


class ShotIndex:
    """One version of an index, memory-mapped. It stays usable while the folder is updated."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = existing(folder)
        manifest = read_manifest(self.folder)
        while True:
            try:
                self._open(manifest)
                return
            except InputError:
                # An update may have cleared this generation away since the manifest was read.
                tried, manifest = manifest, read_manifest(self.folder)
                if manifest.generation == tried.generation:
                    raise

    def _open(self, manifest: Manifest) -> None:
        self.manifest, self.space, self.videos = manifest, manifest.space, manifest.videos
        self._firsts = np.cumsum([0, *(film.count for film in self.videos)])
        self._numbers = {film.name: number for number, film in enumerate(self.videos)}
        checks = manifest.checks
        self._table = CheckedFile(self.path("shots"), checks["shots"])
        self._table.check(0, _LONGEST_HEADER)
        header = io.BytesIO(self._table.content[:_LONGEST_HEADER].tobytes())
        npy.read_magic(header)
        shape, _, dtype = npy.read_array_header_1_0(header)
        if (shape, dtype) != ((len(self),), SHOT):
            raise damaged(self._table.path)
        self._table_start = header.tell()
        self.transcript = Transcript(CheckedFile(self.path("said"), checks["said"])) if "said" in checks else None
        self.structure = hosted(
            "scenessl.retrieval.stored", "StoredVectors", self.path("vectors"), checks["vectors"], manifest.head
        )

    def __len__(self) -> int:
        return int(self._firsts[-1])

    def path(self, part: Part) -> Path:
        return part_path(self.folder, part, self.manifest.generation)

    def _number(self, name: str) -> int:
        if name not in self._numbers:
            import difflib

            close = difflib.get_close_matches(name, self._numbers, cutoff=0)
            raise InputError(f"{self.folder}: has no video named {name}; the closest are {', '.join(close) or 'none'}")
        return self._numbers[name]

    def film(self, name: str) -> IndexedFilm:
        return self.videos[self._number(name)]

    def film_at(self, row: int) -> IndexedFilm:
        return self.videos[int(self._firsts.searchsorted(row, "right")) - 1]

    def rows(self, name: str) -> range:
        """A video's rows among the index's shots."""
        number = self._number(name)
        return range(int(self._firsts[number]), int(self._firsts[number + 1]))

    def shots(self, rows: range) -> np.ndarray:
        """Of the type `SHOT`."""
        start, end = (self._table_start + row * SHOT.itemsize for row in (rows.start, rows.stop))
        self._table.check(start, end)
        return self._table.content[start:end].view(SHOT)

    def vectors(self, rows: range) -> np.ndarray:
        return self.structure.vectors(rows, self.shots(rows)["address"])
