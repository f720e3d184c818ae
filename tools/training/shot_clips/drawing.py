"""Chance, and the few ways of drawing that everything else is made from.

A clip is float32 RGB `[frame, 3, h, w]` from 0 to 255, at the size of a thumbnail. `moments` are the seconds into a
scene that its frames show. A scene is a function of them, so jump cuts, held pictures and time lapse are all just
uneven moments.
"""

import string
from typing import Any, NamedTuple

import cv2
import numpy as np

from scenessl.video.thumbnails import HEIGHT, WIDTH

CANVAS = (3 * WIDTH, 3 * HEIGHT)
"""The width and height of the uint8 `[h, w, 3]` pictures that a camera films."""
X, Y = np.meshgrid(np.linspace(-1, 1, WIDTH, dtype=np.float32), np.linspace(-1, 1, HEIGHT, dtype=np.float32))
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


class Dice(np.random.Generator):
    def __init__(self, *seed: int) -> None:
        super().__init__(np.random.PCG64(seed))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def scale(self, low: float, high: float) -> float:
        """Evenly spread in its logarithm."""
        return float(low * (high / low) ** self.random())

    def whole(self, low: int, high: int) -> int:
        return int(self.integers(low, max(low, high) + 1))

    def sign(self) -> int:
        return 1 if self.chance(0.5) else -1

    def pick(self, weights: dict[Any, float]) -> Any:
        shares = np.array(list(weights.values()), float)
        return list(weights)[self.choice(len(shares), p=shares / shares.sum())]

    def colour(self) -> np.ndarray:
        grey, vividness = self.uniform(0, 255), self.uniform(0, 1)
        return (grey + vividness * (self.uniform(0, 255, 3) - grey)).astype(np.float32)

    def wander(self, moments: np.ndarray, hertz: float) -> np.ndarray:
        """A smooth random curve, mostly between -1 and 1."""
        rates, phases = hertz * self.uniform(0.3, 1.7, (4, 1)), self.random((4, 1))
        return (np.sin(2 * np.pi * (rates * moments + phases)).sum(axis=0) / 2.5).astype(np.float32)

    def clouds(self, columns: int, size: tuple[int, int] = (WIDTH, HEIGHT)) -> np.ndarray:
        """Smooth `[h, w]` noise with about `columns` lumps across."""
        lumps = self.standard_normal((columns // 2 + 1, columns), np.float32)
        return cv2.resize(lumps, size, interpolation=cv2.INTER_CUBIC)

    def words(self, most: int) -> str:
        letters = list(string.ascii_lowercase)
        return " ".join("".join(self.choice(letters, self.whole(2, 8))) for _ in range(self.whole(most // 2 + 1, most)))


class Pose(NamedTuple):
    """Where a layer is in each frame. Each part is a number or an array; a shift of 1 is half the picture."""

    x: Any = 0
    y: Any = 0
    zoom: Any = 1
    angle: Any = 0
    opacity: Any = 1


def per_frame(values: np.ndarray) -> np.ndarray:
    """One number or one colour a frame, shaped to multiply a clip."""
    return np.atleast_2d(np.asarray(values, np.float32).T).T[:, :, None, None]


def eased(progress: np.ndarray) -> np.ndarray:
    progress = progress.clip(0, 1)
    return progress * progress * (3 - 2 * progress)


def flat(colour: np.ndarray | float, count: int) -> np.ndarray:
    return np.zeros((count, 3, HEIGHT, WIDTH), np.float32) + per_frame(np.atleast_2d(colour))


def as_clip(pictures: list[np.ndarray]) -> np.ndarray:
    return np.ascontiguousarray(np.transpose(pictures, (0, 3, 1, 2))).astype(np.float32)


def shrunk(picture: np.ndarray) -> np.ndarray:
    """As thumbnails are made, and so with their aliasing."""
    return cv2.resize(cv2.resize(picture, (2 * WIDTH, 2 * HEIGHT)), (WIDTH, HEIGHT))


def resized(clip: np.ndarray, width: int, height: int) -> np.ndarray:
    method = cv2.INTER_AREA if width < clip.shape[3] else cv2.INTER_LINEAR
    planes = [cv2.resize(plane, (width, height), interpolation=method) for plane in clip.reshape(-1, *clip.shape[2:])]
    return np.reshape(planes, (len(clip), 3, height, width))


def blurred(clip: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """By a number of pixels that differs from frame to frame."""
    result = clip.copy()
    for frame in np.flatnonzero(np.maximum(across, down) > 0.3):
        sigmas = max(float(across[frame]), 0.1), max(float(down[frame]), 0.1)
        for channel in range(3):
            result[frame, channel] = cv2.GaussianBlur(clip[frame, channel], (0, 0), sigmas[0], sigmaY=sigmas[1])
    return result


def views(pose: Pose, count: int, source: tuple[int, int], target: tuple[int, int]) -> np.ndarray:
    """`[frame, 2, 3]` maps from the pixels of a target to those of a source that is posed in it."""
    x, y, zoom, angle = (np.broadcast_to(part, count) for part in pose[:4])
    step = source[0] / target[0] / zoom
    cos, sin = step * np.cos(angle), step * np.sin(angle)
    across, down = (1 + x) * target[0] / 2 - 0.5, (1 + y) * target[1] / 2 - 0.5
    left = (source[0] - 1) / 2 - cos * across - sin * down
    top = (source[1] - 1) / 2 + sin * across - cos * down
    return np.stack([cos, sin, left, -sin, cos, top], axis=1).reshape(count, 2, 3)


def warped(picture: np.ndarray, view: np.ndarray, size: tuple[int, int], border: int) -> np.ndarray:
    return cv2.warpAffine(picture, view, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=border)


def overlay(clip: np.ndarray, layer: np.ndarray, pose: Pose) -> None:
    """Draws a uint8 `[h, w, 4]` layer, whose colours are already multiplied by its alpha, over a clip."""
    layer = cv2.resize(layer, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    opacity = np.broadcast_to(pose.opacity, len(clip))
    shown = np.flatnonzero(opacity > 0)
    if not len(shown):
        return
    span = slice(shown[0], shown[-1] + 1)
    placings = views(pose, len(clip), (WIDTH, HEIGHT), (WIDTH, HEIGHT))[span]
    if (placings == placings[0]).all():
        placings = placings[:1]
    drawn = as_clip([warped(layer, view, (WIDTH, HEIGHT), cv2.BORDER_CONSTANT) for view in placings])
    drawn = drawn * per_frame(opacity[span])
    clip[span] *= 1 - drawn[:, 3:] / 255
    clip[span] += drawn[:, :3]


def empty_layer() -> np.ndarray:
    return np.zeros((CANVAS[1], CANVAS[0], 4), np.uint8)


def write(picture: np.ndarray, text: str, x: float, y: float, height: float, colour: np.ndarray, bold: int = 1) -> None:
    """Places and sizes are shares of the picture."""
    lines, columns = picture.shape[:2]
    origin, size = (round(x * columns), round(y * lines)), height * lines / 28
    cv2.putText(picture, text, origin, cv2.FONT_HERSHEY_SIMPLEX, size, [*map(float, colour), 255], bold, cv2.LINE_AA)


def box(picture: np.ndarray, left: float, top: float, right: float, bottom: float, colour: np.ndarray) -> None:
    lines, columns = picture.shape[:2]
    corners = (round(left * columns), round(top * lines)), (round(right * columns), round(bottom * lines))
    cv2.rectangle(picture, *corners, [*map(float, colour), 255], -1)


def scatter_shapes(dice: Dice, picture: np.ndarray, count: int, spread: float, size: float) -> None:
    """Flat ovals and polygons around the centre, as in a cartoon."""
    lines, columns = picture.shape[:2]
    outlined = dice.chance(0.5)
    palette = [dice.colour() for _ in range(dice.whole(2, 8))]
    for number in range(count):
        centre = (0.5 + dice.uniform(-spread, spread, 2)) * (columns, lines)
        radii = lines * size * dice.uniform(0.3, 1, 2) / (1 + 0.2 * number) ** 0.7
        angles = np.linspace(0, 2 * np.pi, dice.pick({3: 1, 4: 3, 5: 1, 20: 4}), endpoint=False) + dice.uniform(0, 6)
        corners = [(centre + radii * np.column_stack([np.cos(angles), np.sin(angles)])).astype(np.int32)]
        cv2.fillPoly(picture, corners, [*map(float, palette[number % len(palette)]), 255])
        if outlined:
            cv2.polylines(picture, corners, True, (20, 20, 20, 255))
