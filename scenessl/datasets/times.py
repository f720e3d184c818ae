"""Times as people type them, alone or with titles."""

import re
from dataclasses import dataclass

import numpy as np

from scenessl.core.errors import InputError
from scenessl.core.timecode import LABEL, Timecode
from scenessl.core.timeline import MAX_TIME, Source
from scenessl.runtime.tables import Table, in_seconds, number_or_time

TIME_NAMES = [
    *in_seconds("start time", "start", "time"),
    *("start time", "scene start", "time", "start timecode", "timecode", "timestamp", "seconds", "secs", "sec", "s"),
]
"""Headers of a column that holds times, and not frames."""

_CLOCK = r"\d+:\d(?:[\d:;]*\d)?(?:[.,]\d+)?"
_BRACKETED = rf"[(\[]?(?P<time>{_CLOCK})[)\]]?"
_DASHES = r"[-\u2013\u2014]"
_END_TIME = rf"(?:\s*(?:{_DASHES}+>?|to)\s*{_CLOCK})?"
_TIME_THEN_TITLE = re.compile(rf"(?:\d+[.)] +|[-*] +)?{_BRACKETED}{_END_TIME}(?::? +(?:{_DASHES} +)?(?P<title>.*))?")
_TITLE_THEN_TIME = re.compile(rf"(?P<title>.*?\S)(?::| {_DASHES})? +{_BRACKETED}")
_LONGEST_CHAPTER_LINE = 1000
_OTHER_UNITS = {"ms", "msec", "milliseconds", "min", "mins", "minutes", "hours"}


def is_clock(text: str) -> bool:
    return bool(re.fullmatch(_CLOCK, text))


@dataclass(frozen=True)
class TypedTime:
    row: int
    text: str
    title: str = ""


def times_in_column(table: Table, column: int, title_column: int | None = None) -> list[TypedTime]:
    texts = table.cells(column)
    titles = [""] * len(texts) if title_column is None else table.cells(title_column, title_column > column)
    return [TypedTime(row, text, title) for row, (text, title) in enumerate(zip(texts, titles))]


def clock_times(table: Table) -> list[TypedTime] | None:
    """The times of a table with no header, if they are written as on a clock."""
    if len(table.rows) == 1:
        texts = re.split(r"[,;]?\s+|[,;|](?=\d+:)", table.lines[0].text.strip(",; \t"))
        if len(texts) > 1 and all(map(is_clock, texts)):
            return [TypedTime(0, text) for text in texts]
    for column, cell in enumerate(table.rows[-1]):
        if is_clock(cell) and not table.spaced:
            worded = [place for place, text in enumerate(table.rows[-1]) if re.search(r"[^\W\d]", text)]
            return times_in_column(table, column, worded[0] if worded else None)
    for form in (_TIME_THEN_TITLE, _TITLE_THEN_TIME):
        if _chapter(table, -1, form):
            return _chapters(table, form)
    for column, cell in enumerate(table.rows[-1]):
        if is_clock(cell):
            return times_in_column(table, column, column + 1)
    return None


def _chapter(table: Table, row: int, form: re.Pattern[str]) -> re.Match[str] | None:
    text = table.lines[row].text
    return form.fullmatch(text.strip().strip('"')) if len(text) <= _LONGEST_CHAPTER_LINE else None


def _chapters(table: Table, form: re.Pattern[str]) -> list[TypedTime]:
    """Lines as under a video on the web, whose titles may hold any separator."""
    times = []
    for row, line in enumerate(table.lines):
        chapter = _chapter(table, row, form)
        if chapter:
            times.append(TypedTime(row, chapter["time"], chapter["title"] or ""))
        else:
            times.append(TypedTime(row, line.text.strip()))  # plain seconds, or else it is refused
    return times


def refuse_other_units(table: Table) -> None:
    """For a table whose header names no column that we know."""
    units = _OTHER_UNITS.intersection(" ".join(table.header).split())
    if units:
        raise InputError(f"{table.path}: its header says '{min(units)}', but times must be seconds or M:SS")


def _seconds_at_timecode(table: Table, time: TypedTime, source: Source) -> float:
    timecode = Timecode.of(source, written_like=time.text)
    if not timecode.has(time.text):
        raise table.error(time.row, f"there is no timecode {time.text} at {float(timecode.rate):.5g} frames a second")
    frame = timecode.frames_to(time.text)
    if frame < 0:
        raise table.error(time.row, f"{time.text} is before the film's first timecode, {source.timecode}")
    return source.seconds_at(frame)


def rising_seconds(table: Table, times: list[TypedTime], source: Source) -> np.ndarray:
    """From seconds, `M:SS`, `H:MM:SS`, or timecodes as the film's own track counts them."""
    found: list[float] = []
    for time in times:
        seconds = number_or_time(time.text)
        if seconds is None and LABEL.fullmatch(time.text) and "." not in time.text and source.rate:
            seconds = _seconds_at_timecode(table, time, source)
        if seconds is None or not 0 <= seconds < MAX_TIME:
            raise table.error(time.row, f"{time.text[:40]!r} is not a time such as 83.5, 1:23.5 or 0:01:23.5")
        if found and seconds <= found[-1]:
            raise table.error(time.row, f"{time.text} does not come after the time before it")
        found.append(seconds)
    return np.array(found)
