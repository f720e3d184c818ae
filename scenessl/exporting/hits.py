"""Search results as a spreadsheet, or as a contact sheet whose thumbnails play their shots."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, fields
from pathlib import Path

from scenessl.core.hits import Hit
from scenessl.core.timeline import Source
from scenessl.exporting.listing import spreadsheet


def hits_csv(hits: Sequence[Hit]) -> str:
    return spreadsheet([[field.name for field in fields(Hit)], *map(astuple, hits)], "\r\n")


def contact_sheet(
    hits: Sequence[Hit], jpegs: Sequence[bytes | None], sources: Mapping[str, Source], folder: Path
) -> str:
    from scenessl.exporting.report import render, thumbnail_url, video_urls

    data = {
        "hits": [asdict(hit) | {"thumbnail": jpeg and thumbnail_url(jpeg)} for hit, jpeg in zip(hits, jpegs)],
        "videos": [[name, video_urls(sources[name], folder)] for name in sorted({hit.video for hit in hits})],
    }
    return render("sheet.html", data=data)
