"""Cutting a video into clips. They are encoded afresh, since a copied stream can only be cut at its keyframes."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from scenessl.core.errors import MismatchError
from scenessl.runtime.files import atomic
from scenessl.runtime.progress import Report
from scenessl.video.decode import Decoder

_TICKS = 90000
_SAMPLE_RATE = 48000
_ROUNDING = 2e-6
_WAIT_SECONDS = 10  # how far a file's sound may lag its pictures

Finished = Callable[[Path, Path], None]
"""Told a clip's path and where its whole content lies, just before that is moved into place."""


class _Clip:
    def __init__(
        self, path: Path, decoder: Decoder, first: av.VideoFrame, start: float, layout: str | None, finished: Finished
    ) -> None:
        self.start, self.end = start, np.inf
        self._stack = ExitStack()
        temporary = self._stack.enter_context(atomic(path))
        self._stack.push(lambda failure, *_: None if failure else finished(path, temporary))
        self._container = self._stack.enter_context(av.open(str(temporary.absolute()), "w", "mp4"))
        self._video = video = self._container.add_stream("libx264", decoder.rate, {"crf": "18", "preset": "veryfast"})
        context = video.codec_context
        context.width, context.height = first.width, first.height
        deep = first.format.components[0].bits > 8
        context.pix_fmt = ("yuv444p" if (first.width | first.height) % 2 else "yuv420p") + "10le" * deep
        context.thread_type = "AUTO"
        context.time_base = video.time_base = Fraction(1, _TICKS)
        context.sample_aspect_ratio = decoder.pixel_aspect
        context.color_trc, context.color_primaries = first.color_trc, first.color_primaries
        if not first.format.is_rgb:
            context.colorspace, context.color_range = first.colorspace, first.color_range
        if first.interlaced_frame:
            context.options |= {"flags": "+ildct+ilme"}
        if first.rotation:
            video.set_display_rotation(first.rotation)
        self._sound = layout and self._container.add_stream("aac", _SAMPLE_RATE, layout=layout)
        self._samples = 0
        self._durations: dict[int, int] = {}

    def _write(self, frame: av.VideoFrame | None) -> None:
        for packet in self._video.encode(frame):
            packet.duration = self._durations.pop(packet.pts or 0, 0)
            self._container.mux(packet)

    def add_frame(self, frame: av.VideoFrame, time: float, duration: float) -> None:
        context = self._video.codec_context
        frame = frame.reformat(context.width, context.height, context.pix_fmt)
        frame.pts, frame.time_base = round((time - self.start) * _TICKS), Fraction(1, _TICKS)
        frame.pict_type = av.video.frame.PictureType.NONE
        self._durations[frame.pts] = round(duration * _TICKS)
        self._write(frame)

    def add_sound(self, samples: np.ndarray, time: float) -> None:
        """Takes the part of `[channel, sample]` that falls inside the clip, after silence for any gap."""
        place = round((time - self.start) * _SAMPLE_RATE)
        if abs(place - self._samples) < 0.003 * _SAMPLE_RATE:
            place = self._samples  # timestamps are rounded, and sound must not be chopped to follow them
        room = min((self.end - self.start) * _SAMPLE_RATE, place + samples.shape[1]) - self._samples
        if not self._sound or room < 1:
            return
        samples = np.pad(
            samples[:, max(self._samples - place, 0) :], ((0, 0), (int(np.clip(place - self._samples, 0, room)), 0))
        )
        frame = av.AudioFrame.from_ndarray(
            np.ascontiguousarray(samples[:, : round(room)]), "fltp", self._sound.codec_context.layout.name
        )
        frame.sample_rate, frame.pts, frame.time_base = _SAMPLE_RATE, self._samples, Fraction(1, _SAMPLE_RATE)
        self._samples += frame.samples
        self._container.mux(self._sound.encode(frame))

    def end_pictures(self, time: float) -> None:
        self.end = time
        self._write(None)

    def close(self) -> None:
        if self._sound:
            self._container.mux(self._sound.encode())
        self._stack.close()

    def abandon(self, error: BaseException) -> None:
        self._stack.__exit__(type(error), error, None)


def write_clips(video: Path, seconds: Mapping[Path, Sequence[float]], finished: Finished, report: Report) -> None:
    """Writes each half-open range of seconds, with its sound, as an H.264 MP4."""
    # Times rather than frame numbers, since a damaged file loses other frames in each decoding.
    wanted = deque((span, path) for path, span in seconds.items())
    clips: deque[_Clip] = deque()
    # Sound waits here until the pictures of its moment have shown which clip it belongs to.
    sounds: deque[tuple[np.ndarray, float]] = deque()

    def pass_sound(until: float) -> None:
        while sounds and sounds[0][1] + sounds[0][0].shape[1] / _SAMPLE_RATE <= until:
            samples, time = sounds.popleft()
            for clip in clips:
                clip.add_sound(samples, time)
            while clips and clips[0].end <= time:
                clips.popleft().close()

    with Decoder(video, exact=True) as decoder:
        sound = next((stream for stream in decoder.container.streams.audio if stream.codec_context), None)
        layout = {1: "mono", 6: "5.1"}.get(sound.codec_context.channels, "stereo") if sound else None
        resampler, heard = None, None
        end = None
        try:
            for frame in decoder.with_sound(sound):
                if isinstance(frame, av.AudioFrame):
                    with suppress(av.FFmpegError):  # damaged sound becomes silence
                        if heard != (heard := (frame.format.name, frame.layout.name, frame.sample_rate)):
                            resampler = av.AudioResampler("fltp", layout, _SAMPLE_RATE)
                        for part in resampler.resample(frame) if resampler and frame.pts is not None else []:
                            sounds.append((part.to_ndarray(), part.time or 0.0))
                    continue
                time = decoder.times[-1]
                if end is not None and time > end - _ROUNDING:
                    clips[-1].end_pictures(time)
                    end = None
                if wanted and end is None and time > wanted[0][0][0] - _ROUNDING:
                    (_, end), path = wanted.popleft()
                    clips.append(_Clip(path, decoder, frame, time, layout, finished))
                if end is not None:
                    clips[-1].add_frame(frame, time, decoder.last_duration)
                pass_sound(time)
                while clips and clips[0].end < time - (_WAIT_SECONDS if sound else 0):
                    clips.popleft().close()
                report(decoder.done)
            if wanted:
                raise MismatchError(f"{video}: ends before {wanted[0][0][0]:g} s, where a scene starts")
            if end is not None:
                clips[-1].end_pictures(decoder.clock[-1])
            pass_sound(np.inf)
            while clips:
                clips.popleft().close()
        except BaseException as error:
            for clip in clips:
                clip.abandon(error)
            raise
