"""What is known of each unit of a video, and of each cut between two."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from scenessl.core.errors import BadValueError, MismatchError, expect
from scenessl.core.rows import Windowing
from scenessl.core.signals import Signals
from scenessl.core.timeline import Timeline

PICTURE = "picture"
"""The name of the stream that the encoder's vectors are."""

EVIDENCE = {
    PICTURE: "what the shots show",
    "colour": "the shots' colours",
    "sound": "the shots' sound",
    "words": "the words that are said",
    "dissolve": "a dissolve",
    "fade": "a fade",
    "wipe": "a wipe",
    "blank": "a blank picture",
    "sound_change": "a change in the sound",
    "sound_dip": "a dip in the sound",
    "subtitle": "a subtitle across the cut",
    "speech": "a voice across the cut",
    "cards": "a title, an end card, black or one short shot",
    "head": "the trained head",
}
"""The built-in kinds of evidence for a scene boundary, with a phrase for each."""

_LARGEST = 1e15
"""Sums of the squares of larger numbers would overflow float32."""


def _are_usable(values: np.ndarray) -> bool:
    return float(values.min(initial=0)) >= -_LARGEST and float(values.max(initial=0)) <= _LARGEST


@dataclass(frozen=True)
class Space:
    """Where vectors come from. Vectors can be compared only with others of the same space."""

    dim: int
    fingerprint: str | None = None
    """A hash of the encoder's weights and card; None for features from other tools."""
    encoder: str | None = None
    """The timm name or the RUN folder that loads the encoder."""

    def __str__(self) -> str:
        maker = f"{self.encoder} ({self.fingerprint})" if self.fingerprint else "another tool"
        return f"{self.dim}-dimensional features from {maker}"

    def matches(self, other: "Space") -> bool:
        return (self.dim, self.fingerprint) == (other.dim, other.fingerprint)

    def check(self, other: "Space", ours: object, theirs: object) -> None:
        if not self.matches(other):
            raise MismatchError(f"{theirs}: has {other}, but {ours} goes with {self}; use one encoder for both")


class OneSpace:
    """Refuses features from any other encoder than that of the first that it was shown."""

    def __init__(self) -> None:
        self.space: Space | None = None
        self._first: object = None

    def check(self, space: Space, origin: object) -> None:
        if self.space is None:
            self.space, self._first = space, origin
        self.space.check(space, self._first, origin)


@dataclass(frozen=True, eq=False)
class Features:
    """A vector for each of a video's shots or windows, the encoder that made them, and any other streams."""

    timeline: Timeline
    vectors: np.ndarray
    """`[unit, dim]`: the stream of the picture."""
    space: Space
    windowing: Windowing | None = None
    """Set where `embed` took fixed windows in place of shots."""
    streams: dict[str, np.ndarray] = field(default_factory=dict)
    """`[unit, dim]` for each further stream, such as `colour`. A row of zeros is a unit that the stream lacks."""
    cues: dict[str, np.ndarray] = field(default_factory=dict)
    """`[cut]` for each kind of evidence that a cut has of its own, such as `blank`. Zero says nothing either way."""
    signals: Signals = field(default_factory=Signals)
    cards: np.ndarray | None = None
    """`[unit]`: whether a shot is black, or a title or logo on a plain ground. None where nobody has looked."""
    quick: "Features | None" = None
    """The vectors of the quick encoder that `segment` runs by default, where `embed` was given no encoder either."""

    def __post_init__(self) -> None:
        count = len(self.timeline)
        fits = self.vectors.shape == (count, self.space.dim) and self.space.dim
        expect(fits, f"the features have shape {self.vectors.shape} for {count} shots")
        if not _are_usable(self.vectors):
            shot = next(shot for shot, vector in enumerate(self.vectors) if not _are_usable(vector))
            raise BadValueError(f"the features of shot {shot} hold NaN or infinity, or a number past {_LARGEST:g}")
        for name, vectors in self.streams.items():
            fits = vectors.ndim == 2 and len(vectors) == count and vectors.size
            expect(fits, f"the stream {name} has shape {vectors.shape} for {count} shots")
        for name, values in self.cues.items():
            expect(values.shape == (count - 1,), f"the cue {name} has shape {values.shape} for {count - 1} cuts")
            expect(name not in self.streams, f"{name} is both a stream and a cue")
        for name, values in (self.streams | self.cues).items():
            expect(name != PICTURE, f"{PICTURE} is the name of the encoder's own stream")
            is_usable = values.dtype.kind in "fiub" and _are_usable(values)
            expect(is_usable, f"{name} must hold only finite numbers, of at most {_LARGEST:g}")
        fits = self.cards is None or (self.cards.shape == (count,) and self.cards.dtype == bool)
        expect(fits, f"cards must say true or false for each of {count} shots")
        fits = self.quick is None or len(self.quick.timeline) == count
        expect(fits, "the quick encoder's vectors are of other shots")

    @property
    def is_bare(self) -> bool:
        """Whether there is nothing but the vectors, as in another tool's features."""
        return not self.streams and not self.cues and self.cards is None

    def bare(self) -> "Features":
        return Features(self.timeline, self.vectors, self.space, self.windowing)

    def for_scenes(self) -> "Features":
        """With the vectors that `segment` would take from the video."""
        if self.quick is None:
            return self
        return replace(self, vectors=self.quick.vectors, space=self.quick.space, quick=None)

    @classmethod
    def of(cls, vectors: Any, stride: float | None = None) -> Self:
        """The features that a `[shot, dim]` array or tensor stands for. `Features` are returned as they are.

        `stride` is the seconds from one row to the next, for rows that are evenly spaced.
        """
        if isinstance(vectors, cls):
            return vectors
        if hasattr(vectors, "detach"):  # a tensor, which may need a gradient, be on a GPU or be of a type NumPy lacks
            vectors = vectors.detach().cpu().float().numpy()
        matrix = np.asarray(vectors, np.float32)
        expect(matrix.ndim == 2 and matrix.size, f"expected a [shot, dim] matrix, not one of shape {matrix.shape}")
        timeline = Timeline(len(matrix))
        if stride is not None:
            expect(stride > 0, f"stride is {stride}, but must be above 0")
            rows = np.arange(len(matrix))[:, None] + [0, 1]
            # from_frames rounds the rate, so the times are set apart from it.
            timeline = replace(Timeline.from_frames(rows, 1 / stride), seconds=rows * float(stride))
        return cls(timeline, matrix, Space(matrix.shape[1]))


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1, as float32. Rows of zeros stay zero."""
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


class Whitener:
    """Centres unit vectors on a library's mean, and damps its strongest directions: fully at a `power` of 1."""

    def __init__(self, films: Iterable[np.ndarray], power: float) -> None:
        count, total, products = 0, np.zeros(1), np.zeros(1)
        for vectors in films:
            points = unit_length(vectors).astype(np.float64)
            count += len(points)
            total = total + points.sum(axis=0)
            products = products + points.T @ points
        self.mean = total / count
        variances, directions = np.linalg.eigh(products / count - np.outer(self.mean, self.mean))
        # Adding the mean variance keeps the weakest directions, which are noise, from being raised.
        self.matrix = directions * (variances.clip(0) + variances.mean() + 1e-12) ** (-power / 2)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return (unit_length(vectors) - self.mean) @ self.matrix
