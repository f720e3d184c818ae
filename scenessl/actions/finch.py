"""TW-FINCH (Sarfraz et al., 2021), and FINCH (2019), which is the same without the weight of time.

Each row is linked to its nearest neighbour, the connected groups are averaged, and the same is done to the averages.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from scenessl.actions.counting import MOST_ACTIONS, count_by_pace, sharp_knee
from scenessl.actions.distances import unit_rows, unlikeness
from scenessl.actions.neighbours import first_neighbours
from scenessl.core.errors import require

_SHOTS_IN_A_SCENE = 12
_ROUNDING = 1e-9  # the share of the rows' energy below which their variance is only rounding
_LARGEST_EXPONENT = 50  # of two, for a number in a row, so that float32 holds its square and any video's sum


def _components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The group of each of `count` items, given the pairs that are linked. Numbered in order of first appearance."""
    graph = csr_array((np.ones(len(first), bool), (first, second)), (count, count))
    return connected_components(graph, directed=False)[1]


def _totals(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sum of the values that have each label."""
    members = csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))
    return members @ values


def _within_range(vectors: np.ndarray) -> np.ndarray:
    """Huge rows are divided by a power of two, which changes no cosine."""
    _, exponent = math.frexp(max(float(vectors.max()), -float(vectors.min())))
    return vectors * 2.0 ** (_LARGEST_EXPONENT - exponent) if exponent > _LARGEST_EXPONENT else vectors


def row_times(count: int) -> np.ndarray:
    """Row numbers, nudged so that a tie between the rows before and after falls as the authors' float32 times do."""
    return np.arange(count) + (np.arange(1, count + 1) / count).astype(np.float32)


@dataclass(frozen=True, eq=False)
class _Level:
    labels: np.ndarray
    """The cluster of each of the video's rows."""
    sums: np.ndarray
    """Of each cluster's vectors, which have the same cosines as their means."""
    sizes: np.ndarray
    time_sums: np.ndarray | None
    """Of each cluster's row numbers. None where time has no weight."""

    def __len__(self) -> int:
        return len(self.sums)

    def times(self) -> np.ndarray | None:
        return None if self.time_sums is None else self.time_sums / self.sizes

    def joined(self, groups: np.ndarray) -> "_Level":
        time_sums = None if self.time_sums is None else _totals(groups, self.time_sums)
        return _Level(groups[self.labels], _totals(groups, self.sums), _totals(groups, self.sizes), time_sums)

    def without_copies(self, count: int) -> "_Level":
        """Makes at once the merges that are at no distance, down to `count` at most. A still video has thousands."""
        quick_to_merge_singly = 4 * count + 64
        if len(self) < quick_to_merge_singly:
            return self
        links, lengths = first_neighbours(self.sums, self.times())
        copies = np.flatnonzero((lengths == 0) & (links < np.arange(len(self))))
        copies = copies[np.argsort(links[copies], kind="stable")][: len(self) - count]
        return self.joined(_components(len(self), copies, links[copies]))


class _Merging:
    """A level whose closest two clusters are merged again and again, with each one's neighbour kept up to date."""

    def __init__(self, level: _Level) -> None:
        self.groups = np.arange(len(level))
        """For each of the level's clusters, the lowest that it has been merged with."""
        self._sums, self._sizes = level.sums.astype(np.float64), level.sizes.copy()
        self._time_sums = None if level.time_sums is None else level.time_sums.copy()
        self._units, self._gone = unit_rows(self._sums), np.zeros(len(level), bool)
        self._links, self._lengths = first_neighbours(self._sums, level.times())

    def _relink(self, cluster: int) -> np.ndarray:
        """Finds a cluster's neighbour afresh, and returns its distance to every cluster."""
        distances = unlikeness(self._units @ self._units[cluster])
        if self._time_sums is not None:
            times = self._time_sums / self._sizes
            distances *= np.abs(times - times[cluster])
        distances[self._gone] = distances[cluster] = np.inf
        self._links[cluster], self._lengths[cluster] = distances.argmin(), distances.min()
        return distances

    def _absorb(self, kept: int, lost: int) -> None:
        self._sums[kept] += self._sums[lost]
        self._sizes[kept] += self._sizes[lost]
        if self._time_sums is not None:
            self._time_sums[kept] += self._time_sums[lost]
        self._units[kept] = unit_rows(self._sums[kept : kept + 1])
        self._gone[lost], self._lengths[lost] = True, np.inf
        self.groups = np.where(self.groups == lost, kept, self.groups)

    def merge_closest(self) -> None:
        links, lengths = self._links, self._lengths
        closest = int(lengths.argmin())
        kept, lost = sorted((closest, int(links[closest])))
        self._absorb(kept, lost)
        was_linked = ((links == kept) | (links == lost)) & ~self._gone
        distances = self._relink(kept)
        # Only a cluster whose neighbour has moved away has to search again.
        stale = np.flatnonzero(was_linked & (distances > lengths))
        nearer = (distances < lengths) | ((distances == lengths) & (kept < links))
        links[nearer], lengths[nearer] = kept, distances[nearer]
        for cluster in stale[stale != kept].tolist():
            self._relink(cluster)


def _merges(level: _Level, fewest: int) -> Iterator[tuple[int, np.ndarray]]:
    """Each number of clusters from the level's down to `fewest`, with the group of each of the level's clusters."""
    yield len(level), np.arange(len(level))
    if len(level) > fewest:
        merging = _Merging(level)
        for count in range(len(level) - 1, fewest - 1, -1):
            merging.merge_closest()
            yield count, merging.groups


class Hierarchy:
    """A video's rows at every level of grouping, from many short clusters to a few long ones."""

    def __init__(self, vectors: np.ndarray, temporal: bool = True) -> None:
        rows = np.arange(len(vectors))
        self._vectors = vectors
        self._links, self._lengths = rows, np.zeros(len(rows))
        if len(rows) > 1:
            times = row_times(len(rows)) if temporal else None
            self._links, self._lengths = first_neighbours(vectors, times, published=temporal)
        single_rows = _Level(rows, vectors, np.ones(len(rows)), rows.astype(float) if temporal else None)
        level = single_rows.joined(_components(len(rows), rows, self._links))
        self._levels = [level]
        while len(level) > 1:
            links, _ = first_neighbours(level.sums, level.times())
            level = level.joined(_components(len(level), np.arange(len(level)), links))
            if len(level) > 1:
                self._levels.append(level)

    @property
    def levels(self) -> list[np.ndarray]:
        return [level.labels for level in self._levels]

    def _split_first_level(self, count: int) -> np.ndarray:
        """The paper stops at the first level. Past it, the longest of that level's links are undone."""
        rows = np.arange(len(self._links))
        is_mutual = self._links[self._links] == rows
        linked = rows[~is_mutual | (rows < self._links)]  # each link once
        shortest_first = linked[np.argsort(self._lengths[linked], kind="stable")]
        kept = shortest_first[: max(len(rows) - count, 0)]
        return _components(len(rows), kept, self._links[kept])

    def cut(self, count: int) -> np.ndarray:
        """Exactly `count` clusters, or one for each row if there are fewer rows."""
        if count > len(self._levels[0]):
            return self._split_first_level(count)
        coarsest = next(level for level in reversed(self._levels) if len(level) >= count)
        level = coarsest.without_copies(count)
        groups = next(groups for left, groups in _merges(level, count) if left == count)
        return np.unique(groups, return_inverse=True)[1][level.labels]

    def explained(self, most: int) -> np.ndarray:
        """For 1 cluster, 2 and so on up to `most`, the variance that lies between the clusters."""
        variances = {1: 0.0}
        first = max((place for place, level in enumerate(self._levels) if len(level) >= most), default=0)
        for whole_level in self._levels[first:]:
            level = whole_level.without_copies(most)
            mean = level.sums.sum(axis=0, dtype=np.float64) / level.sizes.sum()
            centred = level.sums - level.sizes[:, None] * mean
            for count, groups in _merges(level, 2):
                if 1 < count <= most:
                    sums = _totals(groups, centred)
                    variances[count] = (np.vecdot(sums, sums) / np.bincount(groups, level.sizes).clip(1)).sum()
        return np.array([variances[count] for count in sorted(variances)])

    def _continued(self, explained: np.ndarray) -> np.ndarray:
        """On past the first level, which may itself be the knee, in a line to one cluster for each row."""
        vectors, rows = self._vectors, len(self._vectors)
        mean = vectors.mean(axis=0, dtype=np.float64)
        whole = np.einsum("ij,ij->", vectors, vectors, dtype=np.float64) - rows * (mean @ mean)
        counts = np.arange(len(explained), min(MOST_ACTIONS, rows)) + 1
        return np.append(explained, np.interp(counts, [len(explained), rows], [explained[-1], whole]))

    def natural_count(self) -> int:
        """The number of clusters that stand clearly apart or, where none do, of actions that the video has time for."""
        explained, rows = self.explained(MOST_ACTIONS), len(self._vectors)
        energy = np.square(self._levels[-1].sums, dtype=np.float64).sum() / rows
        if explained[-1] <= _ROUNDING * energy:
            return 1
        if len(explained) < min(MOST_ACTIONS, rows):
            explained = self._continued(explained)
        return sharp_knee(explained) or count_by_pace(self._vectors)


def twfinch(vectors: ArrayLike, k: int | None = None, plain: bool = False) -> np.ndarray:
    """Divides a video's rows into actions, with no training. Gives each row's cluster, numbered from 0.

    Args:
        vectors: `[row, dim]`, in order of time.
        k: The number of clusters. By default it is chosen from the rows.
        plain: Use plain FINCH, which takes no account of time.
    """
    rows = np.asarray(vectors)
    require(rows.ndim == 2 and rows.size, f"the vectors have the shape {rows.shape}, but must be [row, dim]")
    require(rows.dtype.kind in "biuf" and np.isfinite(rows).all(), "the vectors must all be finite numbers")
    require(k is None or k > 0, f"k is {k}, but must be above 0")
    hierarchy = Hierarchy(_within_range(rows), temporal=not plain)
    return hierarchy.cut(k or hierarchy.natural_count())


def scene_scores(vectors: np.ndarray, scenes: int | None) -> np.ndarray:
    """For each cut, above one half where TW-FINCH puts its shots apart; the higher, the more levels that do so."""
    hierarchy = Hierarchy(vectors)
    count = scenes or max(round(len(vectors) / _SHOTS_IN_A_SCENE), 1)
    apart = np.diff(hierarchy.cut(count)) != 0
    depth = sum(np.diff(labels) != 0 for labels in hierarchy.levels)
    units = unit_rows(vectors)
    unlike = (1 - np.vecdot(units[:-1], units[1:])).clip(0, 2)
    tie_breaker = (unlike + 0.1) / 2.2  # strictly between 0 and 1
    return (apart + (depth + tie_breaker) / (len(hierarchy.levels) + 1)) / 2
