"""From a file's timestamps to the times that a player shows, across missing stamps and resets of the clock."""

from scenessl.video.opening import OpenVideo

RESET_SECONDS = 10
"""A broadcast clock that jumps further than this has been reset. FFmpeg's own tools use the same figure."""
ROUNDING = 6e-4
"""Containers and people round times to a millisecond, which must not change the frame that a time means."""
_INSTANT = 1e-5
_GLITCH_FRAMES = 2.5
_LONGEST_BROADCAST_FRAME = 0.1
_SOUND_OVERLAP_SECONDS = 0.5


class PictureClock:
    """Told each frame's timestamp in order, it gives the frame's time. Times always rise."""

    def __init__(self, video: OpenVideo, shift: float | None = None) -> None:
        """A `shift` is that of a clock which has run up to the place where this one begins."""
        self.shift = -video.origin if shift is None else shift
        """The seconds to add to a timestamp."""
        self.time: float | None = None
        self.duration = 0.0
        """Of the latest frame, as `time` is."""
        self.by_decoding_time = video.kind == "avi"
        """AVI stores no presentation times, so with B-frames only the decoding times come out in order."""
        self._from_start = shift is None
        self._tick, self._period = video.tick, float(1 / video.rate)
        self._is_broadcast = video.is_broadcast

    def advance(self, stamp: int | None, ticks: int | None) -> float:
        """The time of the next frame, which claims to last `ticks`."""
        previous = self.time
        time = self._first_time(stamp) if previous is None else self._later_time(stamp, previous)
        duration = (ticks or 0) * self._tick
        # A broadcast stores no durations, so FFmpeg's are guesses.
        if self._is_broadcast and previous is not None and 2 * duration < time - previous < _LONGEST_BROADCAST_FRAME:
            duration = time - previous
        # Matroska rounds durations to milliseconds.
        if duration < _INSTANT or abs(duration - self._period) <= 1e-3:
            duration = self._period
        self.time, self.duration = time, duration
        return time

    def _first_time(self, stamp: int | None) -> float:
        if stamp is None:
            return 0.0
        time = stamp * self._tick + self.shift
        if self._from_start and (self.by_decoding_time or time < 0):
            self.shift -= time
            return 0.0
        return time

    def _later_time(self, stamp: int | None, previous: float) -> float:
        expected = previous + self.duration
        if stamp is None:
            return expected
        time = stamp * self._tick + self.shift
        went_back = time < previous + _INSTANT
        leapt = self._is_broadcast and time > expected + RESET_SECONDS
        if not went_back and not leapt:
            return time
        # One repeated stamp is a glitch, after which the old clock is still right.
        if abs(expected - time) > _GLITCH_FRAMES * self._period:
            self.shift += expected - time
        elif self.by_decoding_time:
            self.shift += max(expected - time - self._period, 0)
        return expected


class SoundClock:
    """Sound meets a reset of the clock before or after the pictures do, so each track keeps its own account."""

    def __init__(self, shift: float, is_broadcast: bool) -> None:
        self._shift, self._is_broadcast = shift, is_broadcast
        self.end: float | None = None
        """Of the sound so far."""

    def advance(self, stamped: float | None, duration: float) -> float:
        """The time of the next piece of sound, whose timestamp is given in seconds."""
        expected = self.end
        time = (expected or 0.0) if stamped is None else stamped + self._shift
        if self._is_broadcast and expected is not None:
            jump = time - expected
            if not -_SOUND_OVERLAP_SECONDS < jump < RESET_SECONDS:
                self._shift -= jump
                time = expected
        self.end = time + duration
        return time
