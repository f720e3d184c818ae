"""TW-FINCH (Sarfraz et al., 2021), and FINCH (2019), which is the same without the weight of time.

Each row is linked to its nearest neighbour, the connected groups are averaged, and the same is done to the averages.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from scenessl.actions.neighbours import first_neighbours, unit_rows, unlikeness

_MOST_ACTIONS = 25
_FEW = 64
_SHOTS_IN_A_SCENE = 12


def _components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Numbered in order of first appearance."""
    return connected_components(csr_array((np.ones(len(first), bool), (first, second)), (count, count)), False)[1]


def _totals(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    return csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels))))) @ values


def row_times(count: int) -> np.ndarray:
    """Row numbers, nudged so that a tie between the rows before and after falls as the authors' float32 times do."""
    return np.arange(count) + (np.arange(1, count + 1) / count).astype(np.float32)


@dataclass(frozen=True, eq=False)
class _Level:
    labels: np.ndarray
    """The cluster of each of the video's rows."""
    sums: np.ndarray
    """Of each cluster's vectors, which have the same cosines as their means."""
    tallies: np.ndarray
    """`[cluster, 2]`: how many rows it has, and the sum of their places."""

    def __len__(self) -> int:
        return len(self.sums)

    def joined(self, groups: np.ndarray) -> "_Level":
        return _Level(groups[self.labels], _totals(groups, self.sums), _totals(groups, self.tallies))


class Hierarchy:
    """A video's rows at every level of grouping, from many short clusters to a few long ones."""

    def __init__(self, vectors: np.ndarray, temporal: bool = True) -> None:
        self._temporal, places = temporal, np.arange(len(vectors))
        level = _Level(places, vectors, np.column_stack([np.ones(len(places)), places]))
        self._levels: list[_Level] = []
        self._links, self._lengths = places, np.zeros(len(places))
        while len(level) > 1:
            if self._levels:
                links, _ = first_neighbours(level.sums, self._times(level.tallies))
            else:
                links, self._lengths = first_neighbours(vectors, row_times(len(places)) if temporal else None, temporal)
                self._links = links
            level = level.joined(_components(len(level), np.arange(len(level)), links))
            self._levels.append(level)
        # The last level is one cluster, and is kept only where there is no other.
        self._levels = self._levels[:-1] or [level]

    @property
    def levels(self) -> list[np.ndarray]:
        return [level.labels for level in self._levels]

    def _times(self, tallies: np.ndarray) -> np.ndarray | None:
        return tallies[:, 1] / tallies[:, 0] if self._temporal else None

    def _without_copies(self, level: _Level, count: int) -> _Level:
        """Makes at once the merges that are at no distance, down to `count` at most. A still video has thousands."""
        if len(level) < 4 * count + _FEW:
            return level
        links, lengths = first_neighbours(level.sums, self._times(level.tallies))
        copies = np.flatnonzero((lengths == 0) & (links < np.arange(len(level))))
        copies = copies[np.argsort(links[copies], kind="stable")][: len(level) - count]
        return level.joined(_components(len(level), copies, links[copies]))

    def _merges(self, level: _Level) -> Iterator[np.ndarray]:
        """The group of each of the level's clusters: first as they are, then after each merge of the closest pair."""
        yield (groups := np.arange(len(level)))
        sums, tallies = level.sums.astype(np.float64), level.tallies.copy()
        units, gone = unit_rows(sums), np.zeros(len(level), bool)
        links, lengths = first_neighbours(sums, self._times(tallies))

        def relink(row: int) -> np.ndarray:
            times = self._times(tallies)
            found = unlikeness(units @ units[row]) * (1 if times is None else np.abs(times - times[row]))
            found[gone] = found[row] = np.inf
            links[row], lengths[row] = found.argmin(), found.min()
            return found

        for _ in range(len(level) - 1):
            kept, lost = sorted((first := int(lengths.argmin()), int(links[first])))
            sums[kept] += sums[lost]
            tallies[kept] += tallies[lost]
            units[kept], gone[lost], lengths[lost] = unit_rows(sums[kept : kept + 1]), True, np.inf
            linked = ((links == kept) | (links == lost)) & ~gone
            stale = np.flatnonzero(linked & ((found := relink(kept)) > lengths))
            nearer = (found < lengths) | ((found == lengths) & (kept < links))
            links[nearer], lengths[nearer] = kept, found[nearer]
            for row in stale[stale != kept].tolist():
                relink(row)
            yield (groups := np.where(groups == lost, kept, groups))

    def cut(self, count: int) -> np.ndarray:
        """Exactly `count` clusters, or one for each row if there are fewer rows."""
        rows = np.arange(len(self._links))
        if count > len(self._levels[0]):
            # The paper stops at the first level. Past it, the longest of that level's links are undone.
            edges = rows[(self._links[self._links] != rows) | (rows < self._links)]
            edges = edges[np.argsort(self._lengths[edges], kind="stable")][: max(len(rows) - count, 0)]
            return _components(len(rows), edges, self._links[edges])
        level = self._without_copies(next(own for own in self._levels[::-1] if len(own) >= count), count)
        groups = next(groups for done, groups in enumerate(self._merges(level)) if len(level) - done == count)
        return np.unique(groups, return_inverse=True)[1][level.labels]

    def explained(self, most: int) -> np.ndarray:
        """For 1 cluster, 2 and so on up to `most`, the variance that lies between the clusters."""
        found = {1: 0.0}
        first = max((place for place, level in enumerate(self._levels) if len(level) >= most), default=0)
        for level in (self._without_copies(own, most) for own in self._levels[first:]):
            sizes = level.tallies[:, 0]
            centred = level.sums - sizes[:, None] * level.sums.sum(axis=0, dtype=np.float64) / sizes.sum()
            for done, groups in enumerate(self._merges(level) if len(level) > 1 else []):
                if 1 < len(level) - done <= most:
                    sums = _totals(groups, centred)
                    found[len(level) - done] = (np.vecdot(sums, sums) / np.bincount(groups, sizes).clip(1)).sum()
        return np.array([found[count] for count in sorted(found)])

    def natural_count(self) -> int:
        """The knee of the explained variance: past it, another cluster adds less than the average one does."""
        explained = self.explained(_MOST_ACTIONS)
        if explained[-1] < 1e-9 * np.square(self._levels[-1].sums, dtype=np.float64).sum() / len(self._links):
            return 1  # all that varies is rounding
        return int((explained - np.linspace(0, explained[-1], len(explained))).argmax()) + 1


def scene_scores(vectors: np.ndarray, scenes: int | None) -> np.ndarray:
    """For each cut, above one half where TW-FINCH puts its shots apart; the higher, the more levels that do so."""
    hierarchy = Hierarchy(vectors)
    apart = np.diff(hierarchy.cut(scenes or max(round(len(vectors) / _SHOTS_IN_A_SCENE), 1))) != 0
    depth = sum(np.diff(labels) != 0 for labels in hierarchy.levels)
    units = unit_rows(vectors)
    unlike = (1 - np.vecdot(units[:-1], units[1:])).clip(0, 2)
    return (apart + (depth + (unlike + 0.1) / 2.2) / (len(hierarchy.levels) + 1)) / 2
