"""A result's scenes in the formats of players, editors and spreadsheets."""

import csv
import io
import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path, PurePath

from scenessl.core.errors import InputError
from scenessl.core.segments import Result
from scenessl.core.timecode import Timecode
from scenessl.core.timeline import clock_text


def video_name(result: Result) -> str:
    """On one line, since a line break in a name would start a new record in most of these formats."""
    return re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029]", " ", PurePath(result.timeline.source.path or "").name)


def _title(result: Result, number: int) -> str:
    return f"{'Scene' if result.scenes else 'Shot'} {number + 1}"


def _chapters(result: Result) -> list[tuple[float, float]]:
    """Each segment's seconds, running on to the next one's start so that no moment lacks a chapter."""
    if result.timeline.seconds is None:
        raise InputError("this format needs times, and no frame rate is known")
    spans = result.segments.spans()
    return list(pairwise([*(span["start"] for span in spans), spans[-1]["end"]]))


def _edit_points(result: Result) -> tuple[Timecode, list[tuple[int, int]]]:
    """Each segment in frames at the nominal rate, which is how an editor conforms variable-rate footage."""
    source = result.timeline.source
    if source.rate is None:
        raise InputError("this format needs a frame rate, and none is known")
    rate = float(source.rate)
    points = [
        (round((start - source.offset) * rate), round((end - source.offset) * rate)) for start, end in _chapters(result)
    ]
    return Timecode.of(source), [(start, end) for start, end in points if end > start]


def to_csv(result: Result) -> str:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    columns = ["start", "end", "start_frame", "end_frame", "start_shot", "end_shot"]
    rows.writerow(["scene" if result.scenes else "shot", *columns, "start_clock", "end_clock"])
    for number, span in enumerate(result.segments.spans()):
        clocks = ["" if span[key] is None else clock_text(span[key]) for key in ("start", "end")]
        rows.writerow([number + 1, *(span[key] for key in columns), *clocks])
    return text.getvalue()


def to_ffmetadata(result: Result) -> str:
    lines = [";FFMETADATA1"]
    for number, (start, end) in enumerate(_chapters(result)):
        lines += ["[CHAPTER]", "TIMEBASE=1/1000", f"START={round(start * 1000)}", f"END={round(end * 1000)}"]
        lines += [f"title={_title(result, number)}"]
    return "\n".join(lines) + "\n"


def to_webvtt(result: Result) -> str:
    cues = [
        f"{number + 1}\n{clock_text(start)} --> {clock_text(end)}\n{_title(result, number)}\n"
        for number, (start, end) in enumerate(_chapters(result))
    ]
    return "\n".join(["WEBVTT\n", *cues])


def to_edl(result: Result) -> str:
    """CMX 3600, with the record side starting at zero."""
    source, points = _edit_points(result)
    record = Timecode(source.rate, source.drop_frame)
    name = video_name(result)
    lines = [f"TITLE: {name or 'scenes'}", f"FCM: {'DROP' if source.drop_frame else 'NON-DROP'} FRAME"]
    for number, (start, end) in enumerate(points):
        times = [
            source.label(start),
            source.label(end),
            *(record.label(frame - points[0][0]) for frame in (start, end)),
        ]
        lines += ["", f"{number + 1:03}  AX       V     C        {' '.join(times)}"]
        lines += [f"* FROM CLIP NAME: {name or _title(result, number)}", f"* COMMENT: {_title(result, number)}"]
    return "\n".join(lines) + "\n"


def to_otio(result: Result) -> str:
    import opentimelineio as otio

    timecode, points = _edit_points(result)
    path = Path(result.timeline.source.path or "")

    def frames(start: int, end: int) -> object:
        times = (
            otio.opentime.RationalTime(count, float(timecode.rate)) for count in (timecode.first + start, end - start)
        )
        return otio.opentime.TimeRange(*times)

    name = video_name(result).encode("utf-8", "replace").decode()
    track = otio.schema.Track("Video")
    for number, (start, end) in enumerate(points):
        media = otio.schema.ExternalReference(path.as_uri() if path.is_absolute() else name, frames(0, points[-1][1]))
        track.append(otio.schema.Clip(_title(result, number), media, frames(start, end)))
    return otio.core.serialize_json_to_string(otio.schema.Timeline(name, [track]))


TEXT_FORMATS: dict[str, tuple[str, Callable[[Result], str]]] = {
    "csv": (".csv", to_csv),
    "chapters": (".ffmetadata", to_ffmetadata),
    "vtt": (".vtt", to_webvtt),
    "edl": (".edl", to_edl),
    "otio": (".otio", to_otio),
}
"""Each format's file extension and writer."""
