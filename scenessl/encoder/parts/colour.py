"""The colours of a shot: a place keeps its light and palette from every angle."""

import cv2
import numpy as np

from scenessl.encoder.streams import Footage, register_stream

_BINS = [16, 4, 4]  # of hue, saturation and value
_RANGES = [0, 180, 0, 256, 0, 256]


@register_stream("colour")
def colour(footage: Footage) -> np.ndarray | None:
    """The root of each shot's HSV histogram, so that a cosine is the overlap of two palettes."""
    if footage.windowing:
        return None
    histograms = []
    for thumbnails in footage.thumbnails:
        pixels = np.vstack(thumbnails)
        counts = cv2.calcHist([cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV)], [0, 1, 2], None, _BINS, _RANGES).ravel()
        histograms.append(np.sqrt(counts / counts.sum()))
    return np.array(histograms)
