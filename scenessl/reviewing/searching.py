"""Searching an index from `review`. The hits are a contact sheet that leads back into the films."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from scenessl.core.errors import InputError, require
from scenessl.core.hits import Hit
from scenessl.core.timeline import Source, clock_text
from scenessl.exporting.rendering import render
from scenessl.exporting.report import thumbnail_url
from scenessl.reviewing import addresses
from scenessl.reviewing.library import Film, Library
from scenessl.runtime.files import PathLike

if TYPE_CHECKING:
    from scenessl.commands.search import Searcher

_HITS = 40


class Search:
    """Shots are asked for and placed by their times, since their cuts may have been corrected since indexing."""

    def __init__(self, library: Library, index: PathLike | None) -> None:
        self._library = library
        self._opened: Searcher | None = None
        if index is not None:
            from scenessl.commands import search

            self._opened = search.Searcher(index, library.media)

    @property
    def _searcher(self) -> "Searcher":
        if self._opened is None:
            raise InputError("to search, start scenessl review with --index")
        return self._opened

    def _ways(self) -> dict[str, str]:
        ways = {}
        if self._opened and self._opened.takes_text:
            ways["text"] = "by what is seen"
        if self._opened and self._opened.has_subtitles:
            ways["said"] = "by what is said"
        return ways

    def form(self, asked: str = "", by: str = "") -> dict[str, Any]:
        return {"ways": self._ways(), "asked": asked, "by": by}

    def similar_address(self, film: Film, source: Source) -> str | None:
        is_indexed = self._opened and source.rate and self._opened.name_of(source)
        return addresses.similar(film) if is_indexed else None

    def page_like(self, film: Film, seconds: float) -> str:
        source = film.read().source
        name = self._searcher.name_of(source)
        require(name, f"{film.name}: is not in the index")
        hits = self._searcher.search(at=f"{name}@{seconds:.3f}", top=_HITS)
        picture = addresses.picture(film, seconds) if film.has_video() else None
        return self._sheet(f"Like {film.name} at {clock_text(seconds)}", picture, hits, self.form())

    def page_of_words(self, words: str, way: str) -> str:
        searcher = self._searcher
        require(way in self._ways(), f"this index cannot be searched by {way!r}")
        hits = searcher.search(text=words, top=_HITS) if way == "text" else searcher.search(said=words, top=_HITS)
        return self._sheet(words, None, hits, self.form(words, way))

    def _films_of(self, hits: list[Hit]) -> dict[str, Film]:
        """By their names in the index. Where a video has results of both kinds, that of its shots is taken."""
        summaries = sorted(self._library.summaries(), key=lambda pair: pair[1].has_shots)
        by_signature = {summary.signature: film for film, summary in summaries if summary.signature}
        signatures = {hit.video: self._searcher.source_of(hit.video).signature for hit in hits}
        return {name: by_signature[signature] for name, signature in signatures.items() if signature in by_signature}

    def _shown(self, hit: Hit, film: Film | None) -> dict[str, Any]:
        shown = asdict(hit)
        if film and hit.start is not None and hit.end is not None:
            middle = (hit.start + hit.end) / 2
            similar = f"{addresses.similar(film)}&at={middle}"
            shown["links"] = [["Open in its film", addresses.page(film, hit.start)], ["Find similar", similar]]
            if film.has_video():
                return shown | {"thumbnail": addresses.picture(film, middle)}
        jpeg = self._searcher.picture(hit)
        return shown | {"thumbnail": thumbnail_url(jpeg) if jpeg else None}

    def _sheet(self, query: str, picture: str | None, hits: list[Hit], form: dict[str, Any]) -> str:
        films = self._films_of(hits)
        names = sorted({hit.video for hit in hits})
        data = {
            "queries": [[query, picture]],
            "hits": [self._shown(hit, films.get(hit.video)) | {"query": query} for hit in hits],
            "videos": [[name, addresses.videos(films[name]) if name in films else {}] for name in names],
        }
        strangers = [name for name in names if name not in films]
        notice = f"These have no result in this library, so they do not play: {', '.join(strangers)}."
        return render("sheet.html", data=data, search=form, notice=notice if strangers else None)
