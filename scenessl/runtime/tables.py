"""Text tables as people and spreadsheets save them: any common separator, blank rows, a title or header on top."""

import csv
import math
import re
import unicodedata
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scenessl.core.errors import InputError, reading, require
from scenessl.core.timeline import clock_seconds
from scenessl.runtime.files import within_limit

Names = Mapping[str, Sequence[str]]
"""For each column that a reader wants, what a header may call it, best first, in lower-case words."""

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = "\t;,|"
_NO_BREAK_SPACE = "\xa0"
_LARGEST_WHOLE = 10**15
_TOP_ROWS = _SAMPLED_ROWS = 20
_VALUE = re.compile(r"[+-]?(\d[\d.,:;~]*(-\d+)?|\.\d+)(e[+-]?\d+)?|[+-]?(nan|inf)", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?")
# Three zeros after a point or comma could as well be thousands, so they are refused.
_WHOLE = re.compile(r"[+-]?\d{1,15}([.,]00?|(\.\d+)?[eE]\+?[01]?\d)?")
_OPEN_QUOTE = re.compile(r'(^|[\t;,|])"[^"]*$')
_TIME_PERHAPS_MISTYPED = re.compile(r"\b\w{1,2}:(\d\w?|\w\d)\b")
_DATE = re.compile(r"\b(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})")
_HOLDS_NO_SEPARATOR = re.compile(r'"[^"]*"|\d\d:\d\d:\d\d;\d\d|^\d+:[\d:]+,\d+$')


class Line(NamedTuple):
    number: int
    text: str


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    """The last line above the data, as lower-case words; empty if there is none. It may be only a title."""
    columns: dict[str, int]
    """Where the wanted columns are, for those that the header names."""
    rows: list[list[str]]
    lines: list[Line]
    """Each row as it stands in the file."""
    spaced: bool
    """Spaces separate the cells, so text in the last column may have been split."""

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row].number}: {cause}")

    def refuse(self, wrong: Sequence[bool] | np.ndarray, cause: str) -> None:
        """Names the first row that is wrong, if any is."""
        if np.any(wrong):
            raise self.error(int(np.argmax(wrong)), cause)

    def cells(self, column: int, to_the_end: bool = False) -> list[str]:
        """One column, with empty text where a row stops short. `to_the_end` joins text that spaces have split."""
        end = None if to_the_end and self.spaced else column + 1
        return [" ".join(cells[column:end]) for cells in self.rows]

    def texts(self, column: int, to_the_end: bool = False) -> list[str]:
        """One column, which must be filled."""
        texts = self.cells(column, to_the_end)
        self.refuse([not text for text in texts], f"expected a value in column {column + 1}")
        return texts

    def whole_numbers(self, column: int) -> np.ndarray:
        return np.array([self.whole_number(row, text) for row, text in enumerate(self.texts(column))], np.int64)

    def whole_number(self, row: int, text: str) -> int:
        value = number(text) if _WHOLE.fullmatch(text) else None
        if value is None or not value.is_integer() or abs(value) > _LARGEST_WHOLE:
            raise self.error(row, f"{text[:40]!r} is not a whole number")
        return int(value)

    def numbers(self, column: int) -> list[float]:
        """Times may also be written as on a clock."""
        values = []
        for row, text in enumerate(self.texts(column)):
            value = number_or_time(text)
            if value is None:
                raise self.error(row, f"{text[:40]!r} is not a number")
            values.append(value)
        return values


def number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def number_or_time(cell: str) -> float | None:
    value = number(cell)
    return clock_seconds(cell) if value is None else value


def in_seconds(*names: str) -> list[str]:
    """Names of columns, each with the ways to add that it holds seconds."""
    units = ("s", "sec", "secs", "seconds", "in s", "in seconds")
    return [f"{name} {unit}" for name in names for unit in units]


def read_text(path: Path) -> str:
    """UTF-8, or UTF-16 or Windows-1252 as Excel saves them."""
    from charset_normalizer import from_bytes

    with reading(path, "text"):
        content = within_limit(path).read_bytes()
    decodings = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    require(decodings, f"{path}: cannot be read as text; save it as UTF-8")
    # The library ranks them by how much they look like prose, which a table of numbers does not.
    text = min(decodings, key=lambda decoding: _ENCODINGS.index(decoding.encoding))
    return unicodedata.normalize("NFC", str(text))


