"""Writing files so that a kill or a full disk never leaves half of one, and telling files apart."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import xxhash

from scenessl.core.errors import InputError, require

PathLike = str | Path
Paths = PathLike | Sequence[PathLike]
MAX_TEXT_BYTES = 2**29
_SAMPLES, _SAMPLE_BYTES = 64, 65536
VIDEO_SUFFIXES = (
    ".3gp .asf .avi .divx .dv .f4v .flv .h264 .hevc .m2t .m2ts .m2v .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf "
    ".ogm .ogv .qt .rm .rmvb .ts .vob .webm .wmv .y4m"
)


def as_list(values: Paths) -> list[Any]:
    """One name or path, or several, as a list."""
    return [values] if isinstance(values, str | Path) else list(values)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a hidden path beside `path` to write to, which replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{digest(path.name)}.{os.getpid()}.tmp")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        if str(error.filename or temporary).endswith(temporary.name):
            error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_bytes(text.encode("utf-8", "replace"))


def append_text(path: Path, text: str) -> None:
    try:
        with path.open("a") as file:
            file.write(text)
    except OSError as error:
        error.filename = str(path)
        raise


def json_text(value: object) -> str:
    return json.dumps(value, indent=1, allow_nan=False) + "\n"


def write_json(path: Path, value: object) -> None:
    write_text(path, json_text(value))


def within_limit(path: Path, limit: int = MAX_TEXT_BYTES) -> Path:
    """For a file that will be read whole."""
    size = path.stat().st_size
    require(size <= limit, f"{path}: has {size:,} bytes, past the limit of {limit:,} for a file of its kind")
    return path


def read_json(path: Path) -> Any:
    return json.loads(within_limit(path).read_bytes())


@contextmanager
def locked(folder: Path, part: int | None = None) -> Iterator[None]:
    """Holds a folder for this process alone, and clears what a killed holder left half-written.

    Processes that were launched to share a folder each hold a numbered `part` of it, and clear nothing.
    """
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / f".lock{part or ''}", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder}: another scenessl command is writing here") from None
    try:
        for leftover in folder.glob(".*.tmp") if part is None else []:
            if re.fullmatch(r"\.[0-9a-f]{16}\.\d+\.tmp", leftover.name):
                leftover.unlink()
        yield
    finally:
        lock.release()


def existing(path: PathLike) -> Path:
    require(Path(path).exists(), f"{path}: no such file or folder")
    return Path(path)


def visible(folder: Path, pattern: str = "*") -> list[Path]:
    """The files that match, in order, without hidden ones such as macOS's `._name` twins."""
    return sorted(
        path
        for path in folder.glob(pattern)
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


@lru_cache(maxsize=1 << 16)
def name_key(name: str) -> str:
    """What two spellings of one video's name share."""
    return re.sub(r"[\s_-]+", "_", name.casefold())


def split_of(name: str, splits: dict[str, list[str]]) -> str:
    """The split that a video is in, however its name is spelt. One that is in none is for training."""
    key = name_key(name)
    return next((split for split, names in splits.items() if split != "train" and key in map(name_key, names)), "train")


def digest(*values: object) -> str:
    """A short hash of JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def signature(path: Path) -> str:
    """Tells large files apart at once, wherever they are moved, by their size and 64 samples of their bytes.

    Two files may differ between the samples; only `content_hash` shows that they are the same.
    """
    if path.is_dir():
        return digest([(file.name, file.stat().st_size) for file in visible(path)])
    size = path.stat().st_size
    found = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for sample in range(_SAMPLES):
            file.seek(max(size - _SAMPLE_BYTES, 0) * sample // (_SAMPLES - 1))
            found.update(file.read(_SAMPLE_BYTES))
    return found.hexdigest()[:16]


def stamp(path: Path) -> str:
    """Changes whenever a file is written to or replaced, even if its date is then set back."""
    found = path.stat()
    return digest(str(path.absolute()), found.st_size, found.st_ino, found.st_mtime_ns, found.st_ctime_ns)


def content_hash(path: Path) -> str:
    """Of every byte of a file, or of a folder's files."""
    if path.is_dir():
        return digest([(file.name, content_hash(file)) for file in visible(path)])
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
