"""One vector per unit of a video."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from scenessl.core.errors import MismatchError
from scenessl.core.rows import Windowing
from scenessl.core.timeline import Timeline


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

    def check(self, other: "Space", ours: object, theirs: object) -> None:
        if (self.dim, self.fingerprint) != (other.dim, other.fingerprint):
            raise MismatchError(f"{theirs}: has {other}, but {ours} goes with {self}; use one encoder for both")


@dataclass(frozen=True, eq=False)
class Features:
    """A vector for each of a video's shots or windows, and the encoder that made them."""

    timeline: Timeline
    vectors: np.ndarray
    """`[unit, dim]`."""
    space: Space
    windowing: Windowing | None = None
    """Set where `embed` took fixed windows in place of shots."""

    def __post_init__(self) -> None:
        if self.vectors.shape != (len(self.timeline), self.space.dim) or not self.space.dim:
            raise ValueError(f"the features have shape {self.vectors.shape} for {len(self.timeline)} shots")
        if not (finite := np.isfinite(self.vectors)).all():
            raise ValueError(f"the features of shot {finite.argmin() // self.space.dim} hold NaN or infinity")


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1, as float32. Rows of zeros stay zero."""
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


class Whitener:
    """Centres unit vectors on a library's mean, and damps its strongest directions: fully at a `power` of 1."""

    def __init__(self, films: Iterable[np.ndarray], power: float) -> None:
        count, total, products = 0, np.zeros(1), np.zeros(1)
        for points in (unit_length(vectors).astype(np.float64) for vectors in films):
            count, total, products = count + len(points), total + points.sum(axis=0), products + points.T @ points
        self.mean = total / count
        variances, directions = np.linalg.eigh(products / count - np.outer(self.mean, self.mean))
        # Adding the mean variance keeps the weakest directions, which are noise, from being raised.
        self.matrix = directions * (variances.clip(0) + variances.mean() + 1e-12) ** (-power / 2)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return (unit_length(vectors) - self.mean) @ self.matrix
