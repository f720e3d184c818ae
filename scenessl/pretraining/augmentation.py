"""SCRL's augmentations in uint8, with the distributions of their torchvision originals.

A shot's keyframes get one draw between them, so that stacked as channels they still line up.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from scenessl.pretraining.config import AugmentationConfig
from scenessl.runtime.images import resize

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_JITTER = {"brightness": (0.6, 1.4), "contrast": (0.6, 1.4), "saturation": (0.6, 1.4), "hue": (-0.1, 0.1)}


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
        blur=random.uniform(0.1, 2.0) if random.random() < config.blur else 0.0,
        flip=random.random() < 0.5,
    )


def _box(random: Random, height: int, width: int, min_area: float) -> tuple[int, int, int, int]:
    for _ in range(10):
        area = height * width * random.uniform(min_area, 1)
        ratio = (4 / 3) ** random.uniform(-1, 1)
        down, across = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
        if 0 < down <= height and 0 < across <= width:
            return random.randint(0, height - down), random.randint(0, width - across), down, across
    down, across = min(height, round(width * 4 / 3)), min(width, round(height * 4 / 3))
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
    # The published radii are for 224 pixels. Below 0.25 a blur moves no value by a whole level.
    if (sigma := drawn.blur * size / 224) > 0.25:
        kernel = cv2.getGaussianKernel(2 * math.ceil(2.5 * sigma) + 1, sigma, cv2.CV_32F)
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
