"""What the shot detector sees: how each thumbnail differs from those around it.

Nearly every measure compares two pictures, and says little of what they show. That is why a network trained on two
films serves for others. A stack is `[sample, h, w]`. Any change here needs `tools/training/shot_detector.py` run again.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from scenessl.video.thumbnails import HEIGHT, WIDTH

REACH = 32
"""No measure depends on samples further away than this."""

_LAGS = (1, 2, 4, 8, 16, 32)  # how many samples apart the compared pictures are
_MARGIN = max(_LAGS) // 2
_SPANS = (1, 5, 13, 26)  # how many samples before and after a step are searched for a larger one
_COLUMNS = 8  # of square cells
_NOISE = 1.0  # grey levels of contrast that compression alone can make
_TINY = 0.1  # grey levels added before taking a logarithm
_SPREAD = 40  # grey levels that stand for one unit of contrast, where a normalised picture is kept as bytes
_FAINT = 0.04  # detail below this share of the picture's contrast is not magnified
_STRONG_EDGE = 12  # grey levels


class Measures(NamedTuple):
    cells: np.ndarray
    """`[sample, cell, measure]`, for each cell of a grid over the picture."""
    whole: np.ndarray
    """`[sample, measure]`, for the picture as a whole."""


def measure(thumbnails: np.ndarray) -> Measures:
    """Of thumbnails at about 25 a second. The measures at a sample describe the step into it."""
    pictures = _Pictures(np.pad(thumbnails, ((_MARGIN, _MARGIN), (0, 0), (0, 0)), "edge"))
    cells = [*_looks(pictures), *_steps(pictures), *_changes(pictures), *_mixtures(pictures), *_flows(pictures)]
    whole = [*_levels(pictures), *_palettes(pictures), *_camera_moves(pictures), *_seams(pictures)]
    local, rigid = zip(*_unexplained(pictures.half, pictures.contrast, _LAGS, reach=2))
    # A wipe changes every cell abruptly, but each at another time.
    cells += [*local, np.maximum(*_largest_nearby(local[1], _SPANS[2]))]
    whole += rigid
    return Measures(np.moveaxis(np.array(cells, np.float32), 0, -1), np.array(whole, np.float32).T)


class _Pictures:
    """Thumbnails at several sizes, with `_MARGIN` extra samples at each end."""

    def __init__(self, thumbnails: np.ndarray) -> None:
        count = len(thumbnails)
        self.full = thumbnails[:, :HEIGHT].astype(np.float32)
        self.half = _halved(self.full)
        self.quarter = _halved(self.half)
        chroma = _halved(thumbnails[:, HEIGHT:].reshape(count, HEIGHT, WIDTH // 2).astype(np.float32)) - 128
        self.u, self.v = (np.ascontiguousarray(plane) for plane in np.split(chroma, 2, axis=1))
        self.brightness = self.quarter.mean(axis=(1, 2))
        centred = self.half - self.brightness[:, None, None]
        self.contrast = np.abs(centred).mean(axis=(1, 2)) + _NOISE
        self.standard = centred / self.contrast[:, None, None]
        """The half size with the brightness and contrast taken out, which flicker leaves alone."""
        across = _difference(self.full, np.roll(self.full, 1, axis=2))
        across[:, :, 0] = 0
        down = _difference(self.full, np.roll(self.full, 1, axis=1))
        down[:, 0] = 0
        self.edges = across, down
        self.texture = _log(_cells(across) + _cells(down))

    def relative(self, amount: np.ndarray, lag: int) -> np.ndarray:
        """The logarithm of `[sample, n]` grey levels, over the contrast of the two pictures that were compared."""
        before, after = _ends(self.contrast, lag)
        return _log(amount) - np.log(before + after)[:, None]


def _looks(pictures: _Pictures) -> Iterator[np.ndarray]:
    """How much there is to see in each cell, before and after the step."""
    before, after = _ends(pictures.texture, 1)
    yield after
    yield after - before
    yield np.abs(after - before)
    yield np.broadcast_to(np.log(_middle(pictures.contrast))[:, None], after.shape)


def _steps(pictures: _Pictures) -> Iterator[np.ndarray]:
    """The change from the sample before, beside the largest changes nearby. A cut stands out, and motion does not."""
    plain = pictures.relative(_cells(_difference(*_ends(pictures.full, 1))), 1)
    unlit = _log(_SPREAD * _cells(_difference(*_ends(pictures.standard, 1))))
    ((fine, _),) = _unexplained(pictures.full, pictures.contrast, (1,), reach=1)
    yield from (plain, unlit, fine)
    for span in _SPANS:
        yield from _largest_nearby(unlit, span)
    for span in _SPANS[:2]:
        yield from _largest_nearby(fine, span)


def _changes(pictures: _Pictures) -> Iterator[np.ndarray]:
    """Plain differences of brightness and of colour."""
    for lag in _LAGS[1:]:
        yield pictures.relative(_cells(_difference(*_ends(pictures.half, lag))), lag)
    for lag in _LAGS[::2]:
        colour = _difference(*_ends(pictures.u, lag)) + _difference(*_ends(pictures.v, lag))
        yield pictures.relative(_cells(colour), lag)


def _mixtures(pictures: _Pictures) -> Iterator[np.ndarray]:
    """Whether a sample is a blend of an earlier and a later one, as in a dissolve, or a patchwork, as in a wipe."""
    middle = _middle(pictures.half)
    for lag in _LAGS[2:]:
        before, after = _ends(pictures.half, lag)
        yield pictures.relative(_cells(_difference(middle, (before + after) / 2)), lag)
        nearer = np.minimum(_cells(_difference(middle, before)), _cells(_difference(middle, after)))
        yield pictures.relative(nearer, lag)
        # Motion can look like a blend, but it does not also thin out the texture.
        before, after = _ends(pictures.texture, lag)
        yield _middle(pictures.texture) - (before + after) / 2


def _flows(pictures: _Pictures) -> Iterator[np.ndarray]:
    """The share of a cell's change that a movement of about a pixel accounts for, by Lucas and Kanade's fit.

    It is high in slow motion, which whole shifts are too coarse to follow, and low in a dissolve.
    """
    for stack, lags in ((pictures.full, (2,)), (pictures.half, (2, 4))):
        middle = _middle(stack)
        across, down = np.zeros((2, *middle.shape), np.float32)
        np.subtract(middle[:, :, 2:], middle[:, :, :-2], out=across[:, :, 1:-1])
        np.subtract(middle[:, 2:], middle[:, :-2], out=down[:, 1:-1])
        xx, yy, xy = _cells(across * across), _cells(down * down), _cells(across * down)
        damping = _NOISE + _FAINT * (xx + yy)
        xx, yy = xx + damping, yy + damping
        for lag in lags:
            before, after = _ends(stack, lag)
            change = after - before
            xt, yt, tt = _cells(across * change), _cells(down * change), _cells(change * change)
            explained = (yy * xt * xt - 2 * xy * xt * yt + xx * yt * yt) / (xx * yy - xy * xy)
            yield explained / (tt + _NOISE / 2)


def _levels(pictures: _Pictures) -> Iterator[np.ndarray]:
    """Brightness, contrast and texture, and how fast they change."""
    colour = np.abs(pictures.u).mean(axis=(1, 2)) + np.abs(pictures.v).mean(axis=(1, 2))
    yield _log(_middle(colour) + _NOISE)
    for level in (np.log(pictures.brightness + _NOISE), np.log(pictures.contrast), pictures.texture.mean(axis=1)):
        yield _middle(level)
        for lag in (1, 4):
            before, after = _ends(level, lag)
            yield np.arcsinh((after - before) / 0.02)  # in proportion up to 2%, and a logarithm beyond


def _palettes(pictures: _Pictures) -> Iterator[np.ndarray]:
    """How far the distributions of brightness and colour move, which even violent motion leaves much as they were."""
    for plane in (pictures.quarter, pictures.u, pictures.v, _SPREAD * _halved(pictures.standard)):
        ordered = np.sort(plane.reshape(len(plane), -1), axis=1)
        for lag in _LAGS:
            yield _log(_difference(*_ends(ordered, lag)).mean(axis=1))


def _camera_moves(pictures: _Pictures) -> Iterator[np.ndarray]:
    """How well large shifts of the coarse picture explain a change, and how large the best shift is."""
    coarse = _as_bytes(_halved(pictures.standard))
    shifts = list(product(range(-2, 3), range(-4, 5)))
    sizes = np.hypot(*np.transpose(shifts))
    for errors in _shift_errors(coarse, (1, 3, 8), shifts, columns=4):
        rigid = errors.sum(axis=2, dtype=np.uint16) / errors.shape[2]
        yield _log(errors.min(axis=0).mean(axis=1) + _NOISE)
        yield _log(rigid.min(axis=0) + _NOISE)
        yield _log(rigid[sizes.argmin()] + _NOISE)
        yield sizes[(rigid + _TINY * sizes[:, None]).argmin(axis=0)]


def _seams(pictures: _Pictures) -> Iterator[np.ndarray]:
    """Whether a straight edge across the whole picture has just appeared somewhere, as in a wipe or a push."""
    for axis, edges in zip((2, 1), pictures.edges):
        lines = _line_means(np.minimum(edges, _STRONG_EDGE), axis)
        before, after = _ends(lines, 2)
        yield (_middle(lines) - np.maximum(before, after)).max(axis=1)
        yield _middle(lines.max(axis=1) - lines.mean(axis=1))
        # However busy the picture, the step across a seam is larger than the steps beside it, all along its length.
        step = _difference(np.roll(pictures.full, 1, axis), np.roll(pictures.full, -1, axis))
        beside = np.roll(edges, 1, axis) + np.roll(edges, -2, axis)
        sharpness = step / (step + beside + 2 * _NOISE)
        lines = _line_means(sharpness, axis)[:, 2:-2]
        before, after = _ends(lines, 4)
        yield _middle(lines.max(axis=1))
        yield (_middle(lines) - np.maximum(np.minimum(before, after), _middle(lines).mean(axis=1)[:, None])).max(axis=1)


def _unexplained(
    stack: np.ndarray, contrast: np.ndarray, lags: tuple[int, ...], reach: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each lag, the share of the detail that differs once each cell, or the whole, has found its best shift."""
    detail = stack - _blurred(stack)
    # Dividing by its strength nearby leaves detail the same in any light.
    detail /= _blurred(np.abs(detail)) + (_NOISE / 2 + _FAINT * contrast)[:, None, None]
    amount = _SPREAD * _cells(np.abs(detail)) + 2 * _NOISE
    shifts = list(product(range(-reach, reach + 1), range(-reach, reach + 1)))
    for lag, errors in zip(lags, _shift_errors(_as_bytes(detail), lags, shifts, _COLUMNS)):
        present = np.add(*_ends(amount, lag))
        rigid = errors.sum(axis=2, dtype=np.uint16).min(axis=0)
        yield np.sqrt(errors.min(axis=0) / present), np.sqrt(rigid / present.sum(axis=1))


