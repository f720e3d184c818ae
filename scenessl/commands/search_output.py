"""Writing what was found to a file, with pictures or links where the format has them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from scenessl.core.errors import InputError, require
from scenessl.core.hits import Hit, Reuse
from scenessl.core.timeline import Source
from scenessl.exporting.hits import as_csv, contact_sheet
from scenessl.retrieval.index import ShotIndex
from scenessl.retrieval.queries import Query, hit_at
from scenessl.runtime.files import PathLike, existing, json_text
from scenessl.runtime.ledger import Ledger
from scenessl.runtime.progress import log
from scenessl.store.frames import KEYFRAMES, Shard
from scenessl.store.media import find_video


class Footage:
    """The videos and stores behind an index, wherever they are now."""

    def __init__(self, index: ShotIndex, media: PathLike | None) -> None:
        self.index, self._media = index, media and existing(media)
        self._videos: dict[str, Path | None] = {}

    def video(self, name: str) -> Path | None:
        if name not in self._videos:
            source = self.index.film(name).source
            self._videos[name] = find_video(source, self.index.folder, self._media, thorough=False)
            if source.is_video and not self._videos[name]:
                log.warning("%s: is no longer at %s; give --media, the folder that holds it", name, source.path)
        return self._videos[name]

    def source(self, name: str) -> Source:
        """With the path that the video has now."""
        source, video = self.index.film(name).source, self.video(name)
        return replace(source, path=str(video), relative_path=None) if video else source

    def picture(self, hit: Hit) -> bytes | None:
        """From the store if it is still there, or else from the video."""
        from scenessl.commands.exports import picture_at

        film = self.index.film(hit.video)
        middle = None if hit.start is None or hit.end is None else (hit.start + hit.end) / 2
        with suppress(InputError):
            shard = Shard(Path(film.shard)) if film.shard else None
            if shard and shard.source.signature == film.source.signature:
                seconds = shard.timeline.seconds
                if middle is not None and seconds is not None:  # the shots may have been corrected since
                    shot = max(int(seconds[:, 0].searchsorted(middle, "right")) - 1, 0)
                    return shard.jpegs(shot, shot + 1)[0][KEYFRAMES // 2]
                if len(shard) == film.count:
                    return shard.jpegs(hit.shot, hit.shot + 1)[0][KEYFRAMES // 2]
        video = self.video(hit.video)
        return picture_at(video, film.source, middle) if video and middle is not None else None


def _sheet(hits: list[Hit], asked: Sequence[Query], footage: Footage, folder: Path) -> str:
    shown = {}
    for query in asked:
        shown[query.label] = query.picture
        if query.rows:
            shown[query.label] = footage.picture(hit_at(footage.index, query.label, query.rows[0], 1))
    sources = {hit.video: footage.source(hit.video) for hit in hits}
    return contact_sheet(hits, [footage.picture(hit) for hit in hits], shown, sources, folder)


def _timeline(path: Path, rows: Sequence[Hit | Reuse], footage: Footage) -> str:
    """Hits end to end, or the two copies of each reused span one after the other."""
    from scenessl.exporting.timelines import TIMELINE_WRITERS, Excerpt

    if path.suffix.lower() not in TIMELINE_WRITERS:
        raise InputError(f"{path}: give .csv, .json, .html for hits, or a timeline: {', '.join(TIMELINE_WRITERS)}")
    require(rows, f"{path}: nothing was found, so there is no timeline to write")
    excerpts = []
    for number, row in enumerate(rows, 1):
        if row.start is None or row.end is None or not footage.source(row.video).is_video:
            raise InputError(f"{path}: a timeline needs videos, and {row.video} is known only by its features")
        title = f"Reuse {number}" if isinstance(row, Reuse) else row.said or f"{row.video}, {row.unit} {row.shot}"
        excerpts.append(Excerpt(footage.source(row.video), row.start, row.end, title))
        if isinstance(row, Reuse):
            excerpts.append(Excerpt(footage.source(row.other_video), row.other_start, row.other_end, title))
    try:
        return TIMELINE_WRITERS[path.suffix.lower()](path.stem, excerpts)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def save_rows(path: Path, kind: type[Hit | Reuse], rows: Sequence[Hit | Reuse], footage: Footage) -> None:
    """In the format that the file's extension names."""
    if path.suffix.lower() == ".csv":
        text = as_csv(kind, rows)
    elif path.suffix.lower() == ".json":
        text = json_text([asdict(row) for row in rows])
    else:
        text = _timeline(path, rows, footage)
    Ledger(path.parent).write(path, text)


def save_hits(path: Path, hits: list[Hit], asked: Sequence[Query], footage: Footage) -> None:
    if path.suffix.lower() == ".html":
        Ledger(path.parent).write(path, _sheet(hits, asked, footage, path.parent))
    else:
        save_rows(path, Hit, hits, footage)
