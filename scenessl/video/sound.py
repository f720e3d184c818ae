"""One sound track as blocks of samples, at the rate and in the layout that a listener asks for."""

from collections.abc import Callable
from contextlib import suppress

import av
import numpy as np

from scenessl.video.clock import SoundClock

Listener = Callable[[np.ndarray, float], None]
"""Given float32 `[channel, sample]`, and the time of the first sample."""

# Timestamps are rounded, and sound must not be chopped to follow them.
_JITTER_SECONDS = 0.03


class Hearing:
    """Sound is converted a second at a time, which costs far less than a packet at a time. Damage leaves a gap."""

    def __init__(self, track: av.AudioStream, listener: Listener, layout: str, rate: int) -> None:
        self._track, self._listener, self._layout, self._rate = track, listener, layout, rate
        self._run: _Run | None = None

    def take(self, packet: av.Packet, clock: SoundClock) -> None:
        try:
            frames = self._track.decode(packet)
        except av.FFmpegError:
            return
        for frame in frames:
            if not frame.sample_rate or not frame.samples:
                continue
            time = clock.advance(frame.time, frame.samples / frame.sample_rate)
            form = (frame.format.name, frame.layout.name, frame.sample_rate)
            if self._run is None or self._run.form != form or abs(time - self._run.end) > _JITTER_SECONDS:
                self.flush()
                self._run = _Run(form, time, av.AudioResampler("fltp", self._layout, self._rate))
            if self._run.add(frame):
                self._tell(self._run.convert(last=False))

    def flush(self) -> None:
        if self._run:
            self._tell(self._run.convert(last=True))
        self._run = None

    def _tell(self, blocks: list[tuple[np.ndarray, float]]) -> None:
        for samples, time in blocks:
            self._listener(samples, time)


class _Run:
    """Sound that goes on without a gap or a change of form."""

    def __init__(self, form: tuple[str, str, int], start: float, resampler: av.AudioResampler) -> None:
        self.form = form
        self.end = self._converted_end = start
        self._resampler = resampler
        self._waiting = av.AudioFifo()

    def add(self, frame: av.AudioFrame) -> bool:
        """Whether a second is now waiting."""
        frame.pts = None  # or the queue would insist on stamps that count from 0
        self._waiting.write(frame)
        self.end += frame.samples / frame.sample_rate
        return self._waiting.samples >= frame.sample_rate

    def convert(self, last: bool) -> list[tuple[np.ndarray, float]]:
        waiting, converted = self._waiting.read(), []
        with suppress(av.FFmpegError):  # a damaged header can claim a layout that cannot be mixed
            if waiting:
                converted += self._resampler.resample(waiting)
            if last:
                converted += self._resampler.resample(None)
        blocks = []
        for frame in converted:
            blocks.append((np.nan_to_num(frame.to_ndarray(), posinf=0, neginf=0), self._converted_end))
            self._converted_end += frame.samples / frame.sample_rate
        return blocks