def has_content(line: str) -> bool:
    """Neither blank, nor a comment, nor the fence around text copied from Markdown."""
    return bool(line.strip('",;| \t\xa0\x1a')) and not line.lstrip(" ").startswith(("# ", "```"))


def read_lines(path: Path) -> list[Line]:
    """Only those with content."""
    numbered = enumerate(read_text(path).splitlines(), 1)
    lines = [Line(place, text.strip(" ")) for place, text in numbered if has_content(text)]
    require(lines, f"{path}: is empty")
    return lines


def read_table(path: Path, names: Names) -> Table:
    return parse_table(path, read_lines(path), names)


def parse_table(path: Path, lines: list[Line], names: Names, only_text: bool = False) -> Table:
    """Finds the separator, and where the data start. With `only_text`, rows need not hold numbers."""
    lines = [Line(line.number, line.text.replace(_NO_BREAK_SPACE, " ").strip(" ")) for line in lines]
    separator = _separator(lines)
    rows = _split(path, lines, separator)
    first, named = _start_of_data(rows, lines, names, only_text)
    top = first - 1 if named else first
    if separator == "," and "," not in lines[top].text:  # so the others are decimal commas, or part of some text
        separator = None
        rows = _split(path, lines, separator)
        first, named = _start_of_data(rows, lines, names, only_text)
    require(first < len(rows), f"{path}: has a header and no rows")

    header = _header_words(rows[first - 1], names, separator is None) if first else []
    rows = [_without_empty_end(cells) for cells in rows[first:]]
    margin = min(_empty_at_start(cells) for cells in rows)
    if not any(header[:margin]):
        header, rows = header[margin:], [cells[margin:] for cells in rows]
    elif not named:
        rows = [cells[margin:] for cells in rows]
    table = Table(path, header, _columns(header, names) if named else {}, rows, lines[first:], separator is None)
    for column in table.columns.values():
        repeated = header.count(header[column]) > 1
        require(not repeated, f"{path}, line {lines[first - 1].number}: two columns are named {header[column]!r}")
    if named and separator:
        table.refuse([len(cells) > len(header) for cells in rows], "has more cells than the header")
    return table


def _separator(lines: list[Line]) -> str | None:
    """The mark that most of the last lines hold; None for spaces."""
    sample = [_HOLDS_NO_SEPARATOR.sub("0", line.text).strip() for line in lines[-_SAMPLED_ROWS:]]
    for mark in _SEPARATORS:
        if mark in sample[-1] and 2 * sum(mark in text for text in sample) >= len(sample):
            return mark
    for mark in _SEPARATORS:  # a short table under a long title
        if mark in sample[-1]:
            return mark
    return None


def _split(path: Path, lines: list[Line], separator: str | None) -> list[list[str]]:
    rows = []
    for line in lines:
        if line.text.count('"') % 2 and _OPEN_QUOTE.search(line.text):
            raise InputError(f"{path}, line {line.number}: a quote is not closed; a cell cannot hold a line break")
        if separator is None or separator not in line.text:
            rows.append([cell.strip('"') for cell in line.text.split()])
            continue
        with reading(f"{path}, line {line.number}", "a row of a table", csv.Error):
            cells = next(csv.reader([line.text], delimiter=separator, skipinitialspace=True))
        rows.append([cell.strip() for cell in cells])
    return rows


def _start_of_data(rows: list[list[str]], lines: list[Line], names: Names, only_text: bool) -> tuple[int, bool]:
    """The first row of data, and whether the row above it names wanted columns."""
    numeric = None if only_text else _first_row_of_numbers(rows)
    above = len(rows) if numeric is None else numeric
    for row in reversed(range(min(above, _TOP_ROWS))):
        if _is_header(rows, row, names):
            return row + 1, True
    if numeric is None:
        return (1 if _opens_with_title(rows) else 0), False
    for row in range(numeric):
        if _TIME_PERHAPS_MISTYPED.search(lines[row].text) and not _DATE.search(lines[row].text):
            return row, False
    return numeric, False


