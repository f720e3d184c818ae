"""From frames at any rate, even or not, to samples at about one rate, so that the detector works in time."""

import cv2
import numpy as np

from scenessl.video.thumbnails import HEIGHT, WIDTH

SAMPLE_RATE = 25
"""Samples a second, roughly: from 17 to 32 frames a second, every frame is one sample."""

_SHORTEST_SECONDS = 1 / 32
_MOST_REPEATS = 2 * SAMPLE_RATE  # a picture that stays longer tells the detector nothing more


class Sampler:
    """Skips frames that come too fast, and repeats those that stay long."""

    def __init__(self) -> None:
        self.frames: list[int] = []
        """For each sample, the frame at which a shot would start if it started with that sample."""
        self.step = 0.0
        """By how many grey levels the latest frame differs from the one before."""
        self._count = 0
        self._previous: np.ndarray | None = None
        self._unsampled_seconds = 0.0
        self._largest_step, self._largest_at = -1.0, 0

    def add(self, thumbnail: np.ndarray, seconds: float) -> list[np.ndarray]:
        """The samples, if any, that the next frame gives by staying on screen for `seconds`."""
        frame, luma = self._count, thumbnail[:HEIGHT]
        if self._previous is not None:
            self.step = cv2.norm(luma, self._previous, cv2.NORM_L1) / (HEIGHT * WIDTH)
        self._count, self._previous = frame + 1, luma
        # Among skipped frames, a cut is at the one that changed most.
        if self.step > self._largest_step:
            self._largest_step, self._largest_at = self.step, frame
        self._unsampled_seconds += seconds
        if frame > 0 and self._unsampled_seconds < _SHORTEST_SECONDS:
            return []
        count = min(max(round(self._unsampled_seconds * SAMPLE_RATE), 1), _MOST_REPEATS)
        self.frames += [self._largest_at] + [frame] * (count - 1)
        self._unsampled_seconds, self._largest_step = 0.0, -1.0
        return [thumbnail] * count
