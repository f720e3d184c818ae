"""One pass over a video, or a stretch of it: its frames in order, and the time at which a player shows each."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import av
import numpy as np

from scenessl.core.errors import InputError, require
from scenessl.runtime.hardware import requested_threads
from scenessl.video import seeking
from scenessl.video.clock import ROUNDING, PictureClock, SoundClock
from scenessl.video.colours import assume_colours
from scenessl.video.damage import Damage
from scenessl.video.opening import open_video
from scenessl.video.sound import Hearing, Listener
from scenessl.video.subtitle_tracks import PictureTrack, TextTrack

LAG_SECONDS = 10
"""How far behind its pictures a file may store their sound."""
# A stretch is read from this much earlier, since sound may be stored early and a subtitle may already be showing.
_SOUND_LEAD_SECONDS, _SUBTITLE_LEAD_SECONDS = 1, 10
_SMALL_FRAME_PIXELS = 300_000
# Only a damaged header claims pixels that are wider, or taller, than this.
_WIDEST_PIXEL = 16


class _Shown(NamedTuple):
    frame: av.VideoFrame
    start: float
    end: float


class Decoder:
    """Yields a video's frames once. `clock` and `partial` are complete when the frames have run out."""

    def __init__(
        self,
        path: Path,
        threads: int = 0,
        exact: bool = False,
        frame_rate: float | Fraction | None = None,
        start: float | None = None,
        end: float | None = None,
    ) -> None:
        """Opens a video file or a folder of numbered frames.

        Args:
            threads: 0 takes as many as the user asked for, or else one for each core.
            exact: Without it, frames that no other frame depends on are not deblocked, which keyframes never show.
            frame_rate: Of a folder of numbered frames. A file has its own.
            start: Begins with the frame that is on screen at these seconds.
            end: Stops before the first frame that starts at or after these seconds.
        """
        self.path = path
        self._start, self._end = start or 0.0, math.inf if end is None else end
        require(0 <= self._start < self._end, f"{path}: a stretch cannot run from {self._start:g} s to {self._end:g} s")
        self.is_stretch = self._start > 0 or self._end < math.inf
        self.video = open_video(path, frame_rate)
        self.rate = self.video.rate
        aspect = self.video.stream.sample_aspect_ratio or 1
        self.pixel_aspect = Fraction(aspect.numerator, aspect.denominator)
        if not 1 / _WIDEST_PIXEL <= self.pixel_aspect <= _WIDEST_PIXEL:
            self.pixel_aspect = Fraction(1)
        context = self.video.stream.codec_context
        self.pixels = context.width * context.height
        context.thread_type = "AUTO"
        threads = threads or requested_threads() or 0
        # With small frames the analysis is as much work as the decoding, and needs a core of its own.
        context.thread_count = threads - 1 if threads > 1 and self.pixels < _SMALL_FRAME_PIXELS else threads
        context.options |= {"skip_loop_filter": "default" if exact else "noref"}

        self.sound_tracks: list[av.AudioStream] = self.video.tracks("audio")
        """With the default first."""
        self.watchers: list[Callable[[float, av.VideoFrame], None]] = []
        """Each is given every frame's time and the frame, on the thread that decodes."""
        self.times: list[float] = []
        """Of the frames yielded so far, on the whole video's clock."""
        self.last_duration = 0.0
        """How long the latest of them stays on screen."""
        self._damage = Damage(self.video)
        self._clock = PictureClock(self.video)
        self._position = 0
        self._hearings: dict[Any, Hearing] = {}
        self._sound_clocks: dict[Any, SoundClock] = {}
        self._subtitles: dict[Any, TextTrack | PictureTrack] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # This waits for the decoding threads without Python's lock, which closing would hold. They need that lock once
        # anyone has turned on PyAV's log, as importing an older torchvision does.
        self.video.stream.codec_context.flush_buffers()
        self.video.container.close()

    def hear(self, track: av.AudioStream, listener: Listener, layout: str, rate: int) -> None:
        """Has a sound track decoded along with the frames. Its blocks may begin before a stretch and end after it."""
        self._hearings[track] = Hearing(track, listener, layout, rate)

    def follow(self, subtitles: TextTrack | PictureTrack) -> None:
        """Has a subtitle track filled as the frames are decoded."""
        self._subtitles[subtitles.track] = subtitles

    @property
    def clock(self) -> np.ndarray:
        """Each frame's time so far, and then the time at which the last one ends."""
        return np.append(self.times, self.times[-1] + self.last_duration)

    @property
    def partial(self) -> bool:
        """Whether some of what was to be decoded is missing or damaged."""
        return self._damage.found

    @property
    def done(self) -> float:
        """The share of the work done so far."""
        if self._position and not self.is_stretch:
            return self._position / self.video.size
        length = min(self._end, self.video.declared_end or math.inf) - self._start
        return min(max((self.times[-1] - self._start) / length, 0), 1) if self.times and length > 0 else 0.0

    @cached_property
    def first_frame(self) -> int:
        """The whole video's number for the first frame that is yielded. This reads every packet before it."""
        return seeking.frame_number(self.video, self._start) if self._start else 0

    def __iter__(self) -> Iterator[av.VideoFrame]:
        self._go_to_start()
        packets = self._packets()
        frames = self._decoded(packets)
        if self.is_stretch:
            frames = self._within_stretch(frames)
        for frame, start, end in frames:
            assume_colours(frame)
            self._damage.found |= frame.is_corrupt
            self.times.append(start)
            self.last_duration = end - start
            for watcher in self.watchers:
                watcher(start, frame)
            yield frame
        require(self.times, f"{self.path}: has no frame that can be decoded")
        self._hear_the_rest(packets)

    def _go_to_start(self) -> None:
        if self._start:
            lead = _SOUND_LEAD_SECONDS if self._hearings else 0
            if self._subtitles:
                lead = _SUBTITLE_LEAD_SECONDS
            self._clock = PictureClock(self.video, seeking.seek(self.video, self._start - lead))
        self._sound_clocks = {track: SoundClock(self._clock.shift, self.video.is_broadcast) for track in self._hearings}

    def _packets(self) -> Iterator[av.Packet]:
        """Of the picture. Those of other tracks go to whoever listens."""
        picture_track = self.video.stream
        try:
            for packet in self.video.packets():
                self._damage.see(packet)
                track = packet.stream
                if track is picture_track:
                    self._position = packet.pos or self._position
                    yield packet
                elif track in self._hearings:
                    self._hearings[track].take(packet, self._sound_clocks[track])
                elif track in self._subtitles and packet.pts is not None:
                    self._subtitles[track].take(packet, float(packet.pts * packet.time_base) + self._clock.shift)
        except av.FFmpegError:
            self._damage.found = True
            yield av.Packet()  # flushes the decoder

    def _decoded(self, packets: Iterator[av.Packet]) -> Iterator[_Shown]:
        """A frame ends when the next begins. The duration that it claims is often only the nominal one."""
        clock, count = self._clock, 0
        held: av.VideoFrame | None = None
        held_since = 0.0
        for packet in packets:
            try:
                frames = self.video.stream.decode(packet)
            except av.FFmpegError:
                # A recording that starts between keyframes has packets that cannot be decoded, and is not damaged.
                self._damage.found |= count > 0 or not self.video.is_broadcast
                continue
            for frame in frames:
                count += 1
                time = clock.advance(frame.dts if clock.by_decoding_time else frame.pts, frame.duration)
                if held is not None:
                    yield _Shown(held, held_since, time)
                held, held_since = frame, time
        self._damage.check_length(None if self._start else count, clock.duration)
        if held is not None:
            yield _Shown(held, held_since, held_since + clock.duration)

    def _within_stretch(self, frames: Iterator[_Shown]) -> Iterator[_Shown]:
        shown = None
        for shown in frames:
            if shown.end <= self._start + ROUNDING:
                self._damage.found = False  # damage before the stretch is no concern
                continue
            if shown.start >= self._end - ROUNDING and shown.start > self._start + ROUNDING:
                raise InputError(f"{self.path}: has no picture before {self._end:g} s")
            yield shown
            if shown.end >= self._end - ROUNDING:
                return
        if shown and not self.times:
            raise InputError(f"{self.path}: ends at {shown.end:g} s, so it has nothing from {self._start:g} s on")

    def _hear_the_rest(self, packets: Iterator[av.Packet]) -> None:
        """Reads on after a stretch's last picture, until its sound is in too."""
        partial = self.partial
        end = self.times[-1] + self.last_duration
        for _ in islice(packets, math.ceil(LAG_SECONDS * self.rate) if self._hearings else 0):
            if all((clock.end or 0) >= end for clock in self._sound_clocks.values()):
                break
        self._damage.found = partial
        for hearing in self._hearings.values():
            hearing.flush()
