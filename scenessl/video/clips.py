"""Cutting a video into clips. They are encoded afresh, since a copied stream can only be cut at its keyframes."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from scenessl.core.errors import InputError, MismatchError
from scenessl.runtime.files import atomic
from scenessl.runtime.progress import Report, log
from scenessl.video.clip_writer import SAMPLE_RATE, ClipWriter, layout_for
from scenessl.video.decode import LAG_SECONDS, Decoder
from scenessl.video.encode import Playable, open_mp4, writing
from scenessl.video.opening import OpenVideo, open_video
from scenessl.video.seeking import first_picture
from scenessl.video.subtitle_tracks import subtitle_tracks

_X264_OPTIONS = {"crf": "18", "preset": "veryfast"}
_WORTH_SEEKING_SECONDS = 60

Finished = Callable[[Path, Path], None]
"""Told a clip's path and where its whole content lies, just before that is moved into place."""


class _Wanted(NamedTuple):
    start: float
    end: float
    path: Path
    title: str | None


class _Block(NamedTuple):
    track: av.AudioStream
    samples: np.ndarray
    start: float
    end: float


class _OpenClip(NamedTuple):
    path: Path
    writer: ClipWriter
    files: ExitStack


def write_clips(
    video: Path,
    seconds: Mapping[Path, Sequence[float]],
    finished: Finished,
    report: Report,
    frame_rate: float | Fraction | None = None,
    titles: Mapping[Path, str] | None = None,
) -> None:
    """Writes each half-open range of seconds as an H.264 MP4, with every sound and subtitle track.

    The ranges are times and not frames, since a damaged file loses other frames in each decoding.
    """
    titles = titles or {}
    clips = [_Wanted(start, end, path, titles.get(path)) for path, (start, end) in seconds.items()]
    with open_video(video, frame_rate) as opened:
        _warn_of_lost_tracks(opened)
        can_seek = first_picture(opened).stamp is not None
    passes = _passes(clips, _WORTH_SEEKING_SECONDS if can_seek else math.inf)

    def report_pass(number: int, done: float) -> None:
        report((number + done) / len(passes))

    for number, wanted in enumerate(passes):
        with Decoder(video, exact=True, frame_rate=frame_rate, start=max(wanted[0].start, 0)) as decoder:
            _Cutter(decoder, wanted, finished).cut(partial(report_pass, number))


def _passes(wanted: list[_Wanted], longest_gap: float) -> list[list[_Wanted]]:
    """One pass cuts clips that follow each other, so those that overlap or lie far apart take several."""
    passes: list[list[_Wanted]] = []
    for clip in sorted(wanted):
        free = [clips for clips in passes if 0 <= clip.start - clips[-1].end <= longest_gap]
        if free:
            free[0].append(clip)
        else:
            passes.append([clip])
    return passes


def _warn_of_lost_tracks(video: OpenVideo) -> None:
    for track in video.container.streams:
        if track.type in ("audio", "subtitle") and not track.codec_context:
            log.warning("%s: its %s track %d cannot be decoded for clips", video.path, track.type, track.index)


class _Cutter:
    """One pass over a video, for clips that do not overlap. A clip stays open until its sound has caught up."""

    def __init__(self, decoder: Decoder, wanted: list[_Wanted], finished: Finished) -> None:
        self._decoder, self._wanted, self._finished = decoder, deque(wanted), finished
        self._open: deque[_OpenClip] = deque()
        self._pictures: Playable | None = None
        self._pictures_end: float | None = None
        """Where the newest clip is to end, while it takes pictures."""
        self._waiting: list[_Block] = []
        """Sound waits until the pictures of its moment have shown which clip it belongs to."""
        self._heard_until = dict.fromkeys(decoder.sound_tracks, -math.inf)
        for track in decoder.sound_tracks:
            decoder.hear(track, partial(self._hear, track), layout_for(track), SAMPLE_RATE)
        self._subtitles = subtitle_tracks(decoder.video)
        for subtitles in self._subtitles:
            decoder.follow(subtitles)

    def cut(self, report: Report) -> None:
        decoder = self._decoder
        try:
            for frame in decoder:
                time = decoder.times[-1]
                self._take_picture(frame, time)
                self._pass_sound(time)
                self._close_until(max(self._all_heard_until(time), time - LAG_SECONDS))
                report(decoder.done)
                if not self._wanted and not self._open:
                    return
            if self._wanted:
                raise MismatchError(f"{decoder.path}: ends before {self._wanted[0].start:g} s, where a clip starts")
            self._end_pictures(decoder.clock[-1])
            self._pass_sound(math.inf)
            self._close_until(math.inf)
        except BaseException as error:
            for clip in self._open:
                with suppress(InputError):  # closing a file on a full disk fails again
                    clip.files.__exit__(type(error), error, None)
            raise

    def _take_picture(self, frame: av.VideoFrame, time: float) -> None:
        # A time means the frame that starts nearest to it, since one that was typed or worked out is not exact.
        middle = time + self._decoder.last_duration / 2
        if self._pictures_end is not None and middle > self._pictures_end:
            self._end_pictures(time)
        if self._pictures_end is None and self._wanted and middle > self._wanted[0].start:
            self._begin(self._wanted.popleft(), frame, time)
        if self._pictures_end is not None:
            clip = self._open[-1]
            with writing(clip.path):
                clip.writer.add_frame(frame, time, self._decoder.last_duration)

    def _begin(self, wanted: _Wanted, first: av.VideoFrame, time: float) -> None:
        self._pictures = self._pictures or Playable(first, self._decoder)
        with ExitStack() as files, writing(wanted.path):
            container = open_mp4(files.enter_context(self._placed(wanted.path)))
            files.enter_context(container)
            if wanted.title:
                container.metadata["title"] = wanted.title
            sound_tracks = self._decoder.sound_tracks
            writer = ClipWriter(container, self._pictures, _X264_OPTIONS, time, sound_tracks, self._subtitles)
            self._open.append(_OpenClip(wanted.path, writer, files.pop_all()))
        self._pictures_end = wanted.end

    @contextmanager
    def _placed(self, path: Path) -> Iterator[Path]:
        with atomic(path) as temporary:
            with writing(path):
                yield temporary
            self._finished(path, temporary)

    def _end_pictures(self, time: float) -> None:
        if self._pictures_end is not None:
            clip = self._open[-1]
            with writing(clip.path):
                clip.writer.end_pictures(time)
        self._pictures_end = None

    def _hear(self, track: av.AudioStream, samples: np.ndarray, start: float) -> None:
        self._waiting.append(_Block(track, samples, start, start + samples.shape[1] / SAMPLE_RATE))

    def _pass_sound(self, until: float) -> None:
        ready = [block for block in self._waiting if block.end <= until]
        self._waiting = [block for block in self._waiting if block.end > until]
        for block in ready:
            for clip in self._open:
                with writing(clip.path):
                    clip.writer.add_sound(block.track, block.samples, block.start)
            self._heard_until[block.track] = block.end

    def _all_heard_until(self, time: float) -> float:
        """How far the clips have everything, when the pictures have reached `time`."""
        subtitles_until = time - LAG_SECONDS if self._subtitles else time
        return min([subtitles_until, *self._heard_until.values()])

    def _close_until(self, time: float) -> None:
        while self._open and self._open[0].writer.end <= time:
            clip = self._open[0]
            with writing(clip.path):
                clip.writer.finish()
            self._open.popleft().files.close()
            for subtitles in self._subtitles:  # a film's pictures of words would fill the memory
                while subtitles.shown and subtitles.shown[0].end <= clip.writer.end:
                    del subtitles.shown[0]
