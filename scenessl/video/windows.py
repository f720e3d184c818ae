"""From a video file to fixed windows and their keyframes, in one pass."""

from contextlib import closing
from pathlib import Path

import numpy as np

from scenessl.core.rows import Windowing
from scenessl.core.timeline import Timeline
from scenessl.runtime.progress import Report
from scenessl.video.decode import Decoder
from scenessl.video.keyframes import POSITIONS, Keyframes
from scenessl.video.viewing import Viewing

# Containers round times to a millisecond, which must not move a frame into the window before.
_ROUNDING = 6e-4


def scan_windows(path: Path, windowing: Windowing, keyframes: Keyframes, threads: int, report: Report) -> Timeline:
    """A unit holds the frames that start within one stride, so a stride below a frame's length gives one a frame."""
    stride = windowing.stride
    offsets = stride / 2 + (POSITIONS - 0.5) * windowing.window + _ROUNDING
    kept: dict[int, int] = {}
    with (
        Decoder(path, threads) as decoder,
        closing((viewing := Viewing(decoder, keyframes, report)).frames()) as frames,
    ):
        _, shown = next(frames)
        for index, frame in frames:
            # The frame before this one is wanted if it is on screen at some window's keyframe.
            before, now = (decoder.times[place] - decoder.times[0] - offsets for place in (index - 1, index))
            if index == 1 or (np.ceil(before / stride) < np.ceil(now / stride)).any():
                kept[index - 1] = keyframes.keep(shown)
            shown = frame
        clock = decoder.clock
        kept[len(clock) - 2] = keyframes.keep(shown)
        source = viewing.source()
    numbers, starts = np.unique((clock[:-1] - clock[0] + _ROUNDING) // stride, return_index=True)
    taken = np.fromiter(kept, int)
    wanted = np.searchsorted(clock[taken] - clock[0], numbers[:, None] * stride + offsets, "right") - 1
    ranges = np.column_stack([starts, [*starts[1:], len(clock) - 1]])
    keyframes.units = np.array(list(kept.values()))[wanted.clip(0)].tolist()
    return Timeline(len(ranges), ranges, clock[ranges].round(6), source)
