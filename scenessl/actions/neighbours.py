"""Every row's exact nearest neighbour under (1 - cosine) x |time difference|, with no matrix of all pairs.

The rows beside a row bound its distance from above, and a projection on a few principal directions bounds every
other from below. Only the pairs that these bounds leave open are measured: those nearby in time are sifted in a band,
and those further off are looked up in a k-d tree.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import ThreadpoolController

from scenessl.actions.distances import STEP, unlikeness
from scenessl.actions.survey import Survey, survey_rows
from scenessl.runtime.machine import cores

_SLACK = 4 * STEP  # keeps rounding from ruling out a pair that ties
_TREE_AXES = 14
_BLOCK, _MEASURED_AT_ONCE = 64, 2048
# These trade the band's work against the tree's, and change no result.
_LEAST_REACH, _MOST_REACH = 128, 8192
_LEAST_REACH_FACTOR, _ROWS_PER_REACH_FACTOR = 7, 2000
_HIDDEN_QUANTILE = 0.95
_MOST_THREADS = 4  # more would only wait for Python's lock
_BLOCKS_FOR_A_THREAD = 32

# The products are too small to share out. BLAS's threads would spin between them, and stall a busy machine.
_ONE_BLAS_THREAD = ThreadpoolController().wrap(limits=1, user_api="blas")


def _band_reach(survey: Survey) -> int:
    """The places on each side that the band covers. The less of a step the tree's axes see, the more it needs."""
    count = len(survey.order)
    if survey.clock is None:
        return count
    seen = np.square(np.diff(survey.points[:, :_TREE_AXES], axis=0)).sum(axis=1) / 2
    hidden = np.quantile((1 - survey.cosines + _SLACK) / (seen + _SLACK), _HIDDEN_QUANTILE)
    factor = max(count / _ROWS_PER_REACH_FACTOR, _LEAST_REACH_FACTOR)
    return int(np.clip(hidden * factor, _LEAST_REACH, _MOST_REACH))


class _Band:
    """Finds the places within `reach` of a block that could be the neighbour of one of its rows."""

    def __init__(self, survey: Survey, reach: int) -> None:
        self._survey, self._reach = survey, reach
        # With these columns, one product gives half the squared distance, a little understated, over the row's bound.
        points = survey.points
        halves, ones = np.vecdot(points, points)[:, None] / 2, np.ones((len(points), 1))
        self._left = np.hstack([-points, halves - _SLACK, ones])
        self._left /= survey.bounds.clip(1e-100)[:, None]
        self._right = np.hstack([points, ones, halves])

    def candidates(self, block: slice) -> np.ndarray:
        clock, unsettled = self._survey.clock, self._survey.unsettled[block]
        band = slice(max(block.start - self._reach, 0), block.stop + self._reach)
        # A pair stays open if this, times its time apart, is at most 1.
        shares = self._left[block][unsettled] @ self._right[band].T
        least = shares.min(axis=0, initial=1e100)
        if clock is None:
            return band.start + np.flatnonzero(least <= 1)
        # Each column is first judged by its time from the nearest row of the block, which rules out nearly all.
        from_block = np.maximum(clock[block.start] - clock[band], clock[band] - clock[block.stop - 1]).clip(0)
        near = np.flatnonzero(least * from_block <= 1)
        from_rows = np.abs(clock[block][unsettled, None] - clock[band][near])
        return band.start + near[(shares[:, near] * from_rows <= 1).any(axis=0)]


class _Tree:
    """Finds the places beyond `reach` that look so much like a row that they could still be its neighbour."""

    def __init__(self, survey: Survey, reach: int) -> None:
        count, clock = len(survey.order), survey.clock
        self._has_lookalike = np.zeros(count, bool)
        if clock is None or reach >= count:
            return
        from scipy.spatial import KDTree  # slow to import, and a short video needs none

        padded = np.pad(clock, reach + 1, constant_values=(-np.inf, np.inf))
        time_past_band = np.minimum(clock - padded[:count], padded[-count:] - clock).clip(1e-300)
        most_unlike = survey.bounds / time_past_band
        self._radii = np.sqrt(2 * (most_unlike + _SLACK))
        self._points = np.ascontiguousarray(survey.points[:, :_TREE_AXES])
        self._tree = KDTree(self._points, balanced_tree=False)
        asked = survey.unsettled & (most_unlike > survey.floors)
        found = self._tree.query_ball_point(
            self._points[asked], self._radii[asked], return_length=True, workers=cores()
        )
        self._has_lookalike[asked] = found > 1  # each point finds itself

    def candidates(self, block: slice) -> list[np.ndarray]:
        places = block.start + np.flatnonzero(self._has_lookalike[block])
        return [np.array(self._tree.query_ball_point(self._points[place], self._radii[place])) for place in places]


def _at_no_distance(survey: Survey, block: slice) -> list[np.ndarray]:
    """The copies of a block's rows, and the rows at the same times, which may tie with a copy."""
    copies, clock = survey.copies[block][~survey.unsettled[block]], survey.clock
    if clock is None:
        return [copies]
    first, last = clock[block.start], clock[block.stop - 1]
    return [copies, np.arange(clock.searchsorted(first), clock.searchsorted(last, "right"))]


def _nearest_among(
    vectors: np.ndarray, times: np.ndarray | None, survey: Survey, block: slice, candidates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Measures a block's rows against the candidate places. Gives each one's nearest row, and its distance."""
    rows, others = survey.order[block], np.unique(survey.order[candidates])
    exact = vectors[rows].astype(np.float64)
    links, lengths = np.zeros(len(rows), np.int64), np.full(len(rows), np.inf)
    for start in range(0, len(others), _MEASURED_AT_ONCE):
        columns = others[start : start + _MEASURED_AT_ONCE]
        cosines = exact @ vectors[columns].astype(np.float64).T * survey.scales[rows, None] * survey.scales[columns]
        distances = unlikeness(cosines, survey.floors[block, None])
        if times is not None:
            distances *= np.abs(times[rows, None] - times[columns])
        distances[rows[:, None] == columns] = np.inf
        least = distances.min(axis=1)
        nearer = least < lengths
        links[nearer] = columns[distances.argmin(axis=1)[nearer]]
        lengths[nearer] = least[nearer]
    return links, lengths


@_ONE_BLAS_THREAD
def first_neighbours(
    vectors: np.ndarray, times: np.ndarray | None, published: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest other row, ties going to the lowest, and its distance. Without `times`, the cosine decides.

    If `published`, a row that has copies is no nearer to any row than its `residues`, as in the authors' code.
    """
    count = len(vectors)
    survey = survey_rows(vectors, times, published)
    reach = _band_reach(survey)
    tree, band = _Tree(survey, reach), _Band(survey, reach)
    links, lengths = np.empty(count, np.int64), np.empty(count)

    def search(start: int) -> None:
        block = slice(start, min(start + _BLOCK, count))
        candidates = np.concatenate([band.candidates(block), *tree.candidates(block), *_at_no_distance(survey, block)])
        rows = survey.order[block]
        links[rows], lengths[rows] = _nearest_among(vectors, times, survey, block, candidates)

    starts = range(0, count, _BLOCK)
    with ThreadPoolExecutor(min(cores(), _MOST_THREADS, len(starts) // _BLOCKS_FOR_A_THREAD + 1)) as pool:
        list(pool.map(search, starts))
    return links, lengths
