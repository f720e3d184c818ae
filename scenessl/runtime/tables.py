"""Text tables as people and spreadsheets save them: any common separator, blank rows, a title or header on top."""

import csv
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scenessl.core.errors import InputError, reading, require
from scenessl.runtime.files import within_limit

_NUMBER = re.compile(r"[+-]?(\d[\d.,:;~]*|\.\d+)(e[+-]?\d+)?|[+-]?(nan|inf)", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    """The last line above the data, as lower-case words; empty if there is none."""
    rows: list[list[str]]
    lines: list[int]
    """Each row's line in the file, for messages."""

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {cause}")

    def find(self, *names: str) -> int | None:
        """The column that has the first of these names that the header holds."""
        return next((self.header.index(name) for name in names if name in self.header), None)

    def column(self, column: int) -> np.ndarray:
        """One column as whole numbers."""
        values = np.empty(len(self.rows), np.int64)
        for row, cells in enumerate(self.rows):
            if column >= len(cells):
                raise self.error(row, f"expected at least {column + 1} values, found {len(cells)}")
            # Three zeros after a point or comma could as well be thousands, so they are refused.
            if not (whole := re.fullmatch(r"([+-]?\d{1,15})([.,]00?)?", cells[column])):
                raise self.error(row, f"{cells[column]!r} is not a whole number")
            values[row] = int(whole[1])
        return values

    def numbers(self) -> np.ndarray:
        """The whole table as a matrix."""
        matrix = np.empty((len(self.rows), len(self.rows[0])), np.float32)
        for row, cells in enumerate(self.rows):
            if len(cells) != matrix.shape[1]:
                raise self.error(row, f"expected {matrix.shape[1]} values, found {len(cells)}")
            try:
                matrix[row] = [float(cell.replace(",", ".")) for cell in cells]
            except ValueError as error:
                raise self.error(row, str(error)) from None
        return matrix


def read_text(path: Path) -> str:
    with reading(path, "UTF-8 text"):
        return within_limit(path).read_text(encoding="utf-8-sig")


def has_content(line: str) -> bool:
    """Neither blank nor a comment."""
    return bool(line.strip(',; \t"')) and not line.lstrip(" ").startswith("# ")


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Numbered, and only those with content."""
    lines = [
        (place, line.strip(" ")) for place, line in enumerate(read_text(path).splitlines(), 1) if has_content(line)
    ]
    require(lines, f"{path}: is empty")
    return lines


def split_cells(path: Path, lines: list[tuple[int, str]]) -> tuple[list[list[str]], str | None]:
    """Each line's cells, and the separator, which is None for spaces."""
    # A semicolon in a drop-frame timecode separates nothing.
    tail = [re.sub(r'"[^"]*"|\d\d:\d\d:\d\d;\d\d', "0", line).strip() for _, line in lines[-20:]]
    marks = [mark for mark in "\t;,|" if mark in tail[-1]]
    usual = [mark for mark in marks if 2 * sum(mark in line for line in tail) > len(tail)]
    separator = next(iter(usual + marks), None)
    with reading(path, "a text table"):
        return [_cells(line, separator) for _, line in lines], separator


def header_words(cells: list[str]) -> list[str]:
    return [" ".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]


def number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if re.fullmatch(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?", cell) else None


def read_table(path: Path) -> Table:
    """The data are the rows from the first that has a number where the last row has its first."""
    rows, separator = split_cells(path, lines := read_lines(path))
    column = next((place for place, cell in enumerate(rows[-1]) if _NUMBER.fullmatch(cell)), None)
    if column is None:
        raise InputError(f"{path}, line {lines[-1][0]}: expected numbers, found {lines[-1][1][:60]!r}")
    # A mistyped first row, such as 1:4O, is still data, so that it is refused rather than dropped as a header.
    leading = [cells[column] if len(cells) > column else "" for cells in rows]
    first = next(row for row, cell in enumerate(leading) if cell[:1].isdigit() or _NUMBER.fullmatch(cell))
    while first and any(_NUMBER.fullmatch(a) and _NUMBER.fullmatch(b) for a, b in zip(rows[first - 1], rows[-1])):
        first -= 1
    header = header_words(rows[first - 1]) if first else []
    if separator is None and len(header) != len(rows[first]):  # the header's names have spaces in them
        header = [" ".join(header)] if len(rows[first]) == 1 else []
    skipped = min(next(place for place, cell in enumerate(cells) if cell) for cells in rows[first:])
    header = header[skipped:] if not any(header[:skipped]) else header
    return Table(path, header, [cells[skipped:] for cells in rows[first:]], [line for line, _ in lines[first:]])


def _cells(line: str, separator: str | None) -> list[str]:
    if separator is None or separator not in line:
        return [cell.strip('"') for cell in line.split()]
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    return cells[: max((place for place, cell in enumerate(cells) if cell), default=0) + 1]


def read_matrix(path: Path) -> np.ndarray:
    """NumPy reads a plain matrix in a fraction of the time and memory that `read_table` takes."""
    try:
        with warnings.catch_warnings(action="error"):
            separator = "," if path.suffix.lower() == ".csv" else None
            matrix = np.loadtxt(within_limit(path), np.float32, None, separator, ndmin=2, encoding="utf-8-sig")
    except (ValueError, UserWarning):
        matrix = read_table(path).numbers()
    numbered = matrix.shape[1] > 2 and (matrix[0] == np.arange(matrix.shape[1])).all() and (matrix % 1).any()
    return matrix[1:] if numbered else matrix  # pandas heads columns with their numbers
