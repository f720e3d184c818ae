"""Any video as short pieces of H.264 and AAC that a browser joins up. They are made as they are asked for."""

import io
from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
import numpy as np

from scenessl.core.errors import require
from scenessl.reviewing.library import FoundVideo
from scenessl.video.decode import LAG_SECONDS, Decoder
from scenessl.video.encode import TICK, Playable

_RATE = 48000
_AAC_FRAME = 1024
# A whole number of AAC frames, so that the sound of one piece ends exactly where that of the next begins.
_PIECE_SAMPLES = 48 * _AAC_FRAME
PIECE_SECONDS = _PIECE_SAMPLES / _RATE
# AAC frames overlap, so a piece's sound is encoded with this much of its neighbours', which is then dropped.
_MARGIN_SAMPLES = 2 * _AAC_FRAME
_MOST_LINES = 720
_X264 = {"preset": "ultrafast", "bf": "0", "crf": "21"}
# With these a piece keeps its times on the whole video's clock.
_MP4 = {
    "movflags": "empty_moov+default_base_moof+frag_discont+frag_keyframe",
    "use_editlist": "0",
    "avoid_negative_ts": "disabled",
}
_MOST_OPEN = 2
_BROWSER_CONTAINERS = (".mp4", ".m4v", ".webm")
_BROWSER_CODECS = {"h264", "vp8", "vp9", "aac", "mp3", "mp3float", "opus", "vorbis"}


def browser_can_play(found: FoundVideo) -> bool:
    """Whether browsers show the file itself as it was analysed: the same pictures, at the same times, with sound."""
    video, source = found.path, found.source
    if video.suffix.lower() not in _BROWSER_CONTAINERS or source.offset or source.partial:
        return False
    with Decoder(video, threads=1) as decoder:
        container = decoder.video.container
        tracks = [*container.streams.video, *container.streams.audio]
        if container.start_time or not container.duration or len(container.streams.video) > 1:
            return False
        if not all(track.codec_context and track.codec_context.name in _BROWSER_CODECS for track in tracks):
            return False
        first = next(iter(decoder))
        is_plain = first.format.name == "yuv420p" and not first.interlaced_frame and not first.rotation
        return is_plain and len(decoder.sound_tracks) <= 1


def plan(found: FoundVideo) -> dict[str, Any]:
    """What a page must know before it asks for pieces."""
    with Decoder(found.path, frame_rate=found.source.rate) as decoder:
        codecs = "avc1.42C028,mp4a.40.2" if decoder.sound_tracks else "avc1.42C028"
    return {"type": f'video/mp4; codecs="{codecs}"', "duration": found.duration, "piece_seconds": PIECE_SECONDS}


class _Sound:
    """The stereo sound that has been decoded and not yet used."""

    def __init__(self) -> None:
        self._blocks: deque[tuple[int, np.ndarray]] = deque()
        self.reached = 0

    def hear(self, samples: np.ndarray, seconds: float) -> None:
        first = round(seconds * _RATE)
        self._blocks.append((first, samples))
        self.reached = first + samples.shape[1]

    def take(self, start: int, end: int) -> np.ndarray:
        """`[2, sample]`, with silence wherever there is none. What lies before `start` is forgotten."""
        while self._blocks and self._blocks[0][0] + self._blocks[0][1].shape[1] <= start:
            self._blocks.popleft()
        taken = np.zeros((2, end - start), np.float32)
        for first, samples in self._blocks:
            low, high = max(first, start), min(first + samples.shape[1], end)
            if low < high:
                taken[:, low - start : high - start] = samples[:, low - first : high - first]
        return taken


