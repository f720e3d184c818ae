"""The store: a folder with one shard of keyframe JPEGs per video.

A shard is the JPEGs back to back, a `[unit, frame, 3]` table of offset, length and CRC-32, the timeline as JSON, the
video's signals if it has any, a short JSON header, and a footer. Opening one reads the header alone, so a store of any
size opens at once.
"""

import hashlib
import json
import os
import struct
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np
import safetensors.numpy

from scenessl.core.errors import InputError, check_format, reading, require, writing_to
from scenessl.core.signals import Signals, Subtitle
from scenessl.core.timeline import Source, Timeline
from scenessl.runtime.files import PathLike, atomic, existing, split_of, visible, write_json
from scenessl.runtime.shapes import Whole, load_json, parse_json, shaped
from scenessl.store.signals import signal_arrays, signals_from

FORMAT = 1
KEYFRAMES = 3
SUFFIX = ".shard"
_MAGIC = b"SCENESSL"
_FOOTER = struct.Struct("<QI8s")  # the header's length, its CRC-32, the magic
_TABLE = np.dtype(("<i8", (KEYFRAMES, 3)))


@dataclass(frozen=True)
class _Header:
    count: Whole
    source: Source
    settings: str
    table: Whole
    """The offset of the table."""
    timeline: tuple[Whole, Whole]
    """Its length and CRC-32."""
    fingerprint: str
    signals: tuple[Whole, Whole] | None = None


def _write_keyframes(file: IO[bytes], keyframes: Iterable[Sequence[bytes]]) -> np.ndarray:
    """Returns each one's row of the table. A picture that this unit or the one before already has is stored once."""
    rows = []
    before: dict[bytes, tuple[int, int, int]] = {}
    for jpegs in keyframes:
        written = {jpeg: before[jpeg] for jpeg in jpegs if jpeg in before}
        for jpeg in jpegs:
            if jpeg not in written:
                written[jpeg] = (file.tell(), len(jpeg), zlib.crc32(jpeg))
                file.write(jpeg)
            rows.append(written[jpeg])
        before = written
    return np.array(rows, "<i8")


def write_shard(
    path: Path, timeline: Timeline, keyframes: Iterable[Sequence[bytes]], settings: str, signals: Signals | None = None
) -> None:
    """Writes `KEYFRAMES` JPEGs for each unit. `settings` identifies the input and options, so a rerun can skip it."""
    with atomic(path) as temporary, temporary.open("wb") as file:
        table = _write_keyframes(file, keyframes).reshape(len(timeline), KEYFRAMES, 3).tobytes()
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
        file.write(table + units)
        _write_end(file, fields, signals)


def _write_end(file: IO[bytes], fields: dict[str, Any], signals: Signals | None) -> None:
    """All that follows the timeline."""
    if signals is not None and (signals.series or signals.subtitles):
        packed = safetensors.numpy.save(signal_arrays(signals))
        fields = fields | {"signals": [len(packed), zlib.crc32(packed)]}
        file.write(packed)
    header = json.dumps(fields).encode()
    file.write(header + _FOOTER.pack(len(header), zlib.crc32(header), _MAGIC))


def _checked(path: Path, data: bytes, crc: int) -> bytes:
    if not data or zlib.crc32(data) != crc:
        raise InputError(f"{path}: is damaged; delete it and run ingest again")
    return data


def _read_header(path: Path, file: IO[bytes]) -> bytes:
    end = file.seek(0, 2) - _FOOTER.size
    require(end > 0, f"{path}: is cut short or is not a shard")
    file.seek(end)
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
            fields = parse_json(_read_header(path, file), dict[str, Any])
            check_format(path, fields.get("format"), FORMAT)
            self._header: _Header = shaped(fields, _Header)
        self.count = self._header.count
        self.source = self._header.source
        self.settings = self._header.settings
        self.fingerprint = self._header.fingerprint
        """Of the keyframes and the timeline."""
        self.signals_checksum = self._header.signals

    def __len__(self) -> int:
        return self.count

    def _after_table(self, skipped: int, length: int, crc: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self._header.table + self.count * _TABLE.itemsize + skipped)
            return _checked(self.path, file.read(length), crc)

    @cached_property
    def timeline(self) -> Timeline:
        with reading(self.path, "a shard"):
            described = parse_json(self._after_table(0, *self._header.timeline), dict[str, Any])
            return Timeline.from_json(described | {"source": vars(self.source)})

    @property
    def signals(self) -> Signals:
        """Empty for a data set's keyframes, and for shards written by release 0.2.0."""
        if self._header.signals is None:
            return Signals()
        timeline_length, _ = self._header.timeline
        with reading(self.path, "a shard", safetensors.SafetensorError):
            return signals_from(safetensors.numpy.load(self._after_table(timeline_length, *self._header.signals)))

    def moved(self, target: Path, settings: str, subtitles: list[Subtitle] | None) -> "Shard":
        """Puts a shard that is still in a scratch folder in its place, with its final settings and subtitles."""
        signals = self.signals if subtitles is None else replace(self.signals, subtitles=subtitles)
        header = replace(self._header, settings=settings, signals=None)
        timeline_length, _ = header.timeline
        with writing_to(target), self.path.open("r+b") as file:
            file.seek(header.table + self.count * _TABLE.itemsize + timeline_length)
            file.truncate()
            _write_end(file, {"format": FORMAT} | asdict(header), signals)
            file.flush()
            os.fsync(file.fileno())
        return Shard(self.path.replace(target))

    def jpegs(self, start: int, end: int) -> list[list[bytes]]:
        """The keyframes of the units from `start` up to `end`."""
        if not 0 <= start <= end <= self.count:
            raise IndexError(f"{self.name} has {self.count} shots, so none from {start} to {end}")
        table_offset = self._header.table
        with reading(self.path, "a shard"), self.path.open("rb", buffering=0) as file:

            def read(offset: int, length: int, crc: int) -> bytes:
                file.seek(offset)
                return _checked(self.path, file.read(max(min(length, table_offset), 0)), crc)

            file.seek(table_offset + start * _TABLE.itemsize)
            size = (end - start) * _TABLE.itemsize
            table = file.read(size)
            require(len(table) == size, f"{self.path}: is cut short")
            return [[read(*entry) for entry in unit] for unit in np.frombuffer(table, _TABLE).tolist()]


def is_damaged(path: Path) -> bool:
    """Whether a file is what is left of a shard, as opposed to a whole one of any format, or someone else's file."""
    with path.open("rb") as file:
        if file.read(2) not in (b"", b"\xff", b"\xff\xd8"):
            return False
        try:
            _read_header(path, file)
        except InputError:
            return True
    return False


class FrameStore:
    """A folder of shards, and the data set's splits if it came with any."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = existing(folder)
        require(self.is_store(self.folder), f"{folder}: is not a store; make one with 'scenessl ingest'")
        manifest = load_json(self._manifest, "a store's manifest", dict[str, Any])
        check_format(self._manifest, manifest.get("format"), FORMAT)
        with reading(self._manifest, "a store's manifest"):
            self.splits: dict[str, list[str]] = shaped(manifest.get("splits"), dict[str, list[str]])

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
