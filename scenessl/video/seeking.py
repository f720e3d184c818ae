"""Going to a time in a video, and counting the frames before it, without decoding them."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from scenessl.core.errors import InputError
from scenessl.runtime.files import stamp
from scenessl.video.clock import ROUNDING, PictureClock
from scenessl.video.opening import FrameFolder, OpenVideo, open_video

# A seek may land late, so it is tried from further and further back.
_MARGINS_SECONDS = (0, 2, 20)
# In these a seek by time nearly always misses, and after a reset of the clock a timestamp means two places.
_SOUGHT_BY_BYTE = ("mpegts", "mpeg")
# Longer than a field of interlaced video, and shorter than a frame.
_FIELD_SECONDS = 0.025
_RUN_UP_KEYFRAMES = 2


@dataclass(frozen=True)
class FirstPicture:
    time: float
    shift: float
    """Of the clock that gave `time`."""
    stamp: int | None
    interlaced: bool


class _Keyframe(NamedTuple):
    time: float
    position: int
    shift: float


class _Packet(NamedTuple):
    stamp: int | None
    ticks: int | None
    keyframe_position: int | None


def first_picture(video: OpenVideo) -> FirstPicture:
    with open_video(video.path, video.rate) as fresh:
        found = _next_picture(fresh, PictureClock(fresh))
    if found is None:
        raise InputError(f"{video.path}: has no frame that can be decoded")
    return found


def _next_picture(video: OpenVideo, clock: PictureClock) -> FirstPicture | None:
    for packet in _picture_packets(video):
        with suppress(av.FFmpegError):
            for frame in video.stream.decode(packet):
                frame_stamp = frame.dts if clock.by_decoding_time else frame.pts
                time = clock.advance(frame_stamp, frame.duration)
                return FirstPicture(time, clock.shift, frame_stamp, frame.interlaced_frame)
    return None


def _picture_packets(video: OpenVideo) -> Iterator[av.Packet]:
    with suppress(av.FFmpegError):
        yield from (packet for packet in video.packets() if packet.stream is video.stream)


def seek(video: OpenVideo, seconds: float) -> float | None:
    """Moves to a keyframe at or before a time, and returns the shift of the clock there.

    None means that the video is still at its start, as one without timestamps always is.
    """
    first = first_picture(video)
    if seconds <= first.time or first.stamp is None:
        return None
    if video.kind in _SOUGHT_BY_BYTE:
        return _seek_by_byte(video, seconds)
    with open_video(video.path, video.rate) as trial, suppress(av.FFmpegError):
        for margin in _MARGINS_SECONDS:
            if seconds - margin <= first.time:
                break
            trial.seek(seconds + ROUNDING - margin)
            trial.stream.codec_context.flush_buffers()
            landed = _next_picture(trial, PictureClock(trial, first.shift))
            if landed and landed.stamp is not None and landed.time <= seconds + ROUNDING:
                video.seek(seconds + ROUNDING - margin)
                return first.shift
    return None


def _seek_by_byte(video: OpenVideo, seconds: float) -> float | None:
    _, keyframes = _whole_survey(video.path, stamp(video.path))
    place = bisect_right(keyframes, seconds + ROUNDING, key=lambda keyframe: keyframe.time) - 1
    if place <= 0:
        return None
    video.seek_byte(keyframes[place].position, run_up=keyframes[max(place - _RUN_UP_KEYFRAMES, 0)].position)
    return keyframes[place].shift


def frame_times(video: OpenVideo) -> np.ndarray:
    """When each frame is shown. The first call for a file reads all of its packets."""
    if isinstance(video, FrameFolder):
        return np.array(list(video.files)) * video.tick
    times, _ = _whole_survey(video.path, stamp(video.path))
    return times


def frame_number(video: OpenVideo, seconds: float) -> int:
    """The number that decoding the whole video would give the frame on screen at a time."""
    if isinstance(video, FrameFolder) or video.kind in _SOUGHT_BY_BYTE:
        times = frame_times(video)
    else:
        times, _ = _survey(video.path, seconds)
    return max(int(times.searchsorted(seconds + ROUNDING, "right")) - 1, 0)


@lru_cache(maxsize=4)
def _whole_survey(path: Path, _version: str) -> tuple[np.ndarray, list[_Keyframe]]:
    """Kept, since thumbnails and proxies seek in one file many times."""
    return _survey(path, math.inf)


def _survey(path: Path, until: float) -> tuple[np.ndarray, list[_Keyframe]]:
    """The time of every frame up to `until` at least, and the keyframes among them, from the packets alone."""
    times: list[float] = []
    keyframes = []
    with open_video(path) as video:
        first, clock = first_picture(video), PictureClock(video)
        may_hold_fields = first.interlaced and video.stream.codec_context.name == "h264"
        first_stamp = None if clock.by_decoding_time else first.stamp
        for packet in _in_showing_order(video, clock.by_decoding_time):
            if packet.stamp is not None:
                if not times and first_stamp is not None and packet.stamp < first_stamp:
                    continue  # it depends on pictures from before the recording began
                since_last = packet.stamp * video.tick + clock.shift - times[-1] if times else math.inf
                if may_hold_fields and 0 <= since_last < _FIELD_SECONDS:
                    continue  # the second field of a frame
            times.append(clock.advance(packet.stamp, packet.ticks))
            if packet.keyframe_position is not None and packet.stamp is not None:
                keyframes.append(_Keyframe(times[-1], packet.keyframe_position, clock.shift))
            if times[-1] > until + ROUNDING:
                break
    return np.array(times), keyframes


def _in_showing_order(video: OpenVideo, by_decoding_time: bool) -> Iterator[_Packet]:
    """Sorted from one keyframe to the next only, since the clock may be reset."""
    group: list[_Packet] = []
    for packet in _picture_packets(video):
        if not packet.size or packet.is_discard:
            continue
        if packet.is_keyframe:
            yield from _sorted(group)
            group = []
        packet_stamp = packet.dts if by_decoding_time else packet.pts
        group.append(_Packet(packet_stamp, packet.duration, packet.pos if packet.is_keyframe else None))
    yield from _sorted(group)


def _sorted(group: list[_Packet]) -> list[_Packet]:
    if any(packet.stamp is None for packet in group):
        return [packet._replace(stamp=None) for packet in group]
    return sorted(group, key=lambda packet: packet.stamp or 0)
