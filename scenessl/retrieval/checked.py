"""A large file that is mapped into memory, and checked a block at a time as it is used."""

import base64
import mmap
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from scenessl.core.errors import InputError, reading
from scenessl.runtime.files import signature

BLOCK_BYTES = 2**18
_HASH_BYTES = 8


@dataclass(frozen=True)
class Checks:
    signature: str
    """Of the file's size and samples, which finds a swapped or shortened file at once."""
    blocks: str | None = None
    """Each block's hash, in base 64. Release 0.2.0 wrote none."""

    @classmethod
    def of(cls, path: Path) -> "Checks":
        hashes = bytearray()
        with path.open("rb") as file:
            while block := file.read(BLOCK_BYTES):
                hashes += xxhash.xxh3_64_digest(block)
        return cls(signature(path), base64.b64encode(hashes).decode())


def damaged(path: Path) -> InputError:
    return InputError(f"{path}: is damaged or belongs to another index; delete its index.json and run 'index' again")


class CheckedFile:
    """It stays readable after an update has removed its name."""

    def __init__(self, path: Path, checks: Checks) -> None:
        self.path = path
        with reading(path, "part of an index"), path.open("rb") as file:
            if signature(path) != checks.signature:
                raise damaged(path)
            self.content = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
        self._hashes = base64.b64decode(checks.blocks or "")
        self._unchecked = set(range(len(self._hashes) // _HASH_BYTES))

    def check(self, start: int = 0, end: int | None = None) -> None:
        """To be called before these bytes are used. No block is hashed twice."""
        if not self._unchecked:
            return
        end = len(self.content) if end is None else end
        for block in range(start // BLOCK_BYTES, (end - 1) // BLOCK_BYTES + 1):
            if block in self._unchecked:
                found = xxhash.xxh3_64_digest(self.content[block * BLOCK_BYTES : (block + 1) * BLOCK_BYTES].data)
                if found != self._hashes[block * _HASH_BYTES : (block + 1) * _HASH_BYTES]:
                    raise damaged(self.path)
                self._unchecked.discard(block)
