"""How the picture moves around each fixed window, which no single frame shows."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import cv2
import numpy as np

from scenessl.core.rows import MOTION
from scenessl.encoder.streams import Footage, register_stream

_SIZE = (96, 64)
_GRID = (3, 3)
_DIRECTIONS = 4
_UNIT_SECONDS = 0.25  # speeds are in pixels for this long, whatever the stride
_MEASURES = _DIRECTIONS * _GRID[0] * _GRID[1] + 2 * _DIRECTIONS


def _signed_parts(values: np.ndarray) -> np.ndarray:
    """The positive and the negative part of each number, so that opposite movements do not cancel in a mean."""
    return np.concatenate([values.clip(0), (-values).clip(0)], axis=-1)


def flow_measures(flow: np.ndarray) -> np.ndarray:
    """Of `[h, w, 2]` optical flow: how far the whole picture goes right, down, left and up; the same for what moves
    against it, in each cell of a grid; and how much things spread, turn clockwise, shrink and turn back."""
    camera = np.median(flow[::4, ::4], axis=(0, 1))
    against = flow - camera
    cells = cv2.resize(_signed_parts(against), _GRID, interpolation=cv2.INTER_AREA)
    # Spreading and turning are about the middle of what moves, wherever that is in the picture.
    places = np.dstack(np.meshgrid(*map(np.arange, _SIZE))).astype(np.float32)
    speeds = np.linalg.norm(against, axis=-1, keepdims=True) + 1e-6
    arms = (places - (places * speeds).sum(axis=(0, 1)) / speeds.sum()) / _SIZE[1]
    spreading = (arms * against).sum(axis=-1).mean()
    turning = (arms[..., 0] * against[..., 1] - arms[..., 1] * against[..., 0]).mean()
    return np.concatenate([_signed_parts(camera), cells.ravel(), _signed_parts(np.array([spreading, turning]))])


def _between(pictures: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The measures from each picture to the next."""
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    finder.setFinestScale(0)
    small = (cv2.resize(picture, _SIZE, interpolation=cv2.INTER_AREA) for picture in pictures)
    for before, after in pairwise(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in small):
        yield flow_measures(finder.calc(before, after, None))  # type: ignore[call-overload]


@register_stream(MOTION)
def motion(footage: Footage) -> np.ndarray | None:
    """From the window before to the window after. The root keeps a cut or a fast pan from drowning the rest."""
    if not footage.windowing:
        return None
    steps = list(_between(pictures[len(pictures) // 2] for pictures in footage.keyframes()))
    if not steps:
        return np.zeros((1, _MEASURES))
    arriving, leaving = np.array([steps[0], *steps]), np.array([*steps, steps[-1]])
    # Where the stride is shorter than a frame, each window is a frame.
    seconds_apart = max(footage.windowing.stride, np.diff(footage.shot_times()).mean())
    return np.sqrt((arriving + leaving) / 2 * (_UNIT_SECONDS / seconds_apart))
