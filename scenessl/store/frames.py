"""The store: a folder with one shard of keyframe JPEGs per video.

A shard is the JPEGs back to back, a `[unit, frame, 3]` table of offset, length and CRC-32, the timeline as JSON, a
short JSON header, and a footer. Opening one reads the header alone, so a store of any size opens at once.
"""

import hashlib
import json
import struct
import zlib
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np

from scenessl.core.errors import InputError, check_format, reading, require
from scenessl.core.timeline import Source, Timeline
from scenessl.runtime.files import PathLike, atomic, existing, read_json, split_of, visible, write_json

FORMAT = 1
KEYFRAMES = 3
SUFFIX = ".shard"
_MAGIC = b"SCENESSL"
_FOOTER = struct.Struct("<QI8s")  # the header's length, its CRC-32, the magic
_TABLE = np.dtype(("<i8", (KEYFRAMES, 3)))


def write_shard(path: Path, timeline: Timeline, keyframes: Iterable[Sequence[bytes]], settings: str) -> None:
    """Writes `KEYFRAMES` JPEGs for each unit. `settings` identifies the input and options, so a rerun can skip it."""
    with atomic(path) as temporary, temporary.open("wb") as file:
        rows: list[tuple[int, int, int]] = []
        held: dict[bytes, tuple[int, int, int]] = {}
        for jpegs in keyframes:
            # A picture that this unit or the one before already has is stored once.
            held = {
                jpeg: held.get(jpeg) or (file.tell(), file.write(jpeg), zlib.crc32(jpeg))
                for jpeg in dict.fromkeys(jpegs)
            }
            rows += [held[jpeg] for jpeg in jpegs]
        table = np.array(rows, "<i8").reshape(len(timeline), KEYFRAMES, 3).tobytes()
        described = timeline.to_json()
        source = described.pop("source")
        units = json.dumps(described).encode()
        fields = {
            "format": FORMAT,
            "count": len(timeline),
            "source": source,
            "settings": settings,
            "table": file.tell(),
            "timeline": [len(units), zlib.crc32(units)],
            "fingerprint": hashlib.sha256(table + units).hexdigest()[:16],
        }
        header = json.dumps(fields).encode()
        file.write(table + units + header + _FOOTER.pack(len(header), zlib.crc32(header), _MAGIC))


def _checked(path: Path, data: bytes, crc: int) -> bytes:
    if not data or zlib.crc32(data) != crc:
        raise InputError(f"{path}: is damaged; delete it and run ingest again")
    return data


def _header(path: Path, file: IO[bytes]) -> bytes:
    end = file.seek(-_FOOTER.size, 2)
    length, crc, magic = _FOOTER.unpack(file.read())
    require(magic == _MAGIC and length <= end, f"{path}: is cut short or is not a shard")
    file.seek(end - length)
    return _checked(path, file.read(length), crc)


class Shard:
    """One video's keyframes. It holds no open file and no table, so loader workers stay small."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.stem
        with reading(path, "a shard"), path.open("rb") as file:
            header = json.loads(_header(path, file))
            check_format(path, header["format"], FORMAT)
        self.count: int = header["count"]
        self.source = Source(**header["source"])
        self.settings: str = header["settings"]
        self.fingerprint: str = header["fingerprint"]
        self._table: int = header["table"]
        self._timeline: list[int] = header["timeline"]

    def __len__(self) -> int:
        return self.count

    @cached_property
    def timeline(self) -> Timeline:
        length, crc = self._timeline
        with self.path.open("rb") as file:
            file.seek(self._table + self.count * _TABLE.itemsize)
            described = json.loads(_checked(self.path, file.read(length), crc))
        return Timeline.from_json(described | {"source": vars(self.source)})

    def jpegs(self, start: int, end: int) -> list[list[bytes]]:
        """The keyframes of the units from `start` up to `end`."""
        if not 0 <= start <= end <= self.count:
            raise IndexError(f"{self.name} has {self.count} shots, so none from {start} to {end}")
        with reading(self.path, "a shard"), self.path.open("rb", buffering=0) as file:

            def read(offset: int, length: int, crc: int) -> bytes:
                file.seek(offset)
                return _checked(self.path, file.read(min(length, self._table)), crc)

            file.seek(self._table + start * _TABLE.itemsize)
            table = np.frombuffer(file.read((end - start) * _TABLE.itemsize), _TABLE)
            return [[read(*entry) for entry in unit] for unit in table.tolist()]


def is_damaged(path: Path) -> bool:
    """Whether a file is what is left of a shard, as opposed to a whole one of any format, or someone else's file."""
    with path.open("rb") as file:
        if file.read(2) not in (b"", b"\xff", b"\xff\xd8"):
            return False
        try:
            _header(path, file)
        except (InputError, OSError, struct.error):
            return True
    return False


class FrameStore:
    """A folder of shards, and the data set's splits if it came with any."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = existing(folder)
        require(self.is_store(self.folder), f"{folder}: is not a store; make one with 'scenessl ingest'")
        with reading(self._manifest, "a store's manifest"):
            manifest = read_json(self._manifest)
            check_format(self._manifest, manifest["format"], FORMAT)
            self.splits: dict[str, list[str]] = dict(manifest["splits"])

    @property
    def _manifest(self) -> Path:
        return self.folder / "store.json"

    @staticmethod
    def is_store(folder: Path) -> bool:
        return (folder / "store.json").is_file()

    @classmethod
    def create(cls, folder: Path) -> "FrameStore":
        """Opens the store in `folder`, starting an empty one if there is none."""
        if not cls.is_store(folder):
            write_json(folder / "store.json", {"format": FORMAT, "splits": {}})
        return cls(folder)

    def add_splits(self, splits: dict[str, list[str]]) -> None:
        for split, names in splits.items():
            self.splits[split] = sorted({*self.splits.get(split, []), *names})
        write_json(self._manifest, {"format": FORMAT, "splits": self.splits})

    def paths(self) -> list[Path]:
        return visible(self.folder, f"*{SUFFIX}")

    def shards(self, split: str = "all") -> list[Shard]:
        """`train` is every video that is in no other split, so videos added to a data set's store count too."""
        paths = [path for path in self.paths() if split in ("all", split_of(path.stem, self.splits))]
        require(paths, f"{self.folder}: holds no videos" + ("" if split == "all" else f" of the split '{split}'"))
        return [Shard(path) for path in paths]
