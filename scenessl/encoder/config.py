from dataclasses import dataclass
from typing import Literal

from scenessl.core.errors import within

DEFAULT_ENCODER = "vit_small_patch14_dinov2.lvd142m"
QUICK_ENCODER = f"{DEFAULT_ENCODER}@140x84x1"
"""For finding scenes: one small keyframe a shot, which is a thirteenth of the work."""
DEFAULT_TEXT_ENCODER = "google/siglip-base-patch16-224"
SMALLEST_SIDE, LARGEST_SIDE = 16, 1024
QUIETEST_BAND = -80.0
"""In decibels. What lies below this in a band of the sound is a codec's noise."""


@dataclass
class EncoderConfig:
    """The shot encoder.

    Args:
        backbone: A timm name, `local-dir:FOLDER` for a downloaded timm model, or a RUN folder to go on from.
        pretrained: Start from the backbone's published weights, which are downloaded once.
        fusion: `stack` feeds a shot's three keyframes as nine channels; `pool` encodes them apart and averages.
        size: The side of the square input, in pixels.
        framing: What is embedded: the `whole` frame squeezed to a square, or its `centre` square.
        frozen: How many of the backbone's first layers (stem, then blocks) are not trained. -N trains only the last N.
    """

    backbone: str = "resnet50.a1_in1k"
    pretrained: bool = True
    fusion: Literal["stack", "pool"] = "stack"
    size: int = 224
    framing: Literal["whole", "centre"] = "whole"
    frozen: int = 0

    def __post_init__(self) -> None:
        within(self, "encoder.", SMALLEST_SIDE, LARGEST_SIDE, "size")
        within(self, "encoder.", -1000, 1000, "frozen")
