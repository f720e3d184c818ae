"""Writing what was found to a file, with pictures or links where the format has them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from scenessl.core.errors import InputError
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


def table_text(path: Path, kind: type[Hit | Reuse], rows: Sequence[Hit | Reuse]) -> str | None:
    """None if the file is to be neither CSV nor JSON."""
    if path.suffix.lower() == ".csv":
        return as_csv(kind, rows)
    return json_text([asdict(row) for row in rows]) if path.suffix.lower() == ".json" else None


def save_hits(path: Path, hits: list[Hit], asked: Sequence[Query], footage: Footage) -> None:
    text = table_text(path, Hit, hits)
    if path.suffix.lower() == ".html":
        text = _sheet(hits, asked, footage, path.parent)
    if text is None:
        raise InputError(f"{path}: hits can be written as .html, .csv or .json")
    Ledger(path.parent).write(path, text)
