"""Subtitle files. Nothing here needs a video decoder."""

import html
import re
from collections.abc import Sequence
from pathlib import Path

import pysubs2

from scenessl.core.errors import reading, require
from scenessl.core.signals import Subtitle
from scenessl.runtime.files import VIDEO_SUFFIXES
from scenessl.runtime.tables import read_text

_SUFFIXES = (".srt", ".vtt", ".ass", ".ssa")
_WEBVTT_CUE = re.compile(r"^([\d:., \t]+-->.*)((?:\n.+)*)", re.MULTILINE)
# pysubs2 lets its parsers' own errors through.
_PARSER_ERRORS = (pysubs2.Pysubs2Error, ValueError, LookupError, TypeError, AttributeError, SyntaxError, OverflowError)


def subtitles_beside(video: Path, neighbours: Sequence[Path] | None = None) -> Path | None:
    """`movie.srt`, or else one such as `movie.en.vtt`, in any letter case. `neighbours` saves listing the folder."""
    name = (video.name if video.is_dir() else video.stem).casefold()
    if neighbours is None:
        neighbours = sorted(video.absolute().parent.iterdir())
    other_stems = {path.stem.casefold() for path in neighbours if path.suffix.lower() in VIDEO_SUFFIXES.split()}
    other_stems.discard(name)
    ranked = []
    for path in neighbours:
        stem = path.stem.casefold()
        if path.suffix.lower() not in _SUFFIXES or not f"{stem}.".startswith(f"{name}.") or not path.is_file():
            continue
        # movie.part2.en.srt belongs to movie.part2.mp4, if there is one.
        if any(len(other) > len(name) and f"{stem}.".startswith(f"{other}.") for other in other_stems):
            continue
        tags = stem[len(name) :].split(".")
        # A forced file translates a few signs and lines only.
        ranked.append(("forced" in tags, len(tags), _SUFFIXES.index(path.suffix.lower()), path))
    return min(ranked)[-1] if ranked else None


def read_subtitles(path: Path) -> list[Subtitle]:
    """From SubRip, WebVTT, SubStation Alpha or another text format, in order and without markup."""
    text = read_text(path)
    text = "\n".join(text.splitlines()).strip()
    if text in ("", "WEBVTT"):
        return []
    if text.startswith("WEBVTT"):
        # pysubs2 would take comments and the names of cues for words of the cue before them.
        cues = [times.replace(",", ".") + words for times, words in _WEBVTT_CUE.findall(text)]
        text = "\n\n".join(["WEBVTT", *cues])
    with reading(path, "subtitles", *_PARSER_ERRORS):
        file = pysubs2.SSAFile.from_string(text)
    require(file.events, f"{path}: has no timed lines, so it cannot be read as subtitles")
    subtitles = []
    for event in sorted(file.events):
        words = plain_text(event.text)
        if file.format in ("vtt", "srt"):
            words = html.unescape(words)
        if words and event.is_text and event.end > event.start:
            subtitles.append(Subtitle(event.start / 1000, event.end / 1000, words))
    return subtitles


def plain_text(marked_up: str) -> str:
    """The words in SubStation Alpha's markup, which pysubs2 and FFmpeg both turn every other format into."""
    lines = pysubs2.SSAEvent(text=marked_up).plaintext.replace("\0", "").splitlines()
    return "\n".join(" ".join(line.split()) for line in lines if line.strip())
