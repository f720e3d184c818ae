"""Exports that are a folder with a file for each scene, shot or action: clips and thumbnails."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scenessl.core.errors import require
from scenessl.core.segments import Result
from scenessl.core.spans import Actions
from scenessl.exporting.listing import Level, Listing, middle_of_longest
from scenessl.runtime.files import atomic, digest, signature, visible
from scenessl.runtime.ledger import Ledger
from scenessl.runtime.progress import Report

PIECE_SUFFIXES = {"clips": ".mp4", "thumbnails": ".jpg"}
_ASIDE = ".scenessl-outdated"
# One that has been set aside has its signature after its number.
_NAME = re.compile(r"(scene|shot|action)-\d+(-[0-9a-f]{16})?")


@dataclass(frozen=True)
class _Piece:
    seconds: list[float]
    """A clip's start and end, or a thumbnail's moment."""
    title: str | None
    """Where it says more than the file's name does."""


def _our_files(folder: Path, ledger: Ledger) -> Iterator[tuple[Path, str]]:
    """Each with its signature. One that a person has changed or renamed is theirs."""
    for path in [*visible(folder), *visible(folder / _ASIDE)]:
        if _NAME.fullmatch(path.stem):
            file_signature = signature(path)
            if file_signature in ledger:
                yield path, file_signature


def level_in(folder: Path, ledger: Ledger) -> Level | None:
    """What the files in a folder of pieces were asked for at, or None if it holds none of ours."""
    for path, _ in _our_files(folder, ledger):
        return "shots" if path.name.startswith("shot") and shots_entry(path) in ledger else "scenes"
    return None


class Pieces:
    """`NAME.clips` or `NAME.thumbnails`, as it should be for a result.

    A file that no longer fits is set aside until its successors have been made, so that undo can bring it back.
    """

    def __init__(self, folder: Path, result: Result | Actions, level: Level, ledger: Ledger) -> None:
        self._folder, self._source, self._level, self._ledger = folder, result.source, level, ledger
        self._kind = folder.suffix.removeprefix(".")
        listing = Listing.of(result, level)
        self._noun = listing.noun
        digits = max(len(str(len(listing.rows))), 3)
        self._wanted: dict[Path, _Piece] = {}
        for number, (row, title) in enumerate(zip(listing.rows, listing.titles), 1):
            path = folder / f"{listing.noun}-{number:0{digits}}{PIECE_SUFFIXES[self._kind]}"
            seconds = [row["start"], row["end"]]
            if self._kind == "thumbnails" and row["start"] is not None:
                seconds = [_telling_moment(result, row)]
            self._wanted[path] = _Piece(seconds, title if "title" in row or "label" in row else None)

    def check_nothing_is_in_the_way(self) -> None:
        for path in self._wanted:
            is_foreign = path.exists() and signature(path) not in self._ledger
            require(not is_foreign, f"{path}: was not written by scenessl; move it, or name another output")

    def rearrange(self) -> None:
        """Gives each of our files the number and the title that the result now has for what it shows."""
        spares = []
        for path, file_signature in _our_files(self._folder, self._ledger):
            if path in self._wanted and self._shows(file_signature, path):
                self._retitle(path, file_signature)
            else:
                spares.append((self._set_aside(path, file_signature), file_signature))
        missing = self.missing()
        for spare, file_signature in spares:
            if not (spare.name.startswith(self._noun) and spare.exists()):
                continue
            place = next((path for path in missing if self._shows(file_signature, path)), None)
            if place:
                del missing[place]
                spare.replace(place)
                self._retitle(place, file_signature)
        self._remove_aside_if_empty()

    def discard_outdated(self) -> None:
        for path, _ in _our_files(self._folder / _ASIDE, self._ledger):
            path.unlink()
        self._remove_aside_if_empty()

    def _remove_aside_if_empty(self) -> None:
        with suppress(OSError):
            (self._folder / _ASIDE).rmdir()

    def _set_aside(self, path: Path, file_signature: str) -> Path:
        if path.parent.name == _ASIDE:
            return path
        (self._folder / _ASIDE).mkdir(exist_ok=True)
        return path.replace(self._folder / _ASIDE / f"{path.stem}-{file_signature}{path.suffix}")

    def _retitle(self, path: Path, file_signature: str) -> None:
        from scenessl.runtime.images import with_comment
        from scenessl.video.encode import copy_with_title

        title = self._wanted[path].title
        is_titled = digest(file_signature, "titled") in self._ledger
        has_this_title = digest(file_signature, "title", title) in self._ledger
        if has_this_title or not (title or is_titled):
            self._note_level(path)
            return
        with atomic(path) as written:
            if self._kind == "clips":
                copy_with_title(path, written, title)
            else:
                written.write_bytes(with_comment(path.read_bytes(), title))
            self._note(path, written)

    def missing(self) -> dict[Path, _Piece]:
        return {path: piece for path, piece in self._wanted.items() if not path.exists()}

    def write_missing(self, video: Path, report: Report) -> None:
        if self._kind == "clips":
            self._write_clips(video, report)
        else:
            self._write_thumbnails(video, report)

    def _write_clips(self, video: Path, report: Report) -> None:
        from scenessl.video.clips import write_clips

        seconds = {path: piece.seconds for path, piece in self.missing().items()}
        titles = {path: piece.title for path, piece in self._wanted.items() if piece.title}
        write_clips(video, seconds, self._note, report, self._source.rate, titles)

    def _write_thumbnails(self, video: Path, report: Report) -> None:
        from scenessl.runtime.images import encode_jpeg, with_comment
        from scenessl.video.stills import stills

        missing = sorted(self.missing().items(), key=lambda item: item[1].seconds)
        pictures = stills(video, [piece.seconds[0] for _, piece in missing], None, self._source.rate)
        for done, ((path, piece), picture) in enumerate(zip(missing, pictures), 1):
            with atomic(path) as written:
                written.write_bytes(with_comment(encode_jpeg(picture), piece.title))
                self._note(path, written)
            report(done / len(missing))

    def _note(self, path: Path, written: Path) -> None:
        file_signature, title = signature(written), self._wanted[path].title
        self._ledger.note(file_signature)
        self._ledger.note(self._shows_entry(file_signature, path))
        if title:
            self._ledger.note(digest(file_signature, "titled"))
            self._ledger.note(digest(file_signature, "title", title))
        self._note_level(written)

    def _note_level(self, written: Path) -> None:
        if self._level == "shots":
            self._ledger.note(shots_entry(written))

    def _shows(self, file_signature: str, place: Path) -> bool:
        return self._shows_entry(file_signature, place) in self._ledger

    def _shows_entry(self, file_signature: str, place: Path) -> str:
        """Says that this very file shows the seconds of this very video that belong at `place`."""
        # Release 0.2.0 did not know a video's content, and its clips are still good.
        content = [self._source.content] if self._source.content else []
        return digest(file_signature, self._source.signature, self._wanted[place].seconds, *content)


def shots_entry(path: Path) -> str:
    """Says that a file was asked for with `--level shots`, which it keeps when it is brought up to date."""
    return digest(signature(path), "shots")


def _telling_moment(result: Result | Actions, row: dict[str, Any]) -> float:
    if isinstance(result, Actions) or result.timeline.seconds is None:
        return (row["start"] + row["end"]) / 2
    return middle_of_longest(result.timeline.seconds[row["start_shot"] : row["end_shot"]])
