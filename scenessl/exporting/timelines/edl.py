"""CMX 3600 edit decision lists."""

from collections.abc import Sequence

from scenessl.core.errors import require
from scenessl.core.timecode import Timecode
from scenessl.exporting.timelines.edit import Edit, Event, Excerpt

MOST_EVENTS = 999
_MOST_FPS = 100
_INSTEAD = "use OTIO, FCPXML or Premiere's XML"


def write_edl(name: str, excerpts: Sequence[Excerpt]) -> str:
    first, *others = write_edl_parts(name, excerpts)
    require(not others, f"an EDL holds at most {MOST_EVENTS} events, and there are {len(excerpts):,}; {_INSTEAD}")
    return first


def write_edl_parts(name: str, excerpts: Sequence[Excerpt]) -> list[str]:
    """As many lists as the events need. Each one's record times go on from the one before."""
    edit = Edit.of(name, excerpts)
    rate = edit.record.rate
    require(rate <= _MOST_FPS, f"an EDL has two digits for frames, too few for {float(rate):g} a second; {_INSTEAD}")
    require(all(media.rate == rate for media in edit.media), f"an EDL cannot mix frame rates; {_INSTEAD}")
    starts = range(0, max(len(edit.events), 1), MOST_EVENTS)
    return [_list(edit, edit.events[start : start + MOST_EVENTS]) for start in starts]


def _list(edit: Edit, events: list[Event]) -> str:
    record = edit.record
    counting = _counting(record)
    lines = [f"TITLE: {edit.name}", counting]
    for number, event in enumerate(events, 1):
        source = event.media.timecode
        lines.append("")
        if _counting(source) != counting:
            counting = _counting(source)
            lines.append(counting)
        source_times = f"{source.label(event.source_start)} {source.label(event.source_end)}"
        record_start = record.label(event.record_start)
        record_times = f"{record_start} {record.label(event.record_end)}"
        lines += [
            f"{number:03}  AX       {_tracks(event):5} C        {source_times} {record_times}",
            f"* FROM CLIP NAME: {event.media.name or event.title}",
            f"* COMMENT: {event.title}",
            f"* LOC: {record_start} BLUE    {event.title}",
        ]
    return "\n".join(lines) + "\n"


def _counting(timecode: Timecode) -> str:
    return "FCM: DROP FRAME" if timecode.drop_frame else "FCM: NON-DROP FRAME"


def _tracks(event: Event) -> str:
    """The picture alone, with one channel of sound ("both"), or with two."""
    return {0: "V", 1: "B"}.get(sum(event.media.sound_channels), "AA/V")
