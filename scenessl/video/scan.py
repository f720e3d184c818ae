"""From a video file to its shots and keyframes, in one pass and in bounded memory."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from scenessl.core.errors import MismatchError, require
from scenessl.core.shots import OPEN_END, ShotList
from scenessl.core.timeline import Timeline, Transition
from scenessl.runtime.files import signature
from scenessl.runtime.progress import Report
from scenessl.video.decode import Decoder
from scenessl.video.keyframes import Keyframes, wanted_frames
from scenessl.video.pictures import THUMBNAIL
from scenessl.video.transitions import CONTEXT_SECONDS, find_transitions
from scenessl.video.viewing import Viewing

_STEP_SECONDS = 32


def scan(
    path: Path,
    given: ShotList | None = None,
    max_shot: float | None = None,
    keyframes: Keyframes | None = None,
    threads: int = 0,
    report: Report = lambda done: None,
    warn: Callable[[str], None] = lambda message: None,
) -> Timeline:
    with Decoder(path, threads) as decoder:
        return scan_shots(decoder, given=given, max_shot=max_shot, keyframes=keyframes, report=report, warn=warn)


def scan_shots(
    decoder: Decoder,
    *,
    given: ShotList | None = None,
    max_shot: float | None = None,
    sensitivity: float = 0.5,
    keyframes: Keyframes | None = None,
    report: Report = lambda done: None,
    warn: Callable[[str], None] = lambda message: None,
) -> Timeline:
    """Finds the shots, or times the `given` ones, and splits any that are longer than `max_shot` seconds.

    Frames are numbered from 0 as the decoder yields them. A higher `sensitivity`, from 0 to 1, finds more shots.
    """
    require(0 <= sensitivity <= 1, f"the sensitivity is from 0 to 1, not {sensitivity}")
    path = decoder.path
    viewing = Viewing(decoder, keyframes, report)
    with closing(viewing.frames()) as coming:
        shots = _Shots(decoder.times, max_shot, keyframes)
        finder = _Detected(shots, viewing.fps) if given is None else _Given(shots, given)
        if keyframes and given:
            keyframes.wanted = {frame for shot in given.frames.tolist() for frame in wanted_frames(*shot).tolist()}
        for index, frame in coming:
            may_open = isinstance(finder, _Detected) and finder.see(index, viewing.pictures.thumbnail(frame))
            if keyframes and (may_open or index % viewing.stride == 0 or index in keyframes.wanted):
                keyframes.offer(index, frame)
            finder.settle(index + 1)
        clock = decoder.clock
        count = len(clock) - 1
        # Tools disagree by a frame or two over a film's length.
        if given is not None and not decoder.partial:
            start, end = given.frames[-1].tolist()
            if start >= count or count + 2 < end < OPEN_END:
                reach = start if end == OPEN_END else end
                raise MismatchError(f"{path}: has {count} frames, but its shot list goes on to frame {reach}")
            if end < count - 2:
                if given.signature not in (None, signature(path)):
                    raise MismatchError(f"{path}: has {count} frames, but its shot list is of a video with {end}")
                warn(f"its shot list leaves out the last {count - end} frames")
        shots.times = clock.tolist()
        finder.finish(count)
        require(shots.frames, f"{path}: none of the listed shots lies in its readable part")
        source = viewing.source()
    frames = np.array(shots.frames)
    transitions = None
    if isinstance(finder, _Detected):
        transitions = [Transition() if start in finder.starts else None for start, _ in shots.frames]
    return viewing.in_whole_video(Timeline(len(frames), frames, clock[frames].round(6), source, transitions))


class _Shots:
    """Collects finished shots, splits long takes, and has the keyframes taken."""

    def __init__(self, times: Sequence[float], max_shot: float | None, keyframes: Keyframes | None) -> None:
        self.times = times
        self.frames: list[tuple[int, int]] = []
        self._max_shot = max_shot or math.inf
        self._keyframes = keyframes

    def _add(self, start: int, end: int) -> int:
        self.frames.append((start, end))
        if self._keyframes:
            self._keyframes.close(start, end)
        return end

    def _piece(self, start: int, end: int, seconds: float) -> int:
        """Adds the longest run from `start` that lasts no more than `seconds`."""
        later = np.asarray(self.times[start + 1 : end + 1]) - self.times[start]
        return self._add(start, start + max(int(np.searchsorted(later, seconds + 1e-6, "right")), 1))

    def grow(self, start: int, until: int) -> int:
        """Told that the shot from `start` lasts at least to `until`; returns the start of what is still open."""
        while start < until and self.times[until] - self.times[start] > 3 * self._max_shot:
            start = self._piece(start, until, self._max_shot)
        if self._keyframes:
            self._keyframes.thin(until)
        return start

    def close(self, start: int, end: int) -> None:
        while start < end:
            length = self.times[end] - self.times[start]
            pieces = math.ceil(length / self._max_shot - 1e-6)
            start = self._piece(start, end, length / pieces) if pieces > 1 else self._add(start, end)


class _Detected:
    """Runs the detector over overlapping stretches of thumbnails."""

    def __init__(self, shots: _Shots, fps: float) -> None:
        self._shots, self._fps = shots, fps
        self._context = round(CONTEXT_SECONDS * fps)
        self._buffer = np.empty((round(_STEP_SECONDS * fps) + 2 * self._context, 3, *THUMBNAIL[::-1]), np.uint8)
        self._base = self._decided = self._start = 0
        self._step = 0.0
        self.starts = {0}

    def see(self, index: int, thumbnail: np.ndarray) -> bool:
        """Whether the frame may open a shot, which must then have a candidate however short it is."""
        row = index - self._base
        self._buffer[row] = thumbnail
        usual, self._step = self._step, cv2.norm(self._buffer[row, 0], self._buffer[max(row - 1, 0), 0], cv2.NORM_L1)
        return self._step > 1.5 * usual and self._step > 2 * self._buffer[0, 0].size

    def _found(self, count: int) -> list[int]:
        found = find_transitions(self._buffer[: count - self._base], self._fps)
        return [self._base + frame for frame in found if self._base + frame >= max(self._decided, 1)]

    def _accept(self, starts: list[int]) -> None:
        for start in starts:
            self._shots.close(self._start, start)
            self._start = start
            self.starts.add(start)

    def settle(self, count: int) -> None:
        if count - self._base < len(self._buffer):
            return
        found = self._found(count)
        # The next stretch may place a dissolve a few frames away, so the seam keeps clear of every transition.
        seams = range(count - self._context, count - 2 * self._context, -1)
        until = next((seam for seam in seams if all(abs(seam - start) > self._fps / 2 for start in found)), seams[0])
        self._accept([start for start in found if start < until])
        self._start = self._shots.grow(self._start, until)
        kept = self._buffer[until - self._context - self._base :]
        self._buffer[: len(kept)] = kept
        self._base, self._decided = until - self._context, until

    def finish(self, count: int) -> None:
        self._accept([*self._found(count), count])


class _Given:
    """Follows a shot list."""

    def __init__(self, shots: _Shots, given: ShotList) -> None:
        self._shots = shots
        self._left = deque(given.frames.tolist())

    def settle(self, count: int) -> None:
        while self._left and self._left[0][1] < count:
            self._shots.close(*self._left.popleft())
        if count % 512 == 0:
            shot = self._left[0] if self._left else [OPEN_END]
            shot[0] = self._shots.grow(shot[0], count - 1)

    def finish(self, count: int) -> None:
        for start, end in self._left:
            self._shots.close(start, min(end, count))
