"""A result's scenes or actions in the formats of players, editors and spreadsheets."""

import html
import re
from collections.abc import Callable
from pathlib import Path, PurePath

from scenessl.core.errors import InputError
from scenessl.core.segments import Result
from scenessl.core.spans import Actions
from scenessl.core.timecode import Timecode
from scenessl.core.timeline import clock_text
from scenessl.exporting.listing import Listing, one_line, spreadsheet


def _video_name(result: Result | Actions) -> str:
    return one_line(PurePath(result.source.path or "").name)


def _edit_points(result: Result | Actions) -> tuple[Timecode, list[tuple[int, int, str]]]:
    """Each segment in frames at the nominal rate, which is how an editor conforms variable-rate footage."""
    source, listing = result.source, Listing.of(result)
    if source.rate is None:
        raise InputError("this format needs a frame rate, and none is known")
    points = [[round((time - source.offset) * float(source.rate)) for time in times] for times in listing.chapters()]
    return Timecode.of(source), [(*own, title) for own, title in zip(points, listing.titles) if own[1] > own[0]]  # type: ignore[misc]


def to_csv(result: Result | Actions) -> str:
    listing = Listing.of(result)
    rows = [[listing.noun, *listing.columns, "start_clock", "end_clock"]]
    for number, span in enumerate(listing.rows):
        clocks = ["" if span[key] is None else clock_text(span[key]) for key in ("start", "end")]
        rows.append([str(number + 1), *(span[key] for key in listing.columns), *clocks])
    return spreadsheet(rows)


def to_ffmetadata(result: Result | Actions) -> str:
    listing, lines = Listing.of(result), [";FFMETADATA1"]
    for (start, end), title in zip(listing.chapters(), listing.titles):
        lines += ["[CHAPTER]", "TIMEBASE=1/1000", f"START={round(start * 1000)}", f"END={round(end * 1000)}"]
        # FFmpeg runs a line that ends in a backslash on into the next, even if that backslash is itself escaped.
        lines += ["title=" + re.sub(r"[=;#\\]", r"\\\g<0>", title) + " " * title.endswith("\\")]
    return "\n".join(lines) + "\n"


def to_webvtt(result: Result | Actions) -> str:
    listing = Listing.of(result)
    cues = [
        f"{number + 1}\n{clock_text(start)} --> {clock_text(end)}\n{html.escape(title, quote=False)}\n"
        for number, ((start, end), title) in enumerate(zip(listing.chapters(), listing.titles))
    ]
    return "\n".join(["WEBVTT\n", *cues])


def to_edl(result: Result | Actions) -> str:
    """CMX 3600, with the segments laid end to end on the record side, from zero."""
    source, points = _edit_points(result)
    record, reached = Timecode(source.rate, source.drop_frame), 0
    name = _video_name(result)
    lines = [f"TITLE: {name or 'scenes'}", f"FCM: {'DROP' if source.drop_frame else 'NON-DROP'} FRAME"]
    for number, (start, end, title) in enumerate(points):
        times = [source.label(start), source.label(end), record.label(reached), record.label(reached + end - start)]
        reached += end - start
        lines += ["", f"{number + 1:03}  AX       V     C        {' '.join(times)}"]
        lines += [f"* FROM CLIP NAME: {name or title}", f"* COMMENT: {title}"]
    return "\n".join(lines) + "\n"


def to_otio(result: Result | Actions) -> str:
    import opentimelineio as otio

    timecode, points = _edit_points(result)
    path, name = Path(result.source.path or ""), _video_name(result)
    whole = max((end for _, end, _ in points), default=0)
    if isinstance(result, Actions) and result.duration:
        whole = max(whole, round((result.duration - result.source.offset) * float(timecode.rate)))

    def frames(start: int, end: int) -> object:
        times = (
            otio.opentime.RationalTime(count, float(timecode.rate)) for count in (timecode.first + start, end - start)
        )
        return otio.opentime.TimeRange(*times)

    track = otio.schema.Track("Video")
    for start, end, title in points:
        media = otio.schema.ExternalReference(path.as_uri() if path.is_absolute() else name, frames(0, whole))
        track.append(otio.schema.Clip(title, media, frames(start, end)))
    return otio.core.serialize_json_to_string(otio.schema.Timeline(name, [track]))


TEXT_FORMATS: dict[str, tuple[str, Callable[[Result | Actions], str]]] = {
    "csv": (".csv", to_csv),
    "chapters": (".ffmetadata", to_ffmetadata),
    "vtt": (".vtt", to_webvtt),
    "edl": (".edl", to_edl),
    "otio": (".otio", to_otio),
}
"""Each format's file extension and writer."""
