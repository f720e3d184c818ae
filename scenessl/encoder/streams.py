"""What describes a film besides the encoder: streams, with a vector for each unit, and cues, with a number a cut.

Each is one registered function of the film's `Footage`, which returns None where the film has nothing for it.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from scenessl.core.features import Features
from scenessl.core.rows import Windowing
from scenessl.core.signals import Signals, Subtitle
from scenessl.core.timeline import Timeline
from scenessl.runtime.images import decode_jpeg
from scenessl.runtime.registry import Registry
from scenessl.store.frames import KEYFRAMES, Shard

STREAMS = Registry("stream", "scenessl.encoder.parts")
CUES = Registry("cue", "scenessl.encoder.parts")

_THUMBNAIL = (64, 36)
_GROUND_TOLERANCE = 10
"""How far, of 255, a pixel's channels may lie from those of a card's ground."""
_GROUND_SHARE = 0.8


def register_stream(name: str) -> Callable[[Callable], Callable]:
    """Decorates a function from `Footage` to `[shot, dim]` vectors that are alike within a scene, or to None."""
    return STREAMS.register(name)


def register_cue(name: str) -> Callable[[Callable], Callable]:
    """Decorates a function from `Footage` to `[cut]` numbers that are added to the cuts' log odds, or to None."""
    return CUES.register(name)


def part_names() -> list[str]:
    return STREAMS.names() + CUES.names()


@dataclass(frozen=True, eq=False)
class Footage:
    """What is kept of a video once it has been decoded, for streams and cues to read."""

    timeline: Timeline
    signals: Signals
    keyframes: Callable[[], Iterator[list[np.ndarray]]]
    """Gives each unit's `[h, w, 3]` uint8 pictures in turn."""
    windowing: Windowing | None = None
    """Set where the units are fixed windows and not shots."""

    @classmethod
    def of(cls, shard: Shard, windowing: Windowing | None = None) -> "Footage":
        def keyframes() -> Iterator[list[np.ndarray]]:
            for unit in range(len(shard)):
                (jpegs,) = shard.jpegs(unit, unit + 1)
                yield [decode_jpeg(jpeg, shard.path) for jpeg in jpegs]

        return cls(shard.timeline, shard.signals, keyframes, windowing)

    @cached_property
    def thumbnails(self) -> np.ndarray:
        """`[unit, frame, 36, 64, 3]`: an even sample of each keyframe's pixels."""
        width, height = _THUMBNAIL
        thumbnails = np.empty((len(self.timeline), KEYFRAMES, height, width, 3), np.uint8)
        for unit, pictures in enumerate(self.keyframes()):
            thumbnails[unit] = [
                cv2.resize(picture, _THUMBNAIL, interpolation=cv2.INTER_NEAREST) for picture in pictures
            ]
        return thumbnails

    def shot_times(self) -> np.ndarray:
        """`[unit, 2]` seconds, which any footage that has sound or subtitles knows."""
        assert self.timeline.seconds is not None
        return self.timeline.seconds

    def cut_times(self) -> np.ndarray:
        return self.shot_times()[1:, 0]


def _find_cards(thumbnails: np.ndarray) -> np.ndarray:
    """`[unit]`: whether most of a shot's keyframes are nearly all of one colour, as black and titles are."""
    shares = []
    for pictures in thumbnails:
        planes = np.ascontiguousarray(pictures.reshape(len(pictures), -1, 3).swapaxes(1, 2), np.int16)
        ground = np.sort(planes)[..., planes.shape[2] // 2, None]  # the median, which np.median is slow to find
        is_ground = np.abs(planes - ground).max(axis=1) <= _GROUND_TOLERANCE
        shares.append(np.sort(is_ground.mean(axis=1))[len(pictures) // 2])
    return np.array(shares) >= _GROUND_SHARE


def _present(found: Mapping[str, np.ndarray | None]) -> dict[str, np.ndarray]:
    return {name: np.asarray(values, np.float32) for name, values in found.items() if values is not None}


def _all_of(registry: Registry, footage: Footage) -> dict[str, np.ndarray]:
    return _present({name: registry[name](footage) for name in registry.names()})


def described(features: Features, footage: Footage) -> Features:
    """The encoder's features with all else that the footage has. Fixed windows have no cuts to find scenes at."""
    features = replace(features, streams=_all_of(STREAMS, footage), signals=footage.signals)
    if footage.windowing or len(footage.timeline) < 2:
        return features
    return replace(features, cues=_all_of(CUES, footage), cards=_find_cards(footage.thumbnails))


def with_subtitles(features: Features, subtitles: list[Subtitle]) -> Features:
    """Features whose keyframes are not at hand, with what subtitles say made anew."""
    from scenessl.encoder.parts import words

    signals = replace(features.signals, subtitles=subtitles)
    footage = Footage(features.timeline, signals, lambda: iter(()), features.windowing)
    streams = _present(features.streams | {"words": words.shot_words(footage)})
    cues = _present(features.cues | {"subtitle": words.subtitle_across(footage)})
    return replace(features, streams=streams, cues=cues, signals=signals)
