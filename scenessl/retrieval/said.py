"""A library's subtitles, in SQLite's full-text search."""

import json
import re
import sqlite3
import unicodedata
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scenessl.core.errors import InputError, expect
from scenessl.core.signals import Subtitle
from scenessl.retrieval.checked import CheckedFile

AS_A_PHRASE, IN_ANY_ORDER = 1.0, 0.5
"""The scores of the two kinds of match."""
_PAUSE_SECONDS = 2
"""A sentence may run on into a subtitle that follows within this time."""
_TABLE = """
    CREATE VIRTUAL TABLE IF NOT EXISTS said USING fts5(
        words, with_next, film UNINDEXED, shot UNINDEXED, text UNINDEXED, next UNINDEXED,
        tokenize = 'porter unicode61 remove_diacritics 2'
    )
"""
# Thai, Lao, kana and Chinese characters are written without spaces, so each counts as a word.
_UNSPACED = re.compile("([\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff])")


class Spoken(NamedTuple):
    film: str
    shot: int
    text: str
    score: float


def _words(text: str) -> str:
    return _UNSPACED.sub(r" \1 ", unicodedata.normalize("NFKC", text).casefold())


def _printable(text: str) -> str:
    return " ".join(text.replace("\0", " ").split()).encode("utf-8", "replace").decode()


def _stored_name(film: str) -> str:
    """A file's name may hold bytes that are no text, which SQLite refuses."""
    return json.dumps(film)


def _rows(film: str, subtitles: Sequence[Subtitle], shots: np.ndarray) -> Iterator[tuple]:
    """Each subtitle goes with the shot that shows most of it."""
    name = _stored_name(film)
    starts, ends = shots.T.tolist()
    texts = [_printable(subtitle.text) for subtitle in subtitles]
    words = [_words(text) for text in texts]
    for number, subtitle in enumerate(subtitles):
        near = range(bisect_right(ends, subtitle.start), bisect_right(starts, subtitle.end))
        shown = [min(ends[shot], subtitle.end) - max(starts[shot], subtitle.start) for shot in near]
        if not shown:
            continue
        shot = near[shown.index(max(shown))]
        with_next, following = "", ""
        if number + 1 < len(subtitles) and subtitles[number + 1].start - subtitle.end < _PAUSE_SECONDS:
            with_next, following = f"{words[number]} {words[number + 1]}", texts[number + 1]
        yield words[number], with_next, name, shot, texts[number], following


def edit_transcript(
    path: Path, removed: Collection[str], added: Iterable[tuple[str, Sequence[Subtitle], np.ndarray]]
) -> None:
    """Each added film comes with its subtitles and its shots' seconds. The file is the caller's own copy."""
    try:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {_TABLE}")
            if removed:
                names = json.dumps([_stored_name(film) for film in removed])
                database.execute("DELETE FROM said WHERE film IN (SELECT value FROM json_each(?))", [names])
            for film in added:
                database.executemany("INSERT INTO said VALUES (?, ?, ?, ?, ?, ?)", _rows(*film))
            database.commit()
    except sqlite3.OperationalError as error:
        raise InputError(f"{path.parent}: its subtitles cannot be written: {error}") from error


class Transcript:
    def __init__(self, file: CheckedFile) -> None:
        self.file = file
        self._database = sqlite3.connect(file.path, check_same_thread=False)

    def __del__(self) -> None:
        self._database.close()

    def find(self, text: str) -> Iterator[Spoken]:
        """As a phrase first, and then in any order; within each, by BM25. No word is taken for an operator."""
        words = [word for word in _printable(text).replace('"', " ").split() if re.search(r"[^\W_]", word)]
        expect(words, f"there are no words to search for in {text!r}")
        self.file.check()
        phrase = f'"{_words(" ".join(words))}"'
        any_order = " AND ".join(f'"{_words(word)}"' for word in words)
        whole = set()
        for row, film, shot, line, _ in self._matching(f"words: {phrase}"):
            whole.add(row)
            yield Spoken(json.loads(film), shot, line, AS_A_PHRASE)
        for row, film, shot, line, following in self._matching(f"with_next: {phrase}"):
            if whole.isdisjoint((row, row + 1)):  # so it runs from one subtitle into the next
                yield Spoken(json.loads(film), shot, f"{line} {following}", AS_A_PHRASE)
        for _, film, shot, line, _ in self._matching(f"words: ({any_order})"):
            yield Spoken(json.loads(film), shot, line, IN_ANY_ORDER)

    def _matching(self, query: str) -> sqlite3.Cursor:
        return self._database.execute("SELECT rowid, film, shot, text, next FROM said(?) ORDER BY rank", [query])
