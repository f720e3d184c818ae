"""Search results as a spreadsheet, or as a contact sheet whose thumbnails play their shots."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, fields
from pathlib import Path

from scenessl.core.hits import Hit, Reuse
from scenessl.core.timeline import Source
from scenessl.exporting.listing import spreadsheet


def as_csv(kind: type[Hit | Reuse], rows: Sequence[Hit | Reuse]) -> str:
    return spreadsheet([[field.name for field in fields(kind)], *map(astuple, rows)], "\r\n")


def contact_sheet(
    hits: Sequence[Hit],
    jpegs: Sequence[bytes | None],
    queries: Mapping[str, bytes | None],
    sources: Mapping[str, Source],
    folder: Path,
) -> str:
    """`queries` has the picture of each query, by its label."""
    from scenessl.exporting.rendering import render
    from scenessl.exporting.report import thumbnail_url, video_urls

    data = {
        "hits": [asdict(hit) | {"thumbnail": jpeg and thumbnail_url(jpeg)} for hit, jpeg in zip(hits, jpegs)],
        "queries": [[label, jpeg and thumbnail_url(jpeg)] for label, jpeg in queries.items()],
        "videos": [[name, video_urls(source, folder)] for name, source in sorted(sources.items())],
    }
    return render("sheet.html", data=data)
