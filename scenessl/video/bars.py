"""Finding the black bars around a picture."""

import numpy as np

_BLACK = 6  # of 255; bars stay below this through compression
_LIT_SHARE = 0.2  # of a line's pixels, for it to count as lit
_THINNEST, _THICKEST = 0.015, 0.36  # of the frame, for one bar
_UNEVENNESS = 0.04  # of the frame, by which the two bars may differ
_EDGE_LINES = 4
# How often a line is lit, as a share of how often the most lit one is: a dark line, the picture's edge, and a bar.
_DARK, _EDGE, _EMPTY = 0.25, 0.6, 0.15


class Bars:
    """Counts how often each row and column is lit. A logo or subtitle in the bars now and then changes nothing."""

    def __init__(self) -> None:
        self._rows: np.ndarray | int = 0
        self._columns: np.ndarray | int = 0

    def add(self, grey: np.ndarray) -> None:
        lit = grey > _BLACK
        self._rows = self._rows + (lit.sum(axis=1, dtype=np.int16) > _LIT_SHARE * lit.shape[1])
        self._columns = self._columns + (lit.sum(axis=0, dtype=np.int16) > _LIT_SHARE * lit.shape[0])

    def margins(self) -> tuple[float, float]:
        """The share of the width that each side bar takes, and of the height that the top and bottom bars take."""
        return _margin(np.atleast_1d(self._columns)), _margin(np.atleast_1d(self._rows))


def crop(image: np.ndarray, margins: tuple[float, float]) -> np.ndarray:
    top, left = np.ceil(np.multiply(image.shape[:2], margins[::-1]) - 1e-6).astype(int)
    return image[top : image.shape[0] - top, left : image.shape[1] - left]


def _margin(counts: np.ndarray) -> float:
    peak = counts.max()
    # The picture is the lit run through the centre, which leaves out subtitles that sit in a bar.
    centre = len(counts) // 2
    dark = counts < _DARK * peak
    before, after = np.flatnonzero(dark[:centre]), np.flatnonzero(dark[centre:]) + centre
    if not len(before) or not len(after) or dark[centre]:
        return 0.0
    first, last = before[-1] + 1, after[0] - 1
    margins = first, len(counts) - 1 - last
    # Bars come in even pairs and end sharply. A subject on a dark ground does neither.
    even = abs(margins[0] - margins[1]) <= _UNEVENNESS * len(counts) + 1
    edges = counts[first:][:_EDGE_LINES], counts[: last + 1][-_EDGE_LINES:]
    sharp = all(edge.max() >= _EDGE * peak for edge in edges)
    empty = np.median(np.concatenate([counts[:first], counts[last + 1 :]])) <= _EMPTY * peak
    share = min(margins) / len(counts)
    return float(share) if even and sharp and empty and _THINNEST <= share <= _THICKEST else 0.0
