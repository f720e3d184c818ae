"""A folder's record of what scenessl wrote there, so that nothing a person made or changed is replaced."""

import hashlib
from pathlib import Path

from scenessl.core.errors import require
from scenessl.runtime.files import append_text, content_hash, digest, stamp, write_text


def _entry(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._path = folder / ".written"
        self._entries: set[str] = set()
        self._bytes_read = 0

    def __contains__(self, entry: str) -> bool:
        if entry not in self._entries:
            self._catch_up()
        return entry in self._entries

    def entries(self) -> frozenset[str]:
        self._catch_up()
        return frozenset(self._entries)

    def _catch_up(self) -> None:
        """Reads what has been noted since the last look, as by `review` or by another part of the same job."""
        if not self._path.exists():
            return
        start = self._bytes_read
        with self._path.open("rb") as file:
            file.seek(start)
            added = file.read()
        self._entries.update(added.decode(errors="replace").split())
        self._bytes_read = start + added.rfind(b"\n") + 1  # the last line may be only half written

    def note(self, entry: str) -> None:
        """To be called before the file is moved into place, so that a kill leaves none of ours unlisted."""
        if entry not in self:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            append_text(self._path, f"\n{entry}\n")  # in case a full disk cut the last line short
            self._entries.add(entry)

    def wrote(self, path: Path) -> bool:
        """Whether a text file is there, and is as scenessl left it."""
        return path.is_file() and _entry(path.read_bytes()) in self

    def write(self, path: Path, text: str) -> None:
        self.note(_entry(text.encode("utf-8", "replace")))
        require(
            not path.exists() or self.wrote(path),
            f"{path}: was not written by scenessl, or has been edited since; move it, or name another output",
        )
        write_text(path, text)

    def has_content(self, path: Path, content: str) -> bool:
        """Whether a video was found to have this `content_hash`, and is untouched since."""
        return digest(stamp(path), content) in self

    def content_of(self, path: Path, expected: str | None = None) -> str:
        """A file's `content_hash`. A video that had the `expected` one, and is untouched since, is not read again."""
        if expected and self.has_content(path, expected):
            return expected
        state = stamp(path)
        content = content_hash(path)
        self.note(digest(state, content))
        return content
