"""Final Cut Pro 7's XML, which Premiere and DaVinci Resolve import. Each channel of sound has a track of its own."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from xml.etree.ElementTree import Element, SubElement

from scenessl.core.timecode import Timecode
from scenessl.exporting.timelines.edit import Edit, Event, Excerpt, Media, xml_text


def write_premiere(name: str, excerpts: Sequence[Excerpt]) -> str:
    edit = Edit.of(name, [_at_a_rate_it_holds(excerpt) for excerpt in excerpts])
    root = Element("xmeml", version="5")
    sequence = _add(root, "sequence", name=edit.name, duration=edit.frames)
    sequence.set("id", "sequence")
    _add_rate(sequence, edit.record.rate)
    _add_timecode(sequence, edit.record)
    kinds = SubElement(sequence, "media")
    video, audio = SubElement(kinds, "video"), SubElement(kinds, "audio")
    _add_picture_format(SubElement(video, "format"), edit.size, edit.record.rate)
    most_channels = max((sum(media.sound_channels) for media in edit.media), default=0)
    # The picture is on track 0, and channel n of the sound on track n.
    tracks = [SubElement(video, "track"), *(SubElement(audio, "track") for _ in range(most_channels))]
    files: dict[Media, str] = {}
    for number, event in enumerate(edit.events, 1):
        used_tracks = tracks[: 1 + sum(event.media.sound_channels)]
        items = [_add_item(track, event, f"clip{number}-{place}", files) for place, track in enumerate(used_tracks)]
        for channel, item in enumerate(items[1:], 1):
            _add(item, "sourcetrack", mediatype="audio", trackindex=channel)
        _link(items, used_tracks)
        _add(sequence, "marker", name=event.title, comment="", **{"in": event.record_start, "out": -1})
    return xml_text(root)


def _at_a_rate_it_holds(excerpt: Excerpt) -> Excerpt:
    """The format knows whole rates and NTSC's. A video at another is counted at the nearest whole one."""
    rate = excerpt.source.rate
    if rate is None or rate.denominator in (1, 1001):
        return excerpt
    return replace(excerpt, source=replace(excerpt.source, fps=str(max(round(rate), 1))))


def _add(parent: Element, tag: str, **children: object) -> Element:
    element = SubElement(parent, tag)
    for child, value in children.items():
        SubElement(element, child).text = str(value)
    return element


def _add_rate(parent: Element, rate: Fraction) -> None:
    _add(parent, "rate", timebase=round(rate), ntsc="FALSE" if rate.denominator == 1 else "TRUE")


def _add_timecode(parent: Element, timecode: Timecode) -> None:
    counting = "DF" if timecode.drop_frame else "NDF"
    element = _add(parent, "timecode", string=timecode.label(0), frame=timecode.first, displayformat=counting)
    _add_rate(element, timecode.rate)


def _add_picture_format(parent: Element, size: tuple[int, int], rate: Fraction) -> None:
    element = _add(parent, "samplecharacteristics", width=size[0], height=size[1], pixelaspectratio="square")
    _add_rate(element, rate)


def _add_item(track: Element, event: Event, key: str, files: dict[Media, str]) -> Element:
    media = event.media
    ranges = {"start": event.record_start, "end": event.record_end, "in": event.source_start, "out": event.source_end}
    item = _add(track, "clipitem", name=event.title, enabled="TRUE", duration=media.frames, **ranges)
    item.set("id", key)
    _add_rate(item, media.rate)
    # A file is described where it is first used, and only named after that.
    if media in files:
        SubElement(item, "file", id=files[media])
    else:
        files[media] = f"file{len(files) + 1}"
        _add_file(item, media).set("id", files[media])
    return item


def _add_file(item: Element, media: Media) -> Element:
    file = _add(item, "file", name=media.name, pathurl=media.url, duration=media.frames)
    _add_rate(file, media.rate)
    _add_timecode(file, media.timecode)
    kinds = SubElement(file, "media")
    _add_picture_format(SubElement(kinds, "video"), media.size, media.rate)
    if media.sound_channels:
        _add(kinds, "audio", channelcount=sum(media.sound_channels))
    return file


def _link(items: list[Element], tracks: list[Element]) -> None:
    """Each of an event's items lists them all, so that they move together. They are the last on their tracks."""
    if len(items) == 1:
        return
    for item in items:
        for place, (linked, track) in enumerate(zip(items, tracks)):
            kind, track_number = ("audio", place) if place else ("video", 1)
            _add(
                item,
                "link",
                linkclipref=linked.get("id"),
                mediatype=kind,
                trackindex=track_number,
                clipindex=len(track),
            )
