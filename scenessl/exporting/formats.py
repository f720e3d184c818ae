"""A result's scenes, shots or actions in the formats of players, editors and spreadsheets."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

from scenessl.core.segments import Result
from scenessl.core.spans import Actions
from scenessl.core.timeline import clock_text
from scenessl.exporting.chapters import to_ffmetadata, to_webvtt, to_youtube
from scenessl.exporting.listing import Level, Listing, spreadsheet
from scenessl.exporting.timelines import TIMELINE_WRITERS, Excerpt
from scenessl.exporting.timelines.edl import write_edl_parts
from scenessl.store.media import video_name


class Writer(Protocol):
    def __call__(self, result: Result | Actions, level: Level = "scenes") -> str: ...


def to_csv(result: Result | Actions, level: Level = "scenes") -> str:
    listing = Listing.of(result, level)
    rows = [[listing.noun, *listing.columns, "start_clock", "end_clock", "title"]]
    for number, (span, title) in enumerate(zip(listing.rows, listing.titles), 1):
        clocks = ["" if span[key] is None else clock_text(span[key]) for key in ("start", "end")]
        rows.append([str(number), *(span[key] for key in listing.columns), *clocks, title])
    return spreadsheet(rows)


def as_timeline(result: Result | Actions, level: Level = "scenes") -> tuple[str, list[Excerpt]]:
    """The name and the excerpts that a timeline's writer takes."""
    source = result.source
    if isinstance(result, Actions) and source.duration is None and result.duration:
        source = replace(source, duration=result.duration)
    excerpts = [Excerpt(source, *segment) for segment in Listing.of(result, level).timed()]
    return video_name(source) or "scenes", excerpts


def _of_results(write: Callable[[str, Sequence[Excerpt]], str]) -> Writer:
    return lambda result, level="scenes": write(*as_timeline(result, level))


TEXT_FORMATS: dict[str, tuple[str, Writer]] = {
    "csv": (".csv", to_csv),
    "chapters": (".ffmetadata", to_ffmetadata),
    "vtt": (".vtt", to_webvtt),
    "youtube": (".youtube.txt", to_youtube),
    "edl": (".edl", _of_results(TIMELINE_WRITERS[".edl"])),
    "otio": (".otio", _of_results(TIMELINE_WRITERS[".otio"])),
    "fcpxml": (".fcpxml", _of_results(TIMELINE_WRITERS[".fcpxml"])),
    "premiere": (".xml", _of_results(TIMELINE_WRITERS[".xml"])),
}
"""Each format's file extension and writer. A writer raises `InputError` if its format cannot hold the result."""


def parts_of(key: str, result: Result | Actions, level: Level) -> list[str]:
    """The text of each file that a format needs for a result. Only a long EDL needs more than one."""
    if key == "edl":
        return write_edl_parts(*as_timeline(result, level))
    _, writer = TEXT_FORMATS[key]
    return [writer(result, level)]
