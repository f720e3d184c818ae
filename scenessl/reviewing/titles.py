"""Drafting the titles of scenes, from what is said in them or from their pictures."""

import math
import re
import textwrap
import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from scenessl.core.errors import InputError
from scenessl.core.signals import Subtitle
from scenessl.core.timeline import Timeline
from scenessl.exporting.listing import middle_of_longest
from scenessl.reviewing.library import FoundVideo
from scenessl.reviewing.pictures import picture_inside_bars
from scenessl.video.subtitle_tracks import track_subtitles
from scenessl.video.subtitles import read_subtitles, subtitles_beside

if TYPE_CHECKING:
    from scenessl.encoder.captions import Captioner

Span = tuple[float, float]

_LONGEST_TITLE = 70
# Only a line's most telling words count, or the longest line would always win.
_TELLING_WORDS = 4
_CAPTION_LINES = 384
_SOUND_EFFECT = re.compile(r"\[.*?\]|\(.*?\)|♪")
_PREAMBLE = re.compile(
    r"(in )?th(is|e) (image|picture),? ((we|i) can see|there (is|are)|shows|depicts) ", re.IGNORECASE
)


def as_title(text: str) -> str:
    """One line that is short enough for a chapter or a marker."""
    line = " ".join(text.split()).strip("-\u2013 ").rstrip(".,;: ")
    if len(line) <= _LONGEST_TITLE:
        return line
    return textwrap.wrap(line, _LONGEST_TITLE - 1)[0].rstrip(".,;:") + "…"


def caption_as_title(caption: str) -> str:
    """Its first sentence, without the words that a captioner begins every one with."""
    sentence = _PREAMBLE.sub("", caption.partition(". ")[0], count=1)
    return as_title(sentence[:1].upper() + sentence[1:])


def _words(line: str) -> list[str]:
    return re.findall(r"\w+", line.casefold())


def titles_from_subtitles(subtitles: Sequence[Subtitle], scenes: Sequence[Span]) -> list[str]:
    """For each scene, its line whose words are commonest in it and rarest in the rest. A silent scene gets none."""
    lines = [((cue.start + cue.end) / 2, _SOUND_EFFECT.sub("", cue.text)) for cue in subtitles]
    lines = [(middle, line) for middle, line in lines if _words(line)]
    in_film = Counter(word for _, line in lines for word in _words(line))
    total = in_film.total()
    titles = []
    for start, end in scenes:
        said = [line for middle, line in lines if start <= middle < end]
        in_scene = Counter(word for line in said for word in _words(line))
        # A word's length stands in for how rare it is in the language, which one film's subtitles cannot show.
        weights = {
            word: math.log1p(count) * math.log1p(total / in_film[word]) * math.log(len(word) + 1)
            for word, count in in_scene.items()
        }
        merits = [sum(sorted(weights[word] for word in set(_words(line)))[-_TELLING_WORDS:]) for line in said]
        titles.append(as_title(said[merits.index(max(merits))]) if said else "")
    return titles


def subtitles_of(video: Path) -> list[Subtitle]:
    beside = subtitles_beside(video)
    subtitles = read_subtitles(beside) if beside else track_subtitles(video)
    if not subtitles:
        raise InputError(f"{video.name} has no subtitles, in a text track or in a file of the same name beside it")
    return subtitles


class PictureTitler:
    """Loads its captioner when it is first used, and keeps it."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._captioner: Captioner | None = None
        self._busy = threading.Lock()

    def titles(self, found: FoundVideo, timeline: Timeline, scenes: Sequence[Span]) -> list[str]:
        from scenessl.encoder.captions import Captioner

        if timeline.seconds is None:
            raise InputError("this result has no times, so its scenes cannot be found in the video")
        moments = [middle_of_longest(timeline.seconds.clip(*scene)) for scene in scenes]
        pictures = (picture_inside_bars(found, moment, _CAPTION_LINES) for moment in moments)
        with self._busy:
            self._captioner = self._captioner or Captioner(self._model)
            return [caption_as_title(caption) for caption in self._captioner.describe(pictures)]
