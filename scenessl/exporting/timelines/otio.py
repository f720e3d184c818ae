"""OpenTimelineIO's own format."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from scenessl.exporting.listing import one_line
from scenessl.exporting.timelines.edit import Edit, Event, Excerpt, Media
from scenessl.video.frame_folders import numbering


def write_otio(name: str, excerpts: Sequence[Excerpt]) -> str:
    import opentimelineio as otio

    edit = Edit.of(name, excerpts)
    pictures = otio.schema.Track("Video 1", kind="Video")
    sound = otio.schema.Track("Audio 1", kind="Audio")
    for number, event in enumerate(edit.events, 1):
        clip = _clip(event, number)
        first_frame = _range(event.media.timecode.first + event.source_start, 1, event.media.rate)
        clip.markers.append(otio.schema.Marker(event.title, first_frame, "BLUE"))
        pictures.append(clip)
        silence = otio.schema.Gap(duration=clip.source_range.duration)
        sound.append(_clip(event, number) if event.media.sound_channels else silence)
    tracks = [pictures, sound] if any(media.sound_channels for media in edit.media) else [pictures]
    start = otio.opentime.RationalTime(0, float(edit.record.rate))
    return otio.core.serialize_json_to_string(otio.schema.Timeline(edit.name, tracks, start))


def _range(start: int, length: int, rate: Fraction) -> Any:
    from opentimelineio.opentime import RationalTime, TimeRange

    return TimeRange(RationalTime(start, float(rate)), RationalTime(length, float(rate)))


def _clip(event: Event, link_group: int) -> Any:
    import opentimelineio as otio

    media = event.media
    frames = _range(media.timecode.first + event.source_start, event.source_end - event.source_start, media.rate)
    # OTIO has no way to link picture and sound. This is DaVinci Resolve's.
    metadata = {"Resolve_OTIO": {"Link Group ID": link_group}}
    return otio.schema.Clip(event.title, _reference(media), frames, metadata)


def _reference(media: Media) -> Any:
    import opentimelineio as otio

    # Resolve cannot relink a file:// address, only a plain path.
    path = one_line(str(media.path)) if media.path.is_absolute() else media.name
    if media.frame_files:
        before, digits, after = numbering(media.frame_files[0])
        last = max(media.frame_files)
        step = (int(numbering(media.frame_files[last])[1]) - int(digits)) // last
        # OTIO's rate counts the numbers in the names, and not the files.
        reference = otio.schema.ImageSequenceReference(
            path, before, after, int(digits), step, float(media.rate * step), frame_zero_padding=len(digits)
        )
    else:
        reference = otio.schema.ExternalReference(path)
    reference.name = media.name
    reference.available_range = _range(media.timecode.first, media.frames, media.rate)
    return reference