class _Piece:
    """A small MP4 that covers its time without a gap. A frame that is on screen across its edge is in both pieces."""

    def __init__(self, number: int, duration: float, playable: Playable, sound: _Sound | None) -> None:
        self.number = number
        self.start, self.end = number * PIECE_SECONDS, min((number + 1) * PIECE_SECONDS, duration)
        self._file = io.BytesIO()
        self._container = av.open(self._file, "w", "mp4", options=_MP4)
        self._pictures = playable.add_stream(self._container, _X264)
        self._sound = sound
        self._track = self._container.add_stream("aac", _RATE, layout="stereo") if sound else None
        self._reached = round(self.start / TICK)
        self._durations: deque[int] = deque()

    def show(self, frame: av.VideoFrame, until: float) -> None:
        """From where the last frame ended."""
        end = round(min(until, self.end) / TICK)
        if end <= self._reached:
            return
        frame.pts, frame.time_base = self._reached, TICK
        self._durations.append(end - self._reached)
        self._reached = end
        self._encode(frame)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._pictures.encode(frame):
            packet.duration = self._durations.popleft()
            self._container.mux(packet)

    def finish(self) -> bytes:
        self._encode(None)
        if self._sound and self._track:
            start, end = self.number * _PIECE_SAMPLES, round(self.end * _RATE)
            samples = self._sound.take(start - _MARGIN_SAMPLES, end + _MARGIN_SAMPLES)
            frame = av.AudioFrame.from_ndarray(samples, "fltp", "stereo")
            frame.sample_rate, frame.pts, frame.time_base = _RATE, start - _MARGIN_SAMPLES, Fraction(1, _RATE)
            for packet in [*self._track.encode(frame), *self._track.encode()]:
                if start <= (packet.pts or 0) < end:
                    self._container.mux(packet)
        self._container.close()
        return self._file.getvalue()


def _frames_until(decoder: Decoder, duration: float) -> Iterator[tuple[av.VideoFrame, float]]:
    """Each frame, with the time at which the next one replaces it."""
    frames = iter(decoder)
    shown = next(frames)
    for frame in frames:
        yield shown, decoder.times[-1]
        shown = frame
    yield shown, duration


def _finish_heard(unfinished: deque[_Piece], sound: _Sound | None) -> Iterator[bytes]:
    """The last of the pieces is still taking pictures, and those before it are waiting for their sound."""
    while len(unfinished) > 1:
        end = unfinished[0].end
        is_heard = sound is None or sound.reached >= end * _RATE + _MARGIN_SAMPLES
        if not is_heard and unfinished[-1].start < end + LAG_SECONDS:
            return
        yield unfinished.popleft().finish()


class _Proxy:
    """One video's. Its last conversion stays open, since going on is much cheaper than seeking for every piece."""

    def __init__(self, found: FoundVideo) -> None:
        self.found = found
        # Kept from one conversion to the next, since for HDR it takes seconds to set up.
        self._playable: Playable | None = None
        self._conversion: Iterator[bytes] = iter(())
        self._coming: int | None = None

    def piece(self, number: int) -> bytes:
        require(number < self.found.duration / PIECE_SECONDS, f"{self.found.path}: has no piece {number}")
        if number != self._coming:
            self._conversion = self._pieces_from(number)
        self._coming = None  # a conversion that fails cannot go on
        piece = next(self._conversion)
        self._coming = number + 1
        return piece

    def _pieces_from(self, first: int) -> Iterator[bytes]:
        source, duration = self.found.source, self.found.duration
        lines = min(source.display_size[1], _MOST_LINES) if source.display_size else _MOST_LINES
        start = first * PIECE_SECONDS
        with Decoder(self.found.path, exact=True, frame_rate=source.rate, start=start, end=duration) as decoder:
            sound = _Sound() if decoder.sound_tracks else None
            if sound:
                decoder.hear(decoder.sound_tracks[0], sound.hear, "stereo", _RATE)
            unfinished: deque[_Piece] = deque()
            for frame, until in _frames_until(decoder, duration):
                self._playable = self._playable or Playable(frame, decoder, lines)
                if not unfinished:
                    unfinished.append(_Piece(first, duration, self._playable, sound))
                picture = self._playable.convert(frame)
                unfinished[-1].show(picture, until)
                while unfinished[-1].end < min(until, duration):
                    unfinished.append(_Piece(unfinished[-1].number + 1, duration, self._playable, sound))
                    unfinished[-1].show(picture, until)
                    yield from _finish_heard(unfinished, sound)
                yield from _finish_heard(unfinished, sound)
            for piece in unfinished:
                yield piece.finish()


class Proxies:
    """Those of the videos that were watched last, for one thread at a time."""

    def __init__(self) -> None:
        self._recent: deque[_Proxy] = deque(maxlen=_MOST_OPEN)

    def piece(self, found: FoundVideo, number: int) -> bytes:
        for proxy in self._recent:
            if proxy.found == found:
                return proxy.piece(number)
        self._recent.append(_Proxy(found))
        return self._recent[-1].piece(number)
