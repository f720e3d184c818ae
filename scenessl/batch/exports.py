"""Writing a result's other formats into a folder, without replacing anything that a person made or changed."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from scenessl.batch.jobs import Job
from scenessl.core.errors import InputError, MismatchError, SceneSSLError, reading, require
from scenessl.core.segments import Result
from scenessl.core.shots import ShotList
from scenessl.core.spans import Actions
from scenessl.core.timeline import Source
from scenessl.exporting.formats import TEXT_FORMATS
from scenessl.exporting.listing import Listing
from scenessl.runtime.files import digest, signature, visible
from scenessl.runtime.ledger import Ledger
from scenessl.runtime.progress import progress
from scenessl.store.frames import Shard
from scenessl.store.results import result_json

CLIPS = ".clips"


def video_of(source: Source) -> Path | None:
    """The video that a result describes, if it is still where it was."""
    if not source.path or not source.signature or not source.display_size or not Path(source.path).is_file():
        return None
    if signature(Path(source.path)) != source.signature:
        raise MismatchError(f"{source.path}: has changed since its shots were found")
    return Path(source.path)


class Exporter:
    def __init__(self, folder: Path, formats: Collection[str]) -> None:
        self.folder, self.formats = folder, formats
        self._ledger = Ledger(folder)

    def _made(self, path: Path, result: Result | Actions) -> str:
        """An entry saying that this very file was made from this very result."""
        return digest(signature(path), result_json(result))

    def _needs_report(self, name: str, result: Result | Actions) -> bool:
        page = self.folder / f"{name}.html"
        return "html" in self.formats and not (page.exists() and self._made(page, result) in self._ledger)

    def keyframes_job(self, name: str, result: Result | Actions, shard: Path) -> Job | None:
        """The decoding that the report needs for its thumbnails, when there is no shard at hand."""
        frames = result.timeline.frames if isinstance(result, Result) else None
        if self._needs_report(name, result) and frames is not None and (video := video_of(result.source)):
            return Job(video, shard, given=ShotList.from_frames(frames))
        return None

    def export(self, name: str, result: Result | Actions, shard: Path | None) -> None:
        for key, (suffix, writer) in TEXT_FORMATS.items():
            if key in self.formats:
                try:
                    text = writer(result)
                except InputError as error:
                    raise InputError(f"{name}{suffix}: {error}") from None
                self._ledger.write(self.folder / f"{name}{suffix}", text)
        if self._needs_report(name, result):
            from scenessl.exporting.report import to_html

            page = self.folder / f"{name}.html"
            pictures = _middles(shard) if isinstance(result, Result) else _action_pictures(result, shard)
            self._ledger.write(page, to_html(name, result_json(result), result.source, pictures, self.folder))
            self._ledger.note(self._made(page, result))
        if "clips" in self.formats:
            self._clips(name, result)

    def _clips(self, name: str, result: Result | Actions) -> None:
        from scenessl.video.clips import write_clips

        if (video := video_of(result.source)) is None:
            raise InputError(f"{name}: clips need the video, and {result.source.path} is not a video on hand")
        folder = self.folder / (name + CLIPS)
        listing = Listing.of(result)
        spans = [[span["start"], span["end"]] for span in listing.rows]
        noun, digits = listing.noun, max(len(str(len(spans))), 3)
        paths = [folder / f"{noun}-{number + 1:0{digits}}.mp4" for number in range(len(spans))]
        ranges = dict(zip(paths, spans))

        def entry(path: Path) -> str:
            return digest(signature(path), result.source.signature, ranges.get(path))

        def finished(path: Path, written: Path) -> None:
            self._ledger.note(signature(written))
            self._ledger.note(digest(signature(written), result.source.signature, ranges[path]))

        # Clips of an earlier division go, or the folder would mix two.
        for path in visible(folder):
            if signature(path) not in self._ledger:
                require(path not in ranges, f"{path}: was not written by scenessl; move it, or name another output")
            elif entry(path) not in self._ledger:
                path.unlink()
        # One pass cuts clips that follow each other, so actions that overlap take several.
        passes: list[dict[Path, list[float]]] = []
        for path, span in ranges.items():
            if not path.exists():
                free = (own for own in passes if next(reversed(own.values()))[1] <= span[0])
                if (own := next(free, None)) is None:
                    passes.append(own := {})
                own[path] = span
        for missing in passes:
            with progress(f"cutting {name}", 1) as report, reading(video, "a video", disk=True):
                write_clips(video, missing, finished, report)


def _middles(path: Path | None) -> Iterator[bytes]:
    if path:
        shard = Shard(path)
        for start in range(0, len(shard), 64):
            yield from (jpegs[1] for jpegs in shard.jpegs(start, min(start + 64, len(shard))))


def picture_at(source: Source, seconds: float) -> bytes | None:
    """From the video, if it is still there."""
    with suppress(SceneSSLError), reading(source.path, "a video"):
        if path := video_of(source):
            from scenessl.runtime.images import encode_jpeg
            from scenessl.video.stills import still

            return encode_jpeg(still(path, seconds, 240))
    return None


def _action_pictures(actions: Actions, path: Path | None) -> Iterator[bytes | None]:
    from scenessl.exporting.report import MOST_PICTURES

    spans, shard = actions.segments, Shard(path) if path else None
    if spans.seconds is None:
        return
    merit = np.diff(spans.seconds)[:, 0] if spans.scores is None else spans.scores
    best = set(np.argsort(-merit, kind="stable")[:MOST_PICTURES].tolist())
    for place, middle in enumerate(spans.seconds.mean(axis=1).tolist()):
        if place not in best:
            yield None
        elif shard and shard.timeline.seconds is not None:
            unit = int(shard.timeline.seconds[1:, 0].searchsorted(middle))
            yield shard.jpegs(unit, unit + 1)[0][1]
        else:
            yield picture_at(actions.source, middle)
