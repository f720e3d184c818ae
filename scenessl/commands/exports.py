"""Keeping a result's other formats in step with it, without replacing anything that a person made or changed."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from scenessl.commands.scheduling import Steps
from scenessl.commands.workers import Call
from scenessl.core.decoding import Decoding
from scenessl.core.errors import InputError, require
from scenessl.core.segments import Result
from scenessl.core.shots import ShotList
from scenessl.core.spans import Actions
from scenessl.core.timeline import Source, Timeline
from scenessl.exporting.formats import TEXT_FORMATS
from scenessl.exporting.listing import Listing
from scenessl.runtime.files import PathLike, digest, signature, visible
from scenessl.runtime.ledger import Ledger
from scenessl.runtime.progress import progress
from scenessl.store.frames import Shard
from scenessl.store.media import find_video, video_name
from scenessl.store.results import result_json
from scenessl.video.shards import Job, scan_video

Format = Literal["json", "html", "csv", "chapters", "vtt", "otio", "edl", "clips"]

_NEED_THE_VIDEO = {"html", "otio", "clips"}
_PICTURE_LINES = 240
_SHOTS_AT_ONCE = 64


class Exporter:
    def __init__(self, folder: Path, formats: Collection[str] = (), media: PathLike | None = None) -> None:
        known = get_args(Format)
        require(set(formats) <= set(known), f"formats must be a list of {', '.join(known)}, not {formats!r}")
        self.folder, self.formats, self.media = folder, formats, media
        self.ledger = Ledger(folder)

    def export(
        self, name: str, result: Result | Actions, shard: Shard | None, spare: Path, near: Path, video: Path | None
    ) -> Steps[list[str]]:
        """Writes the formats that were asked for, and again any that are already there. Returns its warnings.

        The `video` is looked for if it is not given, `near` being the folder of the file that the result came from.
        Thumbnails come from the `shard`, or else from one that is made at `spare`.
        """
        formats, warnings = {*self.formats, *self._present(name)}, []
        if formats & _NEED_THE_VIDEO and result.source.is_video:
            video = video or self.find(result, near)
            if video is None:
                warnings.append(f"{video_name(result.source)} was not found, so exports lack it; give --media")
        result = result.moved(video) if video else result
        warnings += self._write_texts(name, result, formats)
        if "html" in formats and not self._has_page(name, result, video):
            if isinstance(result, Actions):
                pictures = _action_pictures(result, shard, video)
            else:
                if shard is None and video and result.timeline.frames is not None:
                    yield Call(video, partial(scan_video, keyframes_job(result.timeline, video, spare)))
                    shard = Shard(spare)
                pictures = _middles(shard)
            self._write_page(name, result, pictures, video)
        if "clips" in formats:
            missing = self._clear_stale_clips(name, result)
            if missing and video:
                self._cut_clips(name, result, missing, video)
            elif missing and "clips" in self.formats:
                raise InputError(f"{name}: clips need its video, which is not at {result.source.path}")
        return warnings

    def refresh(self, name: str, result: Result | Actions, pictures: Iterable[bytes | None]) -> list[str]:
        """The same for a result that has just been edited, with nothing decoded: clips that are out of date go."""
        formats = self._present(name)
        if "html" in formats:
            self._write_page(name, result, pictures, None)
        self._clear_stale_clips(name, result)
        return self._write_texts(name, result, formats)

    def find(self, result: Result | Actions, near: Path) -> Path | None:
        source = result.source
        video = find_video(source, near, self.media, thorough=False)
        if video and source.content and self.ledger.content_of(video, source.content) != source.content:
            return find_video(source, near, self.media)
        return video

    def _present(self, name: str) -> set[str]:
        suffixes = {key: suffix for key, (suffix, _) in TEXT_FORMATS.items()} | {"html": ".html"}
        present = {key for key, suffix in suffixes.items() if self.ledger.wrote(self.folder / (name + suffix))}
        if any(signature(clip) in self.ledger for clip in visible(self.folder / f"{name}.clips")):
            present.add("clips")
        return present

    def _write_texts(self, name: str, result: Result | Actions, formats: Collection[str]) -> list[str]:
        warnings = []
        for key, (suffix, writer) in TEXT_FORMATS.items():
            if key not in formats:
                continue
            path = self.folder / (name + suffix)
            try:
                text = writer(result)
            except InputError as error:
                if self.ledger.wrote(path):
                    path.unlink()
                require(key not in self.formats, f"{path.name}: {error}")
                warnings.append(f"{path.name} was out of date and is removed: {error}")
            else:
                self.ledger.write(path, text)
        return warnings

    def _page_entry(self, name: str, result: Result | Actions, video: Path | None) -> str:
        """Says that this very page was made from this very result."""
        return digest(signature(self.folder / f"{name}.html"), result_json(result), video is not None)

    def _has_page(self, name: str, result: Result | Actions, video: Path | None) -> bool:
        """One that was made while the video could be found is better than one made without it."""
        entries = (self._page_entry(name, result, found) for found in {video, Path()})
        return (self.folder / f"{name}.html").exists() and any(entry in self.ledger for entry in entries)

    def _write_page(
        self, name: str, result: Result | Actions, pictures: Iterable[bytes | None], video: Path | None
    ) -> None:
        from scenessl.exporting.report import to_html

        page = to_html(name, result_json(result), result.source, pictures, self.folder)
        self.ledger.write(self.folder / f"{name}.html", page)
        self.ledger.note(self._page_entry(name, result, video))

    def _clear_stale_clips(self, name: str, result: Result | Actions) -> dict[Path, list[float]]:
        """Clips of an earlier division go, or the folder would mix two. Returns the seconds of those still to cut."""
        folder, listing = self.folder / f"{name}.clips", Listing.of(result)
        digits = max(len(str(len(listing.rows))), 3)
        wanted = {
            folder / f"{listing.noun}-{number:0{digits}}.mp4": [row["start"], row["end"]]
            for number, row in enumerate(listing.rows, 1)
        }
        for path in visible(folder):
            if signature(path) not in self.ledger:
                is_in_the_way = path in wanted and "clips" in self.formats
                require(not is_in_the_way, f"{path}: was not written by scenessl; move it, or name another output")
            elif _clip_entry(path, result, wanted.get(path)) not in self.ledger:
                path.unlink()
        return {path: seconds for path, seconds in wanted.items() if not path.exists()}

    def _cut_clips(self, name: str, result: Result | Actions, clips: dict[Path, list[float]], video: Path) -> None:
        from scenessl.video.clips import write_clips

        def finished(path: Path, written: Path) -> None:
            self.ledger.note(signature(written))
            self.ledger.note(_clip_entry(written, result, clips[path]))

        with progress(f"cutting {name}", 1) as report:
            write_clips(video, clips, finished, report, result.source.rate)


def _clip_entry(clip: Path, result: Result | Actions, seconds: list[float] | None) -> str:
    """Says that this very clip shows these seconds of this very video."""
    return digest(signature(clip), result.source.signature, seconds, *filter(None, [result.source.content]))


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
    from scenessl.exporting.report import MOST_PICTURES

    spans = actions.segments
    if spans.seconds is None:
        return
    merit = np.diff(spans.seconds)[:, 0] if spans.scores is None else spans.scores
    best = set(np.argsort(-merit, kind="stable")[:MOST_PICTURES].tolist())
    for place, middle in enumerate(spans.seconds.mean(axis=1).tolist()):
        if place in best and shard and shard.timeline.seconds is not None:
            unit = int(shard.timeline.seconds[1:, 0].searchsorted(middle))
            yield shard.jpegs(unit, unit + 1)[0][1]
        else:
            yield picture_at(video, actions.source, middle) if place in best and video else None
