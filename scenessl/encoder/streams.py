"""What describes a film besides the encoder: streams, with a vector for each unit, and cues, with a number a cut.

Each is one registered function of the film's `Footage`, which returns None where the film has nothing for it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from scenessl.core.rows import Windowing
from scenessl.core.signals import Signals
from scenessl.core.timeline import Timeline
from scenessl.runtime.images import decode_jpeg
from scenessl.runtime.registry import Registry
from scenessl.store.frames import Shard

STREAMS = Registry("stream", "scenessl.encoder.parts")
CUES = Registry("cue", "scenessl.encoder.parts")
register_stream = STREAMS.register
"""Decorates a function from `Footage` to `[unit, dim]` vectors that are alike within a scene."""
register_cue = CUES.register
"""Decorates a function from `Footage` to `[cut]` numbers, each of which is added to its cut's log odds."""


@dataclass(frozen=True, eq=False)
class Footage:
    """What is kept of a video once it has been decoded."""

    timeline: Timeline
    signals: Signals
    keyframes: Callable[[], Iterator[np.ndarray]]
    """Gives each unit's `[frame, h, w, 3]` uint8 pictures in turn."""
    windowing: Windowing | None = None
    """Set where the units are fixed windows and not shots."""

    @classmethod
    def of(cls, shard: Shard, windowing: Windowing | None = None) -> "Footage":
        def keyframes() -> Iterator[np.ndarray]:
            for unit in range(len(shard)):
                (jpegs,) = shard.jpegs(unit, unit + 1)
                yield np.stack([decode_jpeg(jpeg, shard.path) for jpeg in jpegs])

        return cls(shard.timeline, shard.signals, keyframes, windowing)

    def shot_times(self) -> np.ndarray:
        """`[unit, 2]` seconds, which any footage that has signals knows."""
        assert self.timeline.seconds is not None
        return self.timeline.seconds

    def cut_times(self) -> np.ndarray:
        return self.shot_times()[1:, 0]


def describe(registry: Registry, footage: Footage) -> dict[str, np.ndarray]:
    """Every stream, or every cue, that a film has."""
    found = {name: registry[name](footage) for name in registry.names()}
    return {name: np.asarray(values, np.float32) for name, values in found.items() if values is not None}
