"""From a video to its shots and keyframes, in one pass and in bounded memory."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

import av
import numpy as np

from scenessl.core.errors import MismatchError, reading, require
from scenessl.core.shots import OPEN_END, ShotList
from scenessl.core.timeline import Timeline, Transition
from scenessl.runtime.files import signature
from scenessl.runtime.progress import Report
from scenessl.video.decode import Decoder
from scenessl.video.detector import DEFAULT_SENSITIVITY, Detector, Start
from scenessl.video.keyframes import Keyframes, wanted_frames
from scenessl.video.thumbnails import Thumbnails
from scenessl.video.viewing import Viewing

_CANDIDATE_SECONDS = 0.16  # from one candidate for a keyframe to the next
# A frame may open a shot if it changes by this many grey levels, and this many times as much as the one before.
_ABRUPT_LEVELS, _ABRUPT_RATIO = 2, 1.5
_LENGTH_SLACK = 2  # frames by which tools disagree over a film's length
_GROWING_FRAMES = 512  # how often a listed shot that is still running is split and has its candidates thinned
_PIECES_HELD_BACK = 3  # the end of a long take is split evenly over this many pieces
_ROUNDING = 1e-6


def scan_shots(
    decoder: Decoder,
    *,
    given: ShotList | None = None,
    max_shot: float | None = None,
    sensitivity: float = DEFAULT_SENSITIVITY,
    keyframes: Keyframes | None = None,
    report: Report = lambda done: None,
    warn: Callable[[str], None] = lambda message: None,
) -> Timeline:
    """Finds the shots, or times the `given` ones, and splits any that are longer than `max_shot` seconds.

    A higher `sensitivity`, from 0 to 1, finds more shots. The given list and the result count frames from the start of
    the whole video, even if the decoder yields only a stretch of it.
    """
    shots = _Shots(decoder.times, max_shot, keyframes)
    finder: _Detected | _GivenFrames | _GivenTimes
    if given is None:
        finder = _Detected(shots, decoder, sensitivity)
    elif given.seconds is None:
        finder = _GivenFrames(shots, decoder, given, warn)
    else:
        finder = _GivenTimes(shots, decoder, given.seconds)

    viewing = Viewing(decoder, keyframes, report)
    since_candidate = math.inf
    with closing(viewing.frames()) as numbered:
        for index, frame, seconds in _with_durations(numbered, decoder):
            is_needed = finder.see(index, frame, seconds)
            since_candidate += seconds
            if keyframes and (is_needed or since_candidate >= _CANDIDATE_SECONDS):
                keyframes.offer(index, frame)
                since_candidate = 0
    clock = decoder.clock
    shots.times = clock.tolist()
    finder.finish(len(clock) - 1)
    require(shots.frames, f"{decoder.path}: none of the listed shots lies in the part that was read")

    frames, source = np.array(shots.frames), viewing.source()
    transitions = (
        [finder.transitions.get(start) for start, _ in shots.frames] if isinstance(finder, _Detected) else None
    )
    with reading(decoder.path, "a video"):
        return viewing.in_whole_video(Timeline(len(frames), frames, clock[frames].round(6), source, transitions))


def _with_durations(
    numbered: Iterator[tuple[int, av.VideoFrame]], decoder: Decoder
) -> Iterator[tuple[int, av.VideoFrame, float]]:
    """Only the next frame shows how long one stays on screen."""
    index, shown = next(numbered)
    for following, frame in numbered:
        yield index, shown, decoder.times[following] - decoder.times[index]
        index, shown = following, frame
    yield index, shown, decoder.last_duration


class _Shots:
    """Collects finished shots, splits long takes, and has the keyframes taken."""

    def __init__(self, times: Sequence[float], max_shot: float | None, keyframes: Keyframes | None) -> None:
        self.times = times
        self.frames: list[tuple[int, int]] = []
        self.start = 0
        """The first frame of what is still open of the shot in progress."""
        self.keyframes = keyframes
        self._max_shot = max_shot or math.inf
        self._clear_from, self._clear_until = 0, OPEN_END

    def open(self, start: int, clear_from: int = 0) -> None:
        """Begins a shot, whose keyframes should not come before `clear_from`."""
        self.start, self._clear_from, self._clear_until = start, clear_from, OPEN_END

    def grow(self, until: int) -> None:
        """Told that the shot in progress lasts at least to `until`."""
        while self.start < until and self._seconds_to(until) > _PIECES_HELD_BACK * self._max_shot:
            self._add_piece(until, self._max_shot)
        if self.keyframes:
            self.keyframes.thin(until)

    def close(self, end: int, clear_until: int = OPEN_END) -> None:
        self._clear_until = clear_until
        while self.start < end:
            seconds = self._seconds_to(end)
            pieces = math.ceil(seconds / self._max_shot - _ROUNDING)
            if pieces > 1:
                self._add_piece(end, seconds / pieces)
            else:
                self._add(end)

    def _seconds_to(self, frame: int) -> float:
        return self.times[frame] - self.times[self.start]

    def _add_piece(self, end: int, seconds: float) -> None:
        """Adds the longest run of frames that lasts no more than `seconds`."""
        later = np.asarray(self.times[self.start + 1 : end + 1]) - self.times[self.start]
        count = int(np.searchsorted(later, seconds + _ROUNDING, "right"))
        self._add(self.start + max(count, 1))

    def _add(self, end: int) -> None:
        self.frames.append((self.start, end))
        if self.keyframes:
            clear = max(self.start, self._clear_from), min(end, self._clear_until)
            self.keyframes.close(*(clear if clear[0] < clear[1] else (self.start, end)))
        self.start = end


# Each of the three finders is shown every frame, and answers whether that frame must be a candidate for a keyframe.


class _Detected:
    """Follows the detector."""

    def __init__(self, shots: _Shots, decoder: Decoder, sensitivity: float) -> None:
        self._shots = shots
        self._thumbnails = Thumbnails(decoder.path)
        self._detector = Detector(sensitivity)
        self.transitions = {0: Transition("cut")}
        """By the frame at which the shot starts."""

    def see(self, index: int, frame: av.VideoFrame, seconds: float) -> bool:
        detector = self._detector
        settled, usual_step = detector.settled, detector.sampler.step
        self._accept(detector.add(self._thumbnails(frame), seconds))
        if detector.settled > settled:
            self._shots.grow(detector.settled)
        # A shot must have a candidate, however short it is.
        return detector.sampler.step > max(_ABRUPT_LEVELS, _ABRUPT_RATIO * usual_step)

    def finish(self, count: int) -> None:
        self._accept(self._detector.finish())
        self._shots.close(count)

    def _accept(self, starts: list[Start]) -> None:
        for frame, transition in starts:
            first, end = transition.frames or (frame, frame)
            self._shots.close(frame, clear_until=first)
            self._shots.open(frame, clear_from=end)
            self.transitions[frame] = transition


class _GivenFrames:
    """Follows a list of shots in frames."""

    def __init__(self, shots: _Shots, decoder: Decoder, given: ShotList, warn: Callable[[str], None]) -> None:
        self._shots, self._decoder, self._given, self._warn = shots, decoder, given, warn
        ranges = (given.frames - decoder.first_frame).clip(min=0).tolist()
        self._left = deque((start, end) for start, end in ranges if start < end)
        self._wanted = {frame for shot in self._left for frame in wanted_frames(*shot).tolist()}
        if shots.keyframes:
            shots.keyframes.wanted = self._wanted
        self._open_next()

    def see(self, index: int, frame: av.VideoFrame, seconds: float) -> bool:
        while self._left and self._left[0][1] <= index:
            self._close_next(index)
        if index % _GROWING_FRAMES == 0:
            self._shots.grow(index)
        return index in self._wanted or index == self._shots.start

    def finish(self, count: int) -> None:
        if not (self._decoder.partial or self._decoder.is_stretch):
            self._check_length(count)
        while self._left:
            self._close_next(count)

    def _open_next(self) -> None:
        self._shots.open(self._left[0][0] if self._left else OPEN_END)

    def _close_next(self, count: int) -> None:
        _, end = self._left.popleft()
        self._shots.close(min(end, count))
        self._open_next()

    def _check_length(self, count: int) -> None:
        path = self._decoder.path
        start, end = self._given.frames[-1].tolist()
        if start >= count or count + _LENGTH_SLACK < end < OPEN_END:
            reach = start if end == OPEN_END else end
            raise MismatchError(f"{path}: has {count} frames, but its shot list goes on to frame {reach}")
        if end < count - _LENGTH_SLACK:
            if self._given.signature not in (None, signature(path)):
                raise MismatchError(f"{path}: has {count} frames, but its shot list is of a video with {end}")
            self._warn(f"its shot list leaves out the last {count - end} frames")


class _GivenTimes:
    """Follows a list of cuts in seconds. Each goes to the frame that starts nearest to it."""

    def __init__(self, shots: _Shots, decoder: Decoder, cuts: np.ndarray) -> None:
        self._shots, self._decoder = shots, decoder
        self._left = deque(cuts.tolist())

    def see(self, index: int, frame: av.VideoFrame, seconds: float) -> bool:
        while self._left and self._left[0] < self._decoder.times[index] + seconds / 2:
            self._left.popleft()
            self._shots.close(index)
        if index % _GROWING_FRAMES == 0:
            self._shots.grow(index)
        return index == self._shots.start

    def finish(self, count: int) -> None:
        decoder, end = self._decoder, self._shots.times[count]
        overruns = self._left and self._left[-1] > end + _LENGTH_SLACK / decoder.rate
        if overruns and not (decoder.partial or decoder.is_stretch):
            raise MismatchError(f"{decoder.path}: lasts {end:g} s, but its shot list goes on to {self._left[-1]:g} s")
        self._shots.close(count)
