"""The training videos of a locator. Their features are kept in a temporary file, since HACS's would fill memory."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from scenessl.actions.proposals import edges_of
from scenessl.core.features import Features
from scenessl.core.rows import Rows, Windowing

BACKGROUND = -1


@dataclass(frozen=True, eq=False)
class Example:
    """One video's labels. Classes are numbers, and times are seconds."""

    classes: np.ndarray
    ranges: np.ndarray | None
    """One for each of `classes`, unless those are of the whole video."""
    clicks: np.ndarray
    clicked: np.ndarray
    """Each click's class, or `BACKGROUND`."""


class Corpus:
    def __init__(
        self, videos: Iterable[tuple[Features, Example]], classes: list[str], given: Rows, fingerprint: str
    ) -> None:
        self.classes, self.given, self.fingerprint = classes, given, fingerprint
        self.examples: list[Example] = []
        self.edges: list[np.ndarray] = []
        windowings, total, squares = set(), np.zeros(1), 0.0
        with tempfile.TemporaryFile() as file:
            for features, example in videos:
                self.space = features.space
                self.examples.append(example)
                self.edges.append(edges_of(features.timeline))
                windowings.add(features.windowing)
                vectors = features.vectors.astype(np.float32, copy=False)
                total = total + vectors.sum(axis=0, dtype=np.float64)
                squares += np.vecdot(vectors, vectors).sum(dtype=np.float64)
                file.write(vectors.tobytes())
            file.flush()
            self._vectors = np.memmap(file, np.float32, "r").reshape(-1, self.space.dim)
        self._starts = np.cumsum([0, *(len(edges) - 1 for edges in self.edges)])
        self.windowing: Windowing | None = windowings.pop() if len(windowings) == 1 else None
        self.mean = total / len(self._vectors)
        self.spread = max(float(squares / len(self._vectors) - self.mean @ self.mean) / self.space.dim, 1e-12) ** 0.5
        self.durations = np.array([edges[-1] - edges[0] for edges in self.edges])
        self.rows = np.diff(self._starts)

    def vectors(self, video: int) -> np.ndarray:
        return self._vectors[self._starts[video] : self._starts[video + 1]]

    def stride(self) -> float | None:
        """The seconds in a row, if all the videos agree on that."""
        strides = self.durations / self.rows
        return float(np.median(strides)) if strides.max() < 1.15 * strides.min() else None
