"""Chapters for players. MP4 and YouTube need them to follow each other from 0:00, with no gap or overlap."""

import html
import re
from collections import defaultdict
from itertools import pairwise

from scenessl.core.errors import require
from scenessl.core.segments import Result
from scenessl.core.spans import Actions
from scenessl.core.timeline import clock_text
from scenessl.exporting.listing import Level, Listing, Titled

_YOUTUBE_LEAST_SECONDS, _YOUTUBE_LEAST_CHAPTERS = 10, 3


def to_webvtt(result: Result | Actions, level: Level = "scenes") -> str:
    cues = [
        f"{number}\n{clock_text(start)} --> {clock_text(end)}\n{html.escape(title, quote=False)}\n"
        for number, (start, end, title) in enumerate(Listing.of(result, level).timed(), 1)
    ]
    return "\n".join(["WEBVTT\n", *cues])


def to_ffmetadata(result: Result | Actions, level: Level = "scenes") -> str:
    lines = [";FFMETADATA1"]
    for start, end, title in _chapters(result, level):
        escaped = re.sub(r"[=;#\\]", r"\\\g<0>", title)
        # FFmpeg runs a line that ends in a backslash on into the next, even if that backslash is itself escaped.
        if title.endswith("\\"):
            escaped += " "
        lines += ["[CHAPTER]", "TIMEBASE=1/1000", f"START={round(start * 1000)}", f"END={round(end * 1000)}"]
        lines.append(f"title={escaped}")
    return "\n".join(lines) + "\n"


def to_youtube(result: Result | Actions, level: Level = "scenes") -> str:
    """Lines for a video's description. Chapters that are too short are joined, under the title of the longest."""
    groups = _long_enough(_chapters(result, level))
    require(
        len(groups) >= _YOUTUBE_LEAST_CHAPTERS,
        f"YouTube needs {_YOUTUBE_LEAST_CHAPTERS} chapters of {_YOUTUBE_LEAST_SECONDS} s or more, "
        f"and this video has room for {len(groups)}",
    )
    lines = []
    for group in groups:
        minutes, seconds = divmod(round(group[0].start), 60)
        clock = f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"
        title = max(group, key=lambda chapter: chapter.end - chapter.start).title
        # A description cannot hold angle brackets.
        lines.append(f"{clock} {title}".replace("<", "\u2039").replace(">", "\u203a"))
    return "\n".join(lines) + "\n"


def _long_enough(chapters: list[Titled]) -> list[list[Titled]]:
    """Runs of chapters. Short ones gather until they are long enough, or else join the run before them."""

    def is_short(group: list[Titled]) -> bool:
        return round(group[-1].end) - round(group[0].start) < _YOUTUBE_LEAST_SECONDS

    groups: list[list[Titled]] = []
    gathering: list[Titled] = []
    for chapter in chapters:
        if groups and not is_short([chapter]):  # so that a long chapter keeps its true start
            groups[-1] += gathering
            gathering = []
        gathering.append(chapter)
        if not is_short(gathering):
            groups.append(gathering)
            gathering = []
    # Rounding up must not make the last chapter seem longer than it is.
    if not gathering and groups and groups[-1][-1].end - round(groups[-1][0].start) < _YOUTUBE_LEAST_SECONDS:
        gathering = groups.pop()
    if groups:
        groups[-1] += gathering
    return groups


def _chapters(result: Result | Actions, level: Level) -> list[Titled]:
    """The whole video, divided wherever a segment starts or ends. Actions that overlap share a chapter."""
    source, is_actions = result.source, isinstance(result, Actions)
    duration = source.duration or (result.duration if isinstance(result, Actions) else None) or 0

    def milliseconds(seconds: float) -> int:
        """What is there at the first picture is there from 0:00."""
        return 0 if round(seconds, 3) <= round(source.offset, 3) else round(seconds * 1000)

    segments = Listing.of(result, level).timed()
    starting = defaultdict(list)
    for segment in segments:
        starting[milliseconds(segment.start)].append(segment)
    edges = {0, milliseconds(duration), *starting, *(milliseconds(segment.end) for segment in segments)}
    chapters = []
    current: list[Titled] = []
    for start, end in pairwise(sorted(edges)):
        current = [segment for segment in current + starting[start] if milliseconds(segment.end) > start]
        title = " + ".join(dict.fromkeys(segment.title for segment in current))
        chapters.append(Titled(start / 1000, end / 1000, title or ("No action" if is_actions else "Other")))
    return chapters
