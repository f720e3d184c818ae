"""FCPXML 1.9, for Final Cut Pro and DaVinci Resolve. A clip of an asset that has sound carries that sound with it."""

from collections.abc import Sequence
from fractions import Fraction
from xml.etree.ElementTree import Element, SubElement

from scenessl.core.timecode import Timecode
from scenessl.exporting.timelines.edit import Edit, Event, Excerpt, Media, xml_text


def write_fcpxml(name: str, excerpts: Sequence[Excerpt]) -> str:
    edit = Edit.of(name, excerpts)
    record = edit.record
    root = Element("fcpxml", version="1.9")
    resources = SubElement(root, "resources")
    _add_format(resources, "format0", record.rate, edit.size)
    numbers = {media: number for number, media in enumerate(edit.media, 1)}
    for media, number in numbers.items():
        _add_asset(resources, media, number)
    event = SubElement(SubElement(root, "library"), "event", name=edit.name)
    sequence = SubElement(
        SubElement(event, "project", name=edit.name),
        "sequence",
        format="format0",
        duration=_seconds(edit.frames, record.rate),
        tcStart="0s",
        tcFormat=_counting(record),
    )
    spine = SubElement(sequence, "spine")
    for placed in edit.events:
        _add_clip(spine, placed, numbers[placed.media], record.rate)
    return xml_text(root)


def _seconds(frames: int, rate: Fraction) -> str:
    return f"{frames * rate.denominator}/{rate.numerator}s" if frames else "0s"


def _counting(timecode: Timecode) -> str:
    return "DF" if timecode.drop_frame else "NDF"


def _add_format(resources: Element, key: str, rate: Fraction, size: tuple[int, int]) -> None:
    SubElement(resources, "format", id=key, frameDuration=_seconds(1, rate), width=str(size[0]), height=str(size[1]))


def _add_asset(resources: Element, media: Media, number: int) -> None:
    _add_format(resources, f"format{number}", media.rate, media.size)
    asset = SubElement(
        resources,
        "asset",
        id=f"asset{number}",
        name=media.name,
        start=_seconds(media.timecode.first, media.rate),
        duration=_seconds(media.frames, media.rate),
        hasVideo="1",
        format=f"format{number}",
    )
    if media.sound_channels:
        asset.set("hasAudio", "1")
        asset.set("audioSources", str(len(media.sound_channels)))
        asset.set("audioChannels", str(sum(media.sound_channels)))
    SubElement(asset, "media-rep", kind="original-media", src=media.url)


def _add_clip(spine: Element, event: Event, number: int, timeline_rate: Fraction) -> None:
    media = event.media
    start = _seconds(media.timecode.first + event.source_start, media.rate)
    clip = SubElement(
        spine,
        "asset-clip",
        name=event.title,
        ref=f"asset{number}",
        format=f"format{number}",
        offset=_seconds(event.record_start, timeline_rate),
        start=start,
        duration=_seconds(event.record_end - event.record_start, timeline_rate),
        tcFormat=_counting(media.timecode),
    )
    if media.rate != timeline_rate:
        SubElement(clip, "conform-rate", scaleEnabled="0")  # or 25 frames a second would be slowed to 24
    SubElement(clip, "marker", start=start, duration=_seconds(1, media.rate), value=event.title)
