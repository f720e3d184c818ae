"""What one pass over the rows tells the neighbour search. A *place* is a row's rank in order of time."""

from dataclasses import dataclass

import numpy as np

from scenessl.actions.distances import residues, unit_rows, unit_scales, unlikeness

NO_COPY = -1

_AXES = 20
_SAMPLE = 256  # rows that the axes are fitted to
_SURVEYED_AT_ONCE, _RESIDUES_AT_ONCE = 128, 2048
_KEY_DECIMALS = 8
_BLANK_RADIUS = 0.4  # so that a blank row's point is within the square root of 2 of every other point


@dataclass(frozen=True, eq=False)
class Survey:
    order: np.ndarray
    """The row at each place."""
    clock: np.ndarray | None
    """The time of each place."""
    scales: np.ndarray
    """What gives each *row* the length 1."""
    points: np.ndarray
    """`[place, axis]`: unit rows, projected. Half the squared distance of two points is at most 1 - cosine."""
    cosines: np.ndarray
    """Of each place with the next."""
    copies: np.ndarray
    """For each place, the place of the lowest other row that equals it, or `NO_COPY`."""
    floors: np.ndarray
    """The least unlikeness that each place can have to any other."""
    bounds: np.ndarray
    """The distance from each place to the nearer of the two beside it. Its neighbour is no further away."""
    unsettled: np.ndarray
    """False where a copy is at no distance, so that there is nothing to search for."""


def _principal_axes(vectors: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Orthonormal, and close to the principal directions. Any others would be as exact, but slower."""
    sample = unit_rows(vectors[:: len(vectors) // _SAMPLE + 1])
    sample -= sample.mean(axis=0)
    axes = random.normal(size=(sample.shape[1], _AXES))
    for _ in range(2):  # power iterations
        axes = sample.T @ (sample @ axes)
    return np.linalg.qr(axes)[0]


def _project(vectors: np.ndarray, order: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A survey's `scales`, `points` and `cosines`, without a float64 copy of all the rows."""
    scales, points, cosines = np.empty(len(order)), np.empty((len(order), axes.shape[1])), np.empty(len(order) - 1)
    for start in range(0, len(order), _SURVEYED_AT_ONCE):
        numbers = order[start : start + _SURVEYED_AT_ONCE + 1]  # one more, for the last cosine
        rows = vectors[numbers].astype(np.float64)
        scales[numbers] = scale = unit_scales(rows)
        points[start : start + len(rows)] = rows @ axes * scale[:, None]
        cosines[start : start + len(rows) - 1] = np.vecdot(rows[:-1], rows[1:]) * scale[:-1] * scale[1:]
    return scales, points, cosines


def _first_copies(keys: np.ndarray, order: np.ndarray) -> np.ndarray:
    """A survey's `copies`, from `[place, 2]` keys that only equal rows share."""
    ranked = np.lexsort((order, keys[:, 1], keys[:, 0]))
    opens_group = np.append(True, (keys[ranked[1:]] != keys[ranked[:-1]]).any(axis=1))
    closes_group = np.append(opens_group[1:], True)
    first_of_group = ranked[opens_group][opens_group.cumsum() - 1]
    next_in_group = np.where(closes_group, NO_COPY, np.roll(ranked, -1))
    copies = np.empty_like(order)
    copies[ranked] = np.where(opens_group, next_in_group, first_of_group)
    return copies


def _published_floors(vectors: np.ndarray, order: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """The `residues` of the places that have copies, worked out once for each set of copies."""
    floors = np.zeros(len(order))
    copied = np.flatnonzero(copies != NO_COPY)
    if len(copied):
        originals, which = np.unique(np.minimum(order[copied], order[copies[copied]]), return_inverse=True)
        parts = np.array_split(originals, len(originals) // _RESIDUES_AT_ONCE + 1)
        floors[copied] = np.concatenate([residues(vectors[part]) for part in parts])[which]
    return floors


def _bounds(cosines: np.ndarray, clock: np.ndarray | None, floors: np.ndarray) -> np.ndarray:
    seconds = 1 if clock is None else np.diff(clock)
    to_next = unlikeness(cosines, floors[:-1]) * seconds
    to_previous = unlikeness(cosines, floors[1:]) * seconds
    return np.minimum(np.append(to_next, np.inf), np.append(np.inf, to_previous))


def survey_rows(vectors: np.ndarray, times: np.ndarray | None, published: bool) -> Survey:
    order = np.arange(len(vectors)) if times is None else np.argsort(times, kind="stable")
    clock = None if times is None else times[order]
    random = np.random.default_rng(0)
    # The last two axes are random, and give the keys by which copies are recognised.
    axes = np.hstack([_principal_axes(vectors, random), random.normal(size=(vectors.shape[1], 2))])
    scales, points, cosines = _project(vectors, order, axes)
    # A row of zeros is at distance 1 from all, so scattering such rows near the origin keeps the bound and tightens it.
    blank = ~points.any(axis=1)
    points[blank] = _BLANK_RADIUS * unit_rows(random.normal(size=(blank.sum(), points.shape[1])))
    copies = _first_copies(points[:, -2:].round(_KEY_DECIMALS), order)
    floors = _published_floors(vectors, order, copies) if published else np.zeros(len(order))
    unsettled = (copies == NO_COPY) | (floors > 0)
    bounds = _bounds(cosines, clock, floors)
    return Survey(order, clock, scales, points[:, :-2], cosines, copies, floors, bounds, unsettled)