def _shift_errors(stack: np.ndarray, lags: tuple[int, ...], shifts: list[tuple[int, int]], columns: int) -> np.ndarray:
    """`[lag, shift, sample, cell]` mean differences between pictures of bytes, of which the earlier is shifted."""
    count, height, width = stack.shape
    reach = int(np.max(shifts))
    padded = np.pad(stack, ((0, 0), (reach, reach), (reach, reach)), "edge")
    errors = np.empty((len(lags), len(shifts), count - 2 * _MARGIN, columns * columns * height // width), np.uint8)
    for shift, (down, across) in enumerate(shifts):
        shifted = np.ascontiguousarray(padded[:, reach + down :, reach + across :][:, :height, :width])
        for place, lag in enumerate(lags):
            errors[place, shift] = _cells(_difference(_ends(shifted, lag)[0], _ends(stack, lag)[1]), columns)
    return errors


def _largest_nearby(values: np.ndarray, span: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest of `[sample, cell]` values in the `span` samples before each, and in those after it."""
    padded = np.pad(values, ((span, span), (0, 0)))
    ahead = cv2.dilate(padded, np.ones((span, 1), np.uint8), anchor=(0, 0))
    return ahead[: len(values)], ahead[span + 1 :][: len(values)]


def _ends(values: np.ndarray, lag: int) -> tuple[np.ndarray, np.ndarray]:
    """For each sample, the values at the two ends of a stretch of `lag` samples around it."""
    count = len(values) - 2 * _MARGIN
    later = _MARGIN + lag // 2
    return values[later - lag :][:count], values[later:][:count]


def _middle(values: np.ndarray) -> np.ndarray:
    return values[_MARGIN:-_MARGIN]


def _difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return cv2.absdiff(first.reshape(len(first), -1), second.reshape(len(first), -1)).reshape(first.shape)


def _halved(stack: np.ndarray) -> np.ndarray:
    count, height, width = stack.shape
    return cv2.resize(stack.reshape(-1, width), (width // 2, count * height // 2)).reshape(count, -1, width // 2)


def _cells(stack: np.ndarray, columns: int = _COLUMNS) -> np.ndarray:
    """`[sample, cell]` means. Halving again and again is OpenCV's fastest way to them."""
    while stack.shape[2] > columns:
        stack = _halved(stack)
    return stack.reshape(len(stack), -1)


def _line_means(stack: np.ndarray, axis: int) -> np.ndarray:
    """Of each row for axis 1, and of each column for axis 2. A product is several times as fast as `mean`."""
    lines = stack if axis == 1 else stack.swapaxes(1, 2)
    return lines @ np.full(lines.shape[2], 1 / lines.shape[2], np.float32)


def _blurred(stack: np.ndarray) -> np.ndarray:
    # The extra rows keep each picture from bleeding into the next.
    padded = np.pad(stack, ((0, 0), (2, 2), (0, 0)), "edge")
    return cv2.blur(padded.reshape(-1, stack.shape[2]), (5, 5)).reshape(padded.shape)[:, 2:-2]


def _as_bytes(normalised: np.ndarray) -> np.ndarray:
    return (128 + _SPREAD * normalised).clip(0, 255).astype(np.uint8)


def _log(levels: np.ndarray) -> np.ndarray:
    return np.log(levels + _TINY)
