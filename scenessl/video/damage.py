"""Noticing that part of a video is missing, which FFmpeg seldom says."""

import math
from typing import Any

import av

from scenessl.video.clock import RESET_SECONDS
from scenessl.video.opening import FrameFolder, OpenVideo

# How much of its declared length a file may lack before it counts as cut short.
_SLACK_SECONDS = 0.5
# Fewer bytes than this between two packets are the container's own.
_PADDING_BYTES = 16384
_PADDING_SHARE = 0.05


class Damage:
    """Watches the packets go by. The decoder sets `found` for what it sees itself."""

    def __init__(self, video: OpenVideo) -> None:
        self.found = False
        self._video = video
        self._padding = min(_PADDING_BYTES, _PADDING_SHARE * video.size)
        self._longest_hole = RESET_SECONDS if video.is_broadcast else math.inf
        self._bytes_read = 0
        self._skipped_bytes = False
        self._saw_corrupt_packet = False
        self._track_ends: dict[Any, int] = {}

    def see(self, packet: av.Packet) -> None:
        track, position, stamp = packet.stream, packet.pos, packet.pts
        if position is not None:
            if 0 < self._bytes_read < position - self._padding:
                self._skipped_bytes = True
            self._bytes_read = max(self._bytes_read, position + packet.size)
        is_picture = track is self._video.stream
        if is_picture and packet.is_corrupt:
            self._saw_corrupt_packet = True
            # A broadcast flags a packet wherever two recordings are joined, so there the flag alone tells nothing.
            self.found |= not self._video.is_broadcast
        if stamp is None:
            return
        end = self._track_ends.get(track, stamp)
        # A demuxer steps over a hole without a word. It shows as bytes and time missing together.
        if is_picture and (self._skipped_bytes or self._saw_corrupt_packet):
            self.found |= _SLACK_SECONDS < (stamp - end) * self._video.tick < self._longest_hole
            self._skipped_bytes = False
        self._track_ends[track] = max(end, stamp + (packet.duration or 0))

    def check_length(self, frames: int | None, frame_seconds: float) -> None:
        """At the end of the file, after `frames` in all if it was read from its start."""
        video = self._video
        if isinstance(video, FrameFolder):
            self.found |= frames is not None and frames < video.frame_count
            return
        if video.is_broadcast or not video.container.duration or not self._track_ends:
            return
        reached = max(end * float(track.time_base or 0) for track, end in self._track_ends.items())
        declared = video.container.duration / av.time_base + min(video.origin, 0)
        if video.kind == "avi":  # whose duration FFmpeg scales down to fit a short file
            declared = video.stream.frames * video.tick
        if video.kind == "mxf" and frames:  # whose frames are numbered on across a hole
            reached = min(reached, frames / float(video.rate))
        self.found |= reached < declared - max(_SLACK_SECONDS, 2 * frame_seconds)
