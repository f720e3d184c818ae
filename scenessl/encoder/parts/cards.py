"""Shots that show no place: black, and lettering or a logo on a plain ground."""

import numpy as np

from scenessl.encoder.streams import Footage

_PIXEL_STEP = 8
_TOLERANCE = 10
"""How far, of 255, a pixel's channels may lie from the ground's."""
_PLAIN_SHARE = 0.8


def _plain_share(picture: np.ndarray) -> float:
    pixels = picture[::_PIXEL_STEP, ::_PIXEL_STEP].reshape(-1, 3)
    distances = np.abs(pixels - np.median(pixels, axis=0)).max(axis=1)
    return float((distances <= _TOLERANCE).mean())


def find_cards(footage: Footage) -> np.ndarray:
    """`[unit]`: whether most of a shot's keyframes are nearly all of one colour."""
    shares = [[_plain_share(picture) for picture in keyframes] for keyframes in footage.keyframes()]
    return np.median(shares, axis=1) >= _PLAIN_SHARE
