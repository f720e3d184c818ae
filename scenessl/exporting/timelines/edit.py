"""What every timeline format says: which frames of which video lie where."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Self
from urllib.parse import quote
from xml.etree import ElementTree

import numpy as np

from scenessl.core.errors import InputError, require
from scenessl.core.timecode import Timecode
from scenessl.core.timeline import Source
from scenessl.exporting.listing import one_line
from scenessl.store.media import is_video_of, video_name
from scenessl.video.frame_folders import numbered_frames

# For features from another tool, which say nothing of their video's size.
_USUAL_SIZE = (1920, 1080)

_Identity = tuple[str | None, str | None]


@dataclass(frozen=True)
class Excerpt:
    """A titled stretch of a video, in a player's seconds."""

    source: Source
    start: float
    end: float
    title: str


@dataclass(frozen=True, eq=False)
class Media:
    """One video, as an editing program links to it."""

    name: str
    path: Path
    timecode: Timecode
    frames: int
    size: tuple[int, int]
    sound_channels: list[int]
    frame_files: dict[int, Path]
    """Of a folder of numbered frames, by frame."""

    @classmethod
    def of(cls, source: Source, used_until: float) -> Self:
        require(source.rate, "this format needs a frame rate, and none is known")
        path = Path(source.path or "")
        width, height = source.display_size or _USUAL_SIZE
        frames = int(source.frame_at(max(source.duration or 0, used_until)))
        frame_files = numbered_frames(path) if source.is_video and path.is_dir() else {}
        name = one_line(video_name(source))
        return cls(name, path, Timecode.of(source), frames, (width, height), _sound_channels(source), frame_files)

    @property
    def rate(self) -> Fraction:
        return self.timecode.rate

    @property
    def url(self) -> str:
        """Editors open numbered frames by the first."""
        path = self.frame_files[0] if self.frame_files else self.path
        return path.as_uri() if path.is_absolute() else quote(self.name)


def _sound_channels(source: Source) -> list[int]:
    """Files written by release 0.2.0 do not say, so their video is asked, or else taken to be in stereo."""
    if source.sound_channels is not None:
        return [channels for channels in source.sound_channels if channels]
    if not source.is_video:
        return []
    path = Path(source.path or "")
    if is_video_of(source, path, thorough=False):
        from scenessl.video.opening import open_video

        with suppress(InputError), open_video(path) as video:
            return [track.codec_context.channels for track in video.tracks("audio")]
    return [2]


@dataclass(frozen=True)
class Event:
    """One excerpt in place. Ranges are half-open."""

    title: str
    media: Media
    source_start: int
    source_end: int
    """In the video's frames from its first, at the nominal rate, which is how editors conform variable-rate footage."""
    record_start: int
    record_end: int
    """In the timeline's frames."""


@dataclass(frozen=True)
class Edit:
    name: str
    events: list[Event]
    media: list[Media]
    """The first sets the timeline's rate and size."""

    @classmethod
    def of(cls, name: str, excerpts: Sequence[Excerpt]) -> Self:
        """Excerpts that are shorter than half a frame are left out."""
        by_video: dict[_Identity, list[Excerpt]] = defaultdict(list)
        for excerpt in excerpts:
            by_video[_identity(excerpt.source)].append(excerpt)
        media = {key: Media.of(used[0].source, max(one.end for one in used)) for key, used in by_video.items()}
        ranges = {key: iter(_frames_of(used)) for key, used in by_video.items()}
        videos = list(media.values())
        events: list[Event] = []
        reached = 0
        for excerpt in excerpts:
            key = _identity(excerpt.source)
            start, end = next(ranges[key])
            length = end - start
            if media[key] is not videos[0]:
                length = round(length * videos[0].rate / media[key].rate)
            if length > 0:
                events.append(Event(one_line(excerpt.title), media[key], start, end, reached, reached + length))
                reached += length
        return cls(one_line(name), events, videos)

    @property
    def record(self) -> Timecode:
        """The timeline's own timecode, from zero."""
        if not self.media:
            return Timecode(Fraction(25))
        first = self.media[0].timecode
        return Timecode(first.rate, first.drop_frame)

    @property
    def size(self) -> tuple[int, int]:
        return self.media[0].size if self.media else _USUAL_SIZE

    @property
    def frames(self) -> int:
        return self.events[-1].record_end if self.events else 0


def _identity(source: Source) -> _Identity:
    return source.path, source.fps


def _frames_of(excerpts: list[Excerpt]) -> list[list[int]]:
    """The start and end of each of one video's excerpts."""
    seconds = np.array([(excerpt.start, excerpt.end) for excerpt in excerpts])
    return excerpts[0].source.frame_at(seconds).clip(min=0).tolist()


def xml_text(root: ElementTree.Element) -> str:
    ElementTree.indent(root)
    body = ElementTree.tostring(root, encoding="unicode")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE {root.tag}>\n{body}\n'
