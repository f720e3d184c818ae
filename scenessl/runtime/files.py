"""Writing files so that a kill or a full disk never leaves half of one, and telling files apart."""

import hashlib
import json
import os
import re
import socket
import threading
import time
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import xxhash

from scenessl.core.errors import InputError, require, writing_to

PathLike = str | Path
Paths = PathLike | Sequence[PathLike]
MAX_TEXT_BYTES = 2**29
_SECONDS_FOR_PARTS_TO_START = 5
_TEMPORARY = re.compile(r"\.(?P<computer>[0-9a-f]{8})[0-9a-f]{8}\.(?P<process>\d{1,9})\.tmp")
_ABANDONED_AFTER_SECONDS = 24 * 3600
_SAMPLES, _SAMPLE_BYTES = 64, 65536
_SAMPLED_FRAMES = 4
VIDEO_SUFFIXES = (
    ".3gp .asf .avi .divx .dv .f4v .flv .h264 .hevc .m2t .m2ts .m2v .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf "
    ".ogm .ogv .qt .rm .rmvb .ts .vob .webm .wmv .y4m"
)


def as_list(values: Paths) -> list[Any]:
    """One name or path, or several, as a list."""
    return [values] if isinstance(values, str | Path) else list(values)


def _this_computer() -> str:
    return digest(socket.gethostname())[:8]


def _temporary_files(folder: Path) -> Iterator[tuple[Path, re.Match[str]]]:
    for path in folder.glob(".*.tmp"):
        name = _TEMPORARY.fullmatch(path.name)
        if name:
            yield path, name


@cache
def _clear_abandoned(folder: Path) -> None:
    """Removes what killed writers left in a folder that others may be writing to. Once is enough for a process."""
    for path, name in _temporary_files(folder):
        import psutil

        with suppress(OSError):  # it has been moved into place since, or is another user's
            has_died = name["computer"] == _this_computer() and not psutil.pid_exists(int(name["process"]))
            if has_died or time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                path.unlink()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a hidden path beside `path` to write to, which replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(path.parent.absolute())
    writer = digest(path.name, threading.get_ident())[:8]
    temporary = path.with_name(f".{_this_computer()}{writer}.{os.getpid()}.tmp")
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
    with writing_to(path), path.open("a") as file:
        file.write(text)


def json_text(value: object) -> str:
    return json.dumps(value, indent=1, allow_nan=False) + "\n"


def write_json(path: Path, value: object) -> None:
    write_text(path, json_text(value))


def within_limit(path: Path, limit: int = MAX_TEXT_BYTES) -> Path:
    """For a file that will be read whole."""
    size = path.stat().st_size
    require(size <= limit, f"{path}: has {size:,} bytes, past the limit of {limit:,} for a file of its kind")
    return path


@contextmanager
def locked(folder: Path, part: int | None = None) -> Iterator[None]:
    """Holds a folder for this process alone, and clears what a killed holder left half-written.

    Processes that share a folder each hold a numbered `part` of it, and leave the clearing to `atomic`.
    """
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    whole = FileLock(folder / ".lock")
    with ExitStack() as held:
        try:
            if part is None:
                held.enter_context(whole.acquire(timeout=0))
                for path in folder.glob(".lock[0-9]*"):
                    with FileLock(path, timeout=0):
                        pass
            else:
                with whole.acquire(timeout=_SECONDS_FOR_PARTS_TO_START):
                    held.enter_context(FileLock(folder / f".lock{part}", timeout=0))
        except Timeout:
            raise InputError(f"{folder}: another scenessl command is writing here") from None
        if part is None:
            for leftover, _ in _temporary_files(folder):
                leftover.unlink(missing_ok=True)
        yield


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


def walk(
    root: Path, on_error: Callable[[OSError], object] | None = None
) -> Iterator[tuple[Path, list[str], list[str]]]:
    """As `os.walk`, but through linked folders too, and through each folder once."""
    visited = set()
    for folder, subfolders, names in os.walk(root, onerror=on_error, followlinks=True):
        place = Path(folder)
        if place.resolve() in visited:
            subfolders.clear()
        else:
            visited.add(place.resolve())
            yield place, subfolders, names


@lru_cache(maxsize=1 << 16)
def name_key(name: str) -> str:
    """What two spellings of one video's name share."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", name).casefold())


def split_of(name: str, splits: dict[str, list[str]]) -> str:
    """The split that a video is in, however its name is spelt. One that is in none is for training."""
    key = name_key(name)
    for split, names in splits.items():
        if split != "train" and key in map(name_key, names):
            return split
    return "train"


def digest(*values: object) -> str:
    """A short hash of JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def signature(path: Path, size: int | None = None) -> str:
    """Tells large files apart at once, wherever they are moved, by their size and 64 samples of their bytes.

    Two files may differ between the samples; only `content_hash` shows that they are the same. With `size`, it is the
    signature that the file had when it was that long.
    """
    if path.is_dir():
        files = visible(path)
        # Uncompressed frames all have one size, so a few of them are looked into.
        samples = [signature(file) for file in files[:: len(files) // _SAMPLED_FRAMES + 1]]
        return digest([(file.name, file.stat().st_size) for file in files], samples)
    size = path.stat().st_size if size is None else size
    found = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for sample in range(_SAMPLES):
            file.seek(max(size - _SAMPLE_BYTES, 0) * sample // (_SAMPLES - 1))
            found.update(file.read(min(_SAMPLE_BYTES, size)))
    return found.hexdigest()[:16]


def stamp(path: Path) -> str:
    """Changes whenever a file is written to or replaced, even if its date is then set back."""
    states = [file.stat() for file in (visible(path) if path.is_dir() else [path])]
    return digest([(state.st_size, state.st_ino, state.st_mtime_ns, state.st_ctime_ns) for state in states])


def content_hash(path: Path) -> str:
    """The size, and a hash of every byte, of a file or of a folder's files."""
    found, size = xxhash.xxh3_128(), 0
    for part in visible(path) if path.is_dir() else [path]:
        with part.open("rb") as file:
            hashlib.file_digest(file, lambda: found)
            size += file.tell()
    return f"{size}-{found.hexdigest()}"


def size_of(content: str) -> int:
    """The size that a `content_hash` records."""
    size = content.partition("-")[0]
    return int(size) if size.isascii() and size.isdecimal() else 0
