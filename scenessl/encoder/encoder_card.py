"""How an encoder is built, and how pictures are prepared for it."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from scenessl.runtime.images import resize
from scenessl.store.frames import KEYFRAMES


@dataclass(frozen=True)
class EncoderCard:
    """With the weights, all that it takes to rebuild an encoder: `timm.create_model(backbone, **arguments)`."""

    backbone: str
    arguments: dict[str, Any]
    fusion: str
    size: int
    """The width of the input."""
    framing: str
    mean: list[float]
    std: list[float]
    height: int | None = None
    """Of the input, where it is not square."""
    keyframes: int | None = None
    """How many of a shot's frames a pooling encoder reads, where that is not all of them."""

    def to_json(self) -> dict[str, Any]:
        """Leaves out what is not set, which keeps the fingerprints that release 0.2.0 gave."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    @property
    def shape(self) -> tuple[int, int]:
        return self.height or self.size, self.size

    def chosen_frames(self, count: int) -> list[int]:
        """Which of a shot's `count` frames are read: the middle one of each of some equal parts."""
        parts = KEYFRAMES if self.fusion == "stack" else min(self.keyframes or count, count)
        return [(2 * part + 1) * count // (2 * parts) for part in range(parts)]

    def fitted(self, image: np.ndarray) -> np.ndarray:
        """An `[h, w, 3]` image as the encoder's input."""
        if self.framing == "centre":
            side = min(image.shape[:2])
            top, left = (image.shape[0] - side) // 2, (image.shape[1] - side) // 2
            image = image[top : top + side, left : left + side]
        height, width = self.shape
        return resize(image, width, height)
