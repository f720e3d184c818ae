"""Finds where shots start in a stream of thumbnails, in bounded memory.

Frames become samples at one rate (sampling.py), samples are measured (measures.py), a small network turns the
measures into probabilities (network.py), and those are read as transitions (transitions.py).
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from scenessl.core.errors import require
from scenessl.core.timeline import Transition
from scenessl.video import measures, network
from scenessl.video.sampling import Sampler
from scenessl.video.transitions import Found, find_transitions, last_calm

DEFAULT_SENSITIVITY = 0.5

_BATCH = 512  # samples that are measured at once
_MOST_WAITING = 1024  # samples that may wait for a calm moment before they are decided anyway
_WIDEST_LOG_ODDS = 4  # from the threshold at the default sensitivity to that at 0 or 1


class Start(NamedTuple):
    frame: int
    transition: Transition


class Detector:
    def __init__(self, sensitivity: float = DEFAULT_SENSITIVITY) -> None:
        """A higher `sensitivity`, from 0 to 1, finds more shots."""
        require(0 <= sensitivity <= 1, f"the sensitivity is from 0 to 1, not {sensitivity}")
        self._threshold = 1 / (1 + np.exp(_WIDEST_LOG_ODDS * (sensitivity / DEFAULT_SENSITIVITY - 1)))
        self.sampler = Sampler()
        self._samples: list[np.ndarray] = []
        self._measuring = _Overlapping(measures.measure, measures.REACH)
        self._predicting = _Overlapping(lambda *measured: [network.predict(*measured)], network.REACH)
        # A batch is judged while the next is decoded, or the decoder would stand idle until it was done.
        self._thread = ThreadPoolExecutor(1)
        self._judging: Future[np.ndarray] | None = None
        self._waiting = np.zeros((0, network.KINDS.stop), np.float32)
        self._decided = 0
        self._last_start = 0

    @property
    def settled(self) -> int:
        """No more shots will be found to start before this frame."""
        return self.sampler.frames[self._decided - 1] if self._decided else 0

    def add(self, thumbnail: np.ndarray, seconds: float) -> list[Start]:
        """Takes the next frame and how long it stays on screen. What it returns lies some way back."""
        self._samples += self.sampler.add(thumbnail, seconds)
        # One is kept back, so that the last batch is never empty.
        if len(self._samples) <= _BATCH:
            return []
        self._collect()
        self._judging = self._thread.submit(self._predict, self._samples[:-1], is_last=False)
        del self._samples[:-1]
        calm = last_calm(self._waiting, self._threshold)
        if len(self._waiting) - calm > _MOST_WAITING:
            calm = len(self._waiting)
        return self._decide(calm, is_last=False)

    def finish(self) -> list[Start]:
        self._collect()
        self._waiting = np.concatenate([self._waiting, self._predict(self._samples, is_last=True)])
        return self._decide(len(self._waiting), is_last=True)

    def _predict(self, samples: list[np.ndarray], is_last: bool) -> np.ndarray:
        measured = self._measuring.add([np.array(samples)], is_last)
        (probabilities,) = self._predicting.add(measured, is_last)
        return probabilities

    def _collect(self) -> None:
        """Waits for the probabilities of the batch before."""
        if self._judging:
            self._waiting = np.concatenate([self._waiting, self._judging.result()])

    def _decide(self, count: int, is_last: bool) -> list[Start]:
        starts = []
        for found in find_transitions(self._waiting[:count], self._threshold, self._decided == 0, is_last):
            start = self._in_frames(found)
            if start.frame > self._last_start:
                starts.append(start)
                self._last_start = start.frame
        self._waiting = self._waiting[count:]
        self._decided += count
        return starts

    def _in_frames(self, found: Found) -> Start:
        def frame(sample: int) -> int:
            frames, place = self.sampler.frames, self._decided + sample
            return frames[place] if place < len(frames) else frames[-1] + 1

        start = frame(found.start)
        span = None if found.kind == "cut" else (frame(found.first), max(frame(found.end), start + 1))
        return Start(start, Transition(found.kind, span, found.blank))


class _Overlapping:
    """Applies a function to a stream of rows a batch at a time, with the result that it would give for all at once.

    No row of its result may depend on rows more than `reach` away, and a first batch that is not also the last must
    have twice as many.
    """

    def __init__(self, function: Callable[..., Sequence[np.ndarray]], reach: int) -> None:
        self._function, self._reach = function, reach
        self._kept: Sequence[np.ndarray] = []

    def add(self, arrays: Sequence[np.ndarray], is_last: bool) -> list[np.ndarray]:
        first = 0
        if self._kept:
            arrays = [np.concatenate(pair) for pair in zip(self._kept, arrays)]
            first = self._reach
        self._kept = [array[-2 * self._reach :] for array in arrays]
        end = None if is_last else -self._reach
        return [result[first:end] for result in self._function(*arrays)]
