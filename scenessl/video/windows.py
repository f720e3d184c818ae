"""From a video to fixed windows and their keyframes, in one pass."""

from contextlib import closing

import numpy as np

from scenessl.core.errors import reading
from scenessl.core.rows import Windowing
from scenessl.core.timeline import Timeline
from scenessl.runtime.progress import Report
from scenessl.video.clock import ROUNDING
from scenessl.video.decode import Decoder
from scenessl.video.keyframes import POSITIONS, Keyframes
from scenessl.video.viewing import Viewing


def take_windows(decoder: Decoder, windowing: Windowing, keyframes: Keyframes, report: Report) -> Timeline:
    """A unit holds the frames that start within one stride, so a stride below a frame's length gives one a frame."""
    stride = windowing.stride
    # The moments of a unit's keyframes, from its start.
    moments = stride / 2 + (POSITIONS - 0.5) * windowing.window + ROUNDING
    times = decoder.times

    def moments_before(index: int) -> np.ndarray:
        return np.ceil((times[index] - times[0] - moments) / stride)

    viewing = Viewing(decoder, keyframes, report)
    kept: dict[int, int] = {}
    with closing(viewing.frames()) as frames:
        _, previous = next(frames)
        for index, frame in frames:
            was_on_screen_at_a_moment = (moments_before(index - 1) < moments_before(index)).any()
            if index == 1 or was_on_screen_at_a_moment:
                kept[index - 1] = keyframes.keep(previous)
            previous = frame
    kept[len(times) - 1] = keyframes.keep(previous)

    clock = decoder.clock
    elapsed = clock[:-1] - clock[0]
    windows, starts = np.unique((elapsed + ROUNDING) // stride, return_index=True)
    on_screen = elapsed[list(kept)].searchsorted(windows[:, None] * stride + moments, "right") - 1
    keyframes.units = np.array(list(kept.values()))[on_screen.clip(0)].tolist()
    ranges = np.column_stack([starts, [*starts[1:], len(times)]])
    with reading(decoder.path, "a video"):  # damage can give times that no timeline holds
        timeline = Timeline(len(ranges), ranges, clock[ranges].round(6), viewing.source())
    return viewing.in_whole_video(timeline)
