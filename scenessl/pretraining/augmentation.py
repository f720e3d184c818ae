"""SCRL's augmentations in uint8, with the distributions of their torchvision originals.

A shot's keyframes get one draw between them, so that stacked as channels they still line up.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np
import torch

from scenessl.pretraining.config import AugmentationConfig
from scenessl.runtime.images import resize

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_JITTER = {"brightness": (0.6, 1.4), "contrast": (0.6, 1.4), "saturation": (0.6, 1.4), "hue": (-0.1, 0.1)}
_MOST_ASPECT = 4 / 3
_CROP_TRIES = 10
_BLUR_RADII = (0.1, 2.0)
_PUBLISHED_SIZE = 224
"""The picture size that the blur's radii are for."""
_LEAST_BLUR = 0.25
"""Below this radius a blur moves no value by a whole level."""
_BLUR_REACH = 2.5
"""How many radii a blur's kernel spans each way."""


@dataclass
class TwoViews(AugmentationConfig):
    """From a shot's uint8 keyframes to its query and key views, as uint8 `[2, frame, size, size, 3]`."""

    size: int = 224

    def __call__(self, keyframes: Sequence[np.ndarray]) -> torch.Tensor:
        """Draws on torch's generator, which a `DataLoader` seeds in each of its workers."""
        views = np.empty((2, len(keyframes), self.size, self.size, 3), np.uint8)
        seed = int(torch.randint(2**62, ()))
        self.fill(views, [np.asarray(frame) for frame in keyframes], Random(seed))
        return torch.from_numpy(views)

    def fill(self, views: np.ndarray, keyframes: Sequence[np.ndarray], random: Random) -> None:
        height, width, _ = keyframes[0].shape
        query, key = views
        apply(keyframes, draw(random, height, width, self, colour=not self.asymmetric), query)
        apply(keyframes, draw(random, height, width, self, colour=True), key)


@dataclass(frozen=True)
class Draw:
    box: tuple[int, int, int, int]
    """Top, left, height and width."""
    jitter: Sequence[tuple[str, float]] = ()
    """Colour changes and their amounts, in the order applied."""
    grey: bool = False
    blur: float = 0.0
    flip: bool = False


def draw(random: Random, height: int, width: int, config: AugmentationConfig, colour: bool) -> Draw:
    jitter = []
    if colour and random.random() < config.jitter:
        jitter = [(name, random.uniform(*limits)) for name, limits in _JITTER.items()]
        random.shuffle(jitter)
    return Draw(
        _box(random, height, width, config.min_area),
        jitter,
        grey=colour and random.random() < config.grey,
        blur=random.uniform(*_BLUR_RADII) if random.random() < config.blur else 0.0,
        flip=random.random() < 0.5,
    )


def _box(random: Random, height: int, width: int, min_area: float) -> tuple[int, int, int, int]:
    for _ in range(_CROP_TRIES):
        area = height * width * random.uniform(min_area, 1)
        ratio = _MOST_ASPECT ** random.uniform(-1, 1)
        down, across = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
        if 0 < down <= height and 0 < across <= width:
            return random.randint(0, height - down), random.randint(0, width - across), down, across
    down, across = min(height, round(width * _MOST_ASPECT)), min(width, round(height * _MOST_ASPECT))
    return (height - down) // 2, (width - across) // 2, down, across


def apply(frames: Sequence[np.ndarray], drawn: Draw, view: np.ndarray) -> None:
    """Fills `view`, which is `[frame, size, size, 3]`."""
    top, left, height, width = drawn.box
    size = view.shape[1]
    for frame, out in zip(frames, view):
        resize(frame[top : top + height, left : left + width], size, size, out)
    tall = view.reshape(-1, size, 3)  # the frames one above another, so that each change is one call
    for name, amount in drawn.jitter:
        _change_colour(tall, name, amount)
    if drawn.grey:
        cv2.cvtColor(cv2.cvtColor(tall, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB, tall)
    sigma = drawn.blur * size / _PUBLISHED_SIZE
    if sigma > _LEAST_BLUR:
        kernel = cv2.getGaussianKernel(2 * math.ceil(_BLUR_REACH * sigma) + 1, sigma, cv2.CV_32F)
        for out in view:
            cv2.sepFilter2D(out, -1, kernel, kernel, out, borderType=cv2.BORDER_REPLICATE)  # twice GaussianBlur's speed
    if drawn.flip:
        cv2.flip(tall, 1, tall)


def _change_colour(image: np.ndarray, name: str, amount: float) -> None:
    if name == "hue":
        hsv = cv2.cvtColor(image, cv2.COLOR_RGB2HSV_FULL)
        hsv[..., 0] += np.uint8(round(amount * 256) % 256)
        cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL, image)
    elif name == "saturation":
        grey = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        cv2.addWeighted(image, amount, grey, 1 - amount, 0, image)
    else:
        pivot = float(_LUMA @ cv2.mean(image)[:3]) if name == "contrast" else 0.0
        cv2.addWeighted(image, amount, image, 0, (1 - amount) * pivot, image)
