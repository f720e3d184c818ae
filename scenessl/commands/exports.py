"""Keeping a result's other formats in step with it, without replacing anything that a person made or changed."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Literal, get_args

from scenessl.commands.pieces import PIECE_SUFFIXES, Pieces, level_in, shots_entry
from scenessl.commands.scheduling import Steps
from scenessl.commands.workers import Call
from scenessl.core.decoding import Decoding
from scenessl.core.errors import InputError, expect, require
from scenessl.core.segments import Result
from scenessl.core.shots import ShotList
from scenessl.core.spans import Actions
from scenessl.core.timeline import Source, Timeline
from scenessl.core.wording import counted
from scenessl.exporting.formats import TEXT_FORMATS, parts_of
from scenessl.exporting.listing import Level
from scenessl.exporting.timelines.edl import MOST_EVENTS
from scenessl.runtime.files import PathLike, digest, signature
from scenessl.runtime.ledger import Ledger
from scenessl.runtime.progress import progress
from scenessl.store.frames import Shard
from scenessl.store.media import find_video, video_name
from scenessl.store.results import checksum_of, result_json
from scenessl.video.shards import Job, scan_video

Format = Literal[
    "json", "html", "csv", "chapters", "vtt", "youtube", "otio", "edl", "fcpxml", "premiere", "clips", "thumbnails"
]

_NEED_THE_VIDEO = {"html", "otio", "fcpxml", "premiere", "clips", "thumbnails"}
_PICTURE_LINES = 240
_SHOTS_AT_ONCE = 64


def editing(result: Path) -> AbstractContextManager[object]:
    """To be held from looking at a result file until replacing it, so that `review` saves no edit in between."""
    from filelock import FileLock

    return FileLock(result.resolve().parent / ".review.lock")


class Exporter:
    def __init__(
        self, folder: Path, formats: Collection[str] = (), media: PathLike | None = None, level: Level = "scenes"
    ) -> None:
        known = get_args(Format)
        expect(set(formats) <= set(known), f"formats must be a list of {', '.join(known)}, not {formats!r}")
        expect(level in get_args(Level), f"level must be scenes or shots, not {level!r}")
        self.folder, self.formats, self.media, self.level = folder, formats, media, level
        self.ledger = Ledger(folder)
        self._ledgers = {folder: self.ledger}

    def export(
        self, name: str, result: Result | Actions, shard: Shard | None, spare: Path, near: Path, video: Path | None
    ) -> Steps[list[str]]:
        """Writes the formats that were asked for, and again any that are already there. Returns its warnings.

        The `video` is looked for if it is not given, `near` being the folder of the file that the result came from.
        Thumbnails come from the `shard`, or else from one that is made at `spare`.
        """
        formats = self._present(name) | dict.fromkeys(self.formats, self.level)
        warnings = []
        if formats.keys() & _NEED_THE_VIDEO and result.source.is_video:
            video = video or self.find(result, near)
            if video is None:
                warnings.append(f"{video_name(result.source)} was not found, so exports lack it; give --media")
        elif "edl" in formats:  # which only names the video, but must do so rightly if it has been renamed
            video = video or find_video(result.source, near, self.media, thorough=False)
        result = result.moved(video) if video else result
        notes, refusals = self._write_texts(name, result, formats)
        if "html" in formats and not self._has_page(name, result, video):
            if isinstance(result, Actions):
                pictures = _action_pictures(result, shard, video)
            else:
                if shard is None and video and result.timeline.frames is not None:
                    yield Call(video, partial(scan_video, keyframes_job(result.timeline, video, spare)))
                    shard = Shard(spare)
                pictures = _middles(shard)
            self._write_page(name, result, pictures, video)
        for kind in PIECE_SUFFIXES:
            if kind in formats:
                warnings += self._update_pieces(self.folder / f"{name}.{kind}", result, formats[kind], video)
        require(not refusals, "; ".join(refusals))  # last, so that one format that fails costs no other
        return warnings + notes

    def refresh(self, name: str, result: Result | Actions, pictures: Iterable[bytes | None]) -> list[str]:
        """The same for a result that has just been edited, with nothing decoded: no clip or thumbnail is made."""
        formats = self._present(name)
        warnings, _ = self._write_texts(name, result, formats)
        if "html" in formats:
            self._write_page(name, result, pictures, None)
        for kind in PIECE_SUFFIXES:
            if kind in formats:
                warnings += self._update_pieces(self.folder / f"{name}.{kind}", result, formats[kind], None)
        return warnings

    def find(self, result: Result | Actions, near: Path) -> Path | None:
        source = result.source
        video = find_video(source, near, self.media, thorough=False)
        if video is None or source.content is None:
            return video
        # Reading a whole master takes minutes, and the result's own folder may know that it has not changed.
        if near not in self._ledgers:
            self._ledgers[near] = Ledger(near)
        is_known = self._ledgers[near].has_content(video, source.content)
        if is_known or self.ledger.content_of(video, source.content) == source.content:
            return video
        return find_video(source, near, self.media)

    def _present(self, name: str) -> dict[str, Level]:
        """The formats that are there as we left them, each with the level that it was asked for at."""
        suffixes = {key: suffix for key, (suffix, _) in TEXT_FORMATS.items()} | {"html": ".html"}
        present: dict[str, Level] = {}
        for key, suffix in suffixes.items():
            path = self.folder / (name + suffix)
            if self.ledger.wrote(path):
                present[key] = "shots" if shots_entry(path) in self.ledger else "scenes"
        for kind in PIECE_SUFFIXES:
            level = level_in(self.folder / f"{name}.{kind}", self.ledger)
            if level:
                present[kind] = level
        return present

    def _write_texts(
        self, name: str, result: Result | Actions, formats: Mapping[str, Level]
    ) -> tuple[list[str], list[str]]:
        """Returns its warnings, and why any format that was asked for cannot hold the result."""
        warnings, refusals = [], []
        for key, (suffix, _) in TEXT_FORMATS.items():
            if key not in formats:
                continue
            try:
                texts = parts_of(key, result, formats[key])
            except InputError as error:
                self._remove_parts(name, suffix, kept=0)
                if key in self.formats:
                    refusals.append(f"{name}{suffix}: {error}")
                else:
                    warnings.append(f"{name}{suffix} was out of date and is removed: {error}")
                continue
            for part, text in enumerate(texts, 1):
                self.ledger.write(self._part_path(name, suffix, part), text)
            self._remove_parts(name, suffix, kept=len(texts))
            if formats[key] == "shots":
                self.ledger.note(shots_entry(self._part_path(name, suffix, 1)))
            if len(texts) > 1:
                last = self._part_path(name, suffix, len(texts))
                warnings.append(f"{name}{suffix} is full at {MOST_EVENTS} events, and its parts go on to {last.name}")
        return warnings, refusals

    def _part_path(self, name: str, suffix: str, part: int) -> Path:
        return self.folder / (name + suffix if part == 1 else f"{name} (part {part}){suffix}")

    def _remove_parts(self, name: str, suffix: str, kept: int) -> None:
        for part in count(kept + 1):
            path = self._part_path(name, suffix, part)
            if not self.ledger.wrote(path):
                return
            path.unlink()

    def _page_entry(self, name: str, result: Result | Actions, with_video: bool) -> str:
        """Says that this very page was made from this very result."""
        about = [result.source.path, result.settings, result.corrected, result.reviewed, result.extras]
        return digest(signature(self.folder / f"{name}.html"), checksum_of(result), about, with_video)

    def _has_page(self, name: str, result: Result | Actions, video: Path | None) -> bool:
        """A page that was made without the video will do only while the video is still missing."""
        if not (self.folder / f"{name}.html").exists():
            return False
        if self._page_entry(name, result, with_video=True) in self.ledger:
            return True
        return video is None and self._page_entry(name, result, with_video=False) in self.ledger

    def _write_page(
        self, name: str, result: Result | Actions, pictures: Iterable[bytes | None], video: Path | None
    ) -> None:
        from scenessl.exporting.report import to_html

        page = to_html(name, result_json(result), result.source, pictures, self.folder)
        self.ledger.write(self.folder / f"{name}.html", page)
        self.ledger.note(self._page_entry(name, result, with_video=video is not None))

    def _update_pieces(self, folder: Path, result: Result | Actions, level: Level, video: Path | None) -> list[str]:
        """Returns its warnings."""
        kind = folder.suffix.removeprefix(".")
        pieces = Pieces(folder, result, level, self.ledger)
        if kind in self.formats:
            pieces.check_nothing_is_in_the_way()
        pieces.rearrange()
        missing = len(pieces.missing())
        if video:
            if missing:
                with progress(f"writing {folder.name}", 1) as report:
                    pieces.write_missing(video, report)
            pieces.discard_outdated()
        elif missing:
            require(
                kind not in self.formats, f"{folder.stem}: {kind} need its video, which is not at {result.source.path}"
            )
            return [f"{folder} now lacks {counted(missing, 'file')}, which export --formats {kind} makes"]
        return []


def keyframes_job(timeline: Timeline, video: Path, shard: Path) -> Job:
    """Takes again the keyframes of shots that are known, and decodes no more of the video than they cover."""
    assert timeline.frames is not None
    source, covered = timeline.source, timeline.span(0, len(timeline))
    is_whole = not source.duration or (covered["start_frame"] == 0 and covered["end"] >= source.duration - 1)
    start, end = (None, None) if is_whole else (covered["start"], covered["end"])
    decoding = Decoding(frame_rate=float(source.rate) if source.rate else None, start=start, end=end)
    return Job(video, shard, decoding, ShotList.from_frames(timeline.frames))


def _middles(shard: Shard | None) -> Iterator[bytes | None]:
    if shard:
        for start in range(0, len(shard), _SHOTS_AT_ONCE):
            yield from (jpegs[1] for jpegs in shard.jpegs(start, min(start + _SHOTS_AT_ONCE, len(shard))))


def picture_at(video: Path, source: Source, seconds: float) -> bytes | None:
    from scenessl.runtime.images import encode_jpeg
    from scenessl.video.stills import still

    with suppress(InputError):
        return encode_jpeg(still(video, seconds, _PICTURE_LINES, source.rate))
    return None


def _action_pictures(actions: Actions, shard: Shard | None, video: Path | None) -> Iterator[bytes | None]:
    from scenessl.exporting.report import picture_moments

    for moment in picture_moments(result_json(actions)):
        if moment is not None and shard and shard.timeline.seconds is not None:
            unit = int(shard.timeline.seconds[1:, 0].searchsorted(moment))
            yield shard.jpegs(unit, unit + 1)[0][1]
        elif moment is not None and video:
            yield picture_at(video, actions.source, moment)
        else:
            yield None
