"""What the subtitles say: the words of each shot, and whether a line runs across a cut."""

import re
import unicodedata
import zlib
from bisect import bisect

import numpy as np

from scenessl.encoder.streams import Footage, register_cue, register_stream

_BUCKETS = 512
# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, so each pair of their characters stands for a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^ {_UNSPACED}]{{3,}}")
_CHARACTER_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")

_OVERLAP_SECONDS = 0.3
"""A line must reach this far to both sides of a cut. Subtitlers let one linger for a few frames."""
_CROSSING_WEIGHT = -1.5


def _has_subtitles(footage: Footage) -> bool:
    return bool(footage.signals.subtitles) and footage.timeline.seconds is not None and not footage.windowing


def _words_in(text: str) -> list[str]:
    """Marks count as letters, since Indian scripts write vowels with them. Korean syllables are spelt out."""
    spelt_out = unicodedata.normalize("NFKD", text).casefold()
    letters = "".join(character if unicodedata.category(character)[0] in "LM" else " " for character in spelt_out)
    return _WORD.findall(letters) + _CHARACTER_PAIR.findall(letters)


def _words_of_shots(footage: Footage) -> list[set[str]]:
    """A line belongs to the shot in which its middle falls. A stretch of a video may have none for it."""
    times = footage.shot_times()
    starts = times[:, 0].tolist()
    words: list[set[str]] = [set() for _ in starts]
    for subtitle in footage.signals.subtitles:
        middle = (subtitle.start + subtitle.end) / 2
        if times[0, 0] <= middle < times[-1, 1]:
            words[bisect(starts, middle) - 1].update(_words_in(subtitle.text))
    return words


@register_stream("words")
def shot_words(footage: Footage) -> np.ndarray | None:
    """Each shot's words, hashed into a vector and weighted by their rarity in the film. It needs no language's list."""
    if not _has_subtitles(footage):
        return None
    words = _words_of_shots(footage)
    shots_of: dict[str, list[int]] = {}
    for shot, said in enumerate(words):
        for word in sorted(said):
            shots_of.setdefault(word, []).append(shot)
    speaking = sum(bool(said) for said in words)
    vectors = np.zeros((len(words), _BUCKETS))
    for word, shots in shots_of.items():
        is_negative, bucket = divmod(zlib.crc32(word.encode(errors="replace")) % (2 * _BUCKETS), _BUCKETS)
        rarity = np.log(speaking / len(shots))
        vectors[shots, bucket] += -rarity if is_negative else rarity
    return vectors if vectors.any() else None


@register_cue("subtitle")
def subtitle_across(footage: Footage) -> np.ndarray | None:
    """A line that runs across a cut ties its two shots together."""
    if not _has_subtitles(footage):
        return None
    cuts = footage.cut_times()
    is_crossed = np.zeros(len(cuts), bool)
    for subtitle in footage.signals.subtitles:
        first, end = np.searchsorted(cuts, [subtitle.start + _OVERLAP_SECONDS, subtitle.end - _OVERLAP_SECONDS])
        is_crossed[first:end] = True
    return _CROSSING_WEIGHT * is_crossed