def _first_row_of_numbers(rows: list[list[str]]) -> int | None:
    """The first with a number where the last row has one."""
    columns = [column for column, cell in enumerate(rows[-1]) if _VALUE.fullmatch(cell)]
    if not columns:
        return None

    def holds_number(row: int, column: int) -> bool:
        return column < len(rows[row]) and bool(_VALUE.fullmatch(rows[row][column]))

    def starts_with_digit(row: int, column: int) -> bool:
        """A mistyped number, such as 1O, is still data, so that it is refused and not dropped."""
        return column < len(rows[row]) and rows[row][column][:1].isdigit()

    first = 0
    while not holds_number(first, columns[0]) and not starts_with_digit(first, columns[0]):
        first += 1
    while first and len(rows[first - 1]) <= len(rows[first]) and any(holds_number(first - 1, one) for one in columns):
        first -= 1
    return first


def _is_header(rows: list[list[str]], row: int, names: Names) -> bool:
    cells = [cell for cell in rows[row] if cell]
    if any(_VALUE.fullmatch(cell) for cell in cells):
        return False
    words = _header_words(cells, names, spaced=True)
    width = sum(map(bool, rows[-1]))
    found = len(_columns(words, names)) or len(_columns(_header_words(cells, names, spaced=False), names))
    # A title may hold such a word among others, and a list of labels may have one that is named "action".
    is_sentence = found < 2 and len(words) > width and len(rows[row]) != len(rows[-1])
    return found > 0 and not is_sentence and rows.count(rows[row]) == 1


def _opens_with_title(rows: list[list[str]]) -> bool:
    """Several words above a list of single ones."""
    return len(rows) > 2 and len(rows[0]) > 1 and all(len(cells) == 1 for cells in rows[1:])


def _header_words(cells: list[str], names: Names, spaced: bool) -> list[str]:
    """Each cell in lower-case words. Where spaces split a known name, it is put together again."""
    words = [" ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).lower())) for cell in cells]
    if not spaced:
        return words
    known = {name for choices in names.values() for name in choices}
    header = []
    while words:
        count = max((count for count in (2, 3, 4) if " ".join(words[:count]) in known), default=1)
        header.append(" ".join(words[:count]))
        words = words[count:]
    return header


def _columns(header: list[str], names: Names) -> dict[str, int]:
    columns: dict[str, int] = {}
    for key, choices in names.items():
        for name in choices:
            if name in header:
                columns.setdefault(key, header.index(name))
    return columns


def _empty_at_start(cells: list[str]) -> int:
    return next((column for column, cell in enumerate(cells) if cell), 0)


def _without_empty_end(cells: list[str]) -> list[str]:
    end = len(cells)
    while end > 1 and not cells[end - 1]:
        end -= 1
    return cells[:end]


def read_matrix(path: Path) -> np.ndarray:
    """NumPy reads a plain matrix in a fraction of the time and memory that `read_table` takes."""
    separator = "," if path.suffix.lower() == ".csv" else None
    try:
        with warnings.catch_warnings(action="error"):
            matrix = np.loadtxt(within_limit(path), np.float32, None, separator, ndmin=2, encoding="utf-8-sig")
    except (ValueError, UserWarning):
        matrix = _matrix_of(read_table(path, {}))
    width = matrix.shape[1]
    headed_by_pandas = width > 2 and (matrix[0] == np.arange(width)).all() and (matrix % 1).any()
    return matrix[1:] if headed_by_pandas else matrix


def _matrix_of(table: Table) -> np.ndarray:
    width = len(table.rows[0])
    table.refuse([len(cells) != width for cells in table.rows], f"expected {width} values, as in the first row")
    matrix = np.empty((len(table.rows), width), np.float32)
    for row, cells in enumerate(table.rows):
        try:
            matrix[row] = [float(cell.replace(",", ".")) for cell in cells]
        except ValueError as error:
            raise table.error(row, str(error)) from None
    return matrix
