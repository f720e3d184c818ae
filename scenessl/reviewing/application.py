"""The pages of `review`, and what their scripts ask for."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any, Literal, Self, TypedDict
from urllib.parse import quote

import anyio
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from scenessl.core.errors import InputError, SceneSSLError, describe, require
from scenessl.core.segments import Result
from scenessl.exporting.listing import Level
from scenessl.exporting.rendering import render
from scenessl.exporting.report import editor_page
from scenessl.reviewing import addresses, exports, proxy
from scenessl.reviewing.library import ConflictError, Film, Library, NoSuchFilmError
from scenessl.reviewing.pictures import poster, report_pictures, thumbnail
from scenessl.reviewing.searching import Search
from scenessl.reviewing.titles import PictureTitler, subtitles_of, titles_from_subtitles
from scenessl.runtime.files import MAX_TEXT_BYTES, PathLike
from scenessl.runtime.shapes import Number, parse_json, shaped
from scenessl.store.media import video_name
from scenessl.store.results import result_json
from scenessl.video.clock import ROUNDING
from scenessl.video.opening import open_video
from scenessl.video.seeking import frame_times

_NOT_STORED = {"Cache-Control": "no-store"}
_STATUSES = {NoSuchFilmError: 404, ConflictError: 409}


class _Edit(TypedDict):
    revision: str
    result: dict[str, Any]


class _TitleRequest(TypedDict):
    way: Literal["subtitles", "pictures"]
    spans: list[tuple[Number, Number]]


def _page(html: str, status: int = 200) -> Response:
    # A file's name may hold bytes that are not text.
    return HTMLResponse(html.encode("utf-8", "replace"), status, _NOT_STORED)


def _image(jpeg: bytes) -> Response:
    return Response(jpeg, headers={"Cache-Control": "private, max-age=3600"}, media_type="image/jpeg")


def _refusal(request: Request, error: Any) -> Response:
    status = _STATUSES.get(type(error), 400)
    if "text/html" in request.headers.get("accept", ""):
        return _page(render("refusal.html", cause=describe(error)), status)
    return PlainTextResponse(describe(error).encode("utf-8", "replace"), status)


def _seconds(request: Request, name: str) -> float:
    return shaped(request.query_params.get(name), Number, strict=False)


async def _with_body(handler: Callable[[Request, Any], Response], shape: Any, request: Request) -> Response:
    body = bytearray()
    async for part in request.stream():
        body += part
        require(len(body) <= MAX_TEXT_BYTES, f"the request is past the limit of {MAX_TEXT_BYTES:,} bytes")
    return await run_in_threadpool(lambda: handler(request, parse_json(bytes(body), shape)))


class Application:
    """Starlette runs each plain method on a thread, so that one slow request holds up no other."""

    def __init__(self, library: Library, index: PathLike | None, captioner: str) -> None:
        self._library = library
        self._search = Search(library, index)
        self._titler = PictureTitler(captioner)
        self._refresher = exports.Refresher()
        self._proxies = proxy.Proxies()
        self._converting = anyio.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._refresher.flush()

    def routes(self) -> Starlette:
        routes = [
            Route("/", self._library_page),
            Route("/film", self._film_page),
            Route("/search", self._search_page),
            Route("/films/{film}/state", self._state),
            Route("/films/{film}/result", self._revision),
            Route("/films/{film}/result", partial(_with_body, self._save, _Edit), methods=["PUT"]),
            Route("/films/{film}/titles", partial(_with_body, self._titles, _TitleRequest), methods=["POST"]),
            Route("/films/{film}/exports/{format}", self._export),
            Route("/films/{film}/video", self._video),
            Route("/films/{film}/proxy", self._proxy_plan),
            Route("/films/{film}/proxy/{piece:int}", self._proxy_piece),
            Route("/films/{film}/poster", self._poster),
            Route("/films/{film}/picture", self._picture),
            Route("/films/{film}/times", self._frame_times),
        ]
        return Starlette(routes=routes, exception_handlers={SceneSSLError: _refusal, OSError: _refusal})

    def _film(self, request: Request) -> Film:
        return self._library.film(request.path_params.get("film") or request.query_params.get("film", ""))

    def _library_page(self, request: Request) -> Response:
        films = []
        for film, summary in self._library.summaries():
            links = {"page": addresses.page(film)} | {name: addresses.part(film, name) for name in ("poster", "state")}
            films.append({"name": film.name, "folder": film.folder} | asdict(summary) | links)
        return _page(render("library.html", data={"films": films}, search=self._search.form()))

    def _film_page(self, request: Request) -> Response:
        film = self._film(request)
        # In this order, a change between the two is met as a conflict, and is not overwritten.
        revision, result = film.revision(), film.read()
        source = result.source
        server: dict[str, Any] = {
            "revision": revision,
            "result": addresses.part(film, "result"),
            "exports": [
                {"label": label, "url": addresses.part(film, f"exports/{key}"), "file": film.name + suffix}
                for key, (label, suffix) in exports.downloads().items()
            ],
            "similar": self._search.similar_address(film, source),
        }
        videos, notice = {}, None
        if film.has_video():
            videos = addresses.videos(film)
            server |= {name: addresses.part(film, name) for name in ("picture", "times", "titles")}
        elif source.is_video:
            notice = f"{video_name(source)} was not found. Start scenessl review with --media naming its folder."
        else:
            notice = "This result was made from features or keyframes, so there is no video to play."
        pictures = report_pictures(film, source)
        shown = result_json(result)
        return _page(editor_page(film.name, shown, source, notice, videos=videos, pictures=pictures, server=server))

    def _search_page(self, request: Request) -> Response:
        asked = request.query_params
        if "film" in asked:
            return _page(self._search.page_like(self._film(request), _seconds(request, "at")))
        return _page(self._search.page_of_words(asked.get("words", ""), asked.get("by", "")))

    def _state(self, request: Request) -> Response:
        return JSONResponse({"corrected": self._film(request).read().corrected}, headers=_NOT_STORED)

    def _revision(self, request: Request) -> Response:
        return JSONResponse({"revision": self._film(request).revision()}, headers=_NOT_STORED)

    def _save(self, request: Request, edit: _Edit) -> Response:
        film = self._film(request)
        revision = film.save(edit["result"], edit["revision"])
        self._refresher.note_edit(film)
        return JSONResponse({"revision": revision})

    def _titles(self, request: Request, asked: _TitleRequest) -> Response:
        film = self._film(request)
        result, video = film.read(), film.found_video().path
        if not isinstance(result, Result):
            raise InputError(f"{film.path}: holds actions, which have names and not titles")
        if asked["way"] == "subtitles":
            return JSONResponse(titles_from_subtitles(subtitles_of(video), asked["spans"]))
        return JSONResponse(self._titler.titles(film.found_video(), result.timeline, asked["spans"]))

    def _export(self, request: Request) -> Response:
        level = shaped(request.query_params.get("level", "scenes"), Level)
        name, text = exports.download(self._film(request), request.path_params["format"], level)
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, errors='replace')}"}
        return Response(text.encode("utf-8", "replace"), 200, headers | _NOT_STORED, "application/octet-stream")

    def _video(self, request: Request) -> Response:
        found = self._film(request).found_video()
        if not proxy.browser_can_play(found):
            return PlainTextResponse("A browser needs the proxy of this video.", 415)
        return FileResponse(found.path)

    def _proxy_plan(self, request: Request) -> Response:
        return JSONResponse(proxy.plan(self._film(request).found_video()))

    async def _proxy_piece(self, request: Request) -> Response:
        found = await run_in_threadpool(self._film(request).found_video)
        async with self._converting:
            # Dragging the playhead asks for many pieces, and gives up all but the last.
            if await request.is_disconnected():
                return Response(status_code=204)
            piece = await run_in_threadpool(self._proxies.piece, found, request.path_params["piece"])
        return Response(piece, media_type="video/mp4")

    def _picture(self, request: Request) -> Response:
        return _image(thumbnail(self._film(request).found_video(), _seconds(request, "at")))

    def _poster(self, request: Request) -> Response:
        return _image(poster(self._film(request)))

    def _frame_times(self, request: Request) -> Response:
        found = self._film(request).found_video()
        with open_video(found.path, found.source.rate) as video:
            times = frame_times(video)
        first, end = times.searchsorted([_seconds(request, name) - ROUNDING for name in ("start", "end")])
        return JSONResponse(times[first:end].round(6).tolist())
