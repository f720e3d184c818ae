"""Exports that are a folder with a file for each scene, shot or action: clips and thumbnails."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from scenessl.core.errors import require
from scenessl.core.segments import Result
from scenessl.core.spans import Actions
from scenessl.exporting.listing import Level, Listing
from scenessl.runtime.files import atomic, digest, signature, visible
from scenessl.runtime.ledger import Ledger
from scenessl.runtime.progress import Report

PIECE_SUFFIXES = {"clips": ".mp4", "thumbnails": ".jpg"}


@dataclass(frozen=True)
class _Piece:
    seconds: list[float]
    """A clip's start and end, or a thumbnail's moment."""
    title: str | None
    """Where it says more than the file's name does."""


class Pieces:
    """`NAME.clips` or `NAME.thumbnails`, as it should be for a result."""

    def __init__(self, folder: Path, result: Result | Actions, level: Level, ledger: Ledger) -> None:
        self._folder, self._source, self._level, self._ledger = folder, result.source, level, ledger
        self._kind = folder.suffix.removeprefix(".")
        listing = Listing.of(result, level)
        digits = max(len(str(len(listing.rows))), 3)
        self._wanted: dict[Path, _Piece] = {}
        for number, (row, title) in enumerate(zip(listing.rows, listing.titles), 1):
            path = folder / f"{listing.noun}-{number:0{digits}}{PIECE_SUFFIXES[self._kind]}"
            seconds = [row["start"], row["end"]]
            if self._kind == "thumbnails" and row["start"] is not None:
                seconds = [_telling_moment(result, row)]
            self._wanted[path] = _Piece(seconds, title if "title" in row or "label" in row else None)

    def clear_stale(self, is_asked_for: bool) -> None:
        """Ours from an earlier division go, or the folder would mix two."""
        for path in visible(self._folder):
            if signature(path) not in self._ledger:
                is_in_the_way = is_asked_for and path in self._wanted
                require(not is_in_the_way, f"{path}: was not written by scenessl; move it, or name another output")
            elif path not in self._wanted or self._entry(path, path) not in self._ledger:
                path.unlink()
            elif self._level == "shots":
                self._ledger.note(shots_entry(path))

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
            jpeg = encode_jpeg(picture)
            with atomic(path) as written:
                written.write_bytes(with_comment(jpeg, piece.title) if piece.title else jpeg)
                self._note(path, written)
            report(done / len(missing))

    def _note(self, path: Path, written: Path) -> None:
        self._ledger.note(signature(written))
        self._ledger.note(self._entry(path, written))
        if self._level == "shots":
            self._ledger.note(shots_entry(written))

    def _entry(self, path: Path, written: Path) -> str:
        """Says that this very file shows these seconds of this very video."""
        piece = self._wanted[path]
        # Release 0.2.0 knew neither, and its clips are still good.
        newer = [value for value in (self._source.content, piece.title) if value]
        return digest(signature(written), self._source.signature, piece.seconds, *newer)


def shots_entry(path: Path) -> str:
    """Says that a file was asked for with `--level shots`, which it keeps when it is brought up to date."""
    return digest(signature(path), "shots")


def _telling_moment(result: Result | Actions, row: dict[str, Any]) -> float:
    """The middle of a scene's longest shot, since the middle of the scene may lie in a transition."""
    if isinstance(result, Actions) or result.timeline.seconds is None:
        return (row["start"] + row["end"]) / 2
    shots = result.timeline.seconds[row["start_shot"] : row["end_shot"]]
    return float(shots[np.diff(shots).argmax()].mean())
