"""Every row's exact nearest neighbour under (1 - cosine) x |time difference|, with no matrix of all pairs.

The rows beside a row bound its distance from above, and a projection on a few principal directions bounds every
other from below. Only the pairs that these bounds leave open are measured: those nearby in time are sifted in a band,
and those further off are looked up in a k-d tree.
"""

import numpy as np
from scipy.spatial import KDTree

from scenessl.runtime.machine import cores

_STEP = 2.0**-40
_SLACK = 4 * _STEP
_BAND_AXES, _TREE_AXES = 20, 14
_ROWS, _COLUMNS = 64, 2048


def _scales(rows: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.vecdot(rows, rows))
    return 1 / np.where(lengths > 0, lengths, 1)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """In float64, since in float32 the cosines of a still picture's frames are rounding noise."""
    rows = vectors.astype(np.float64)
    return rows * _scales(rows)[:, None]


def unlikeness(cosines: np.ndarray, floors: np.ndarray | float = 0) -> np.ndarray:
    """1 - cosine, rounded to 12 places so that equal pairs tie whatever order they were summed in."""
    return np.maximum(np.rint((1 - cosines) / _STEP) * _STEP, floors)


def _axes(vectors: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Orthonormal, and close to the principal directions. Any others would be as exact, but slower."""
    sample = unit_rows(vectors[:: len(vectors) // 256 + 1])
    sample -= sample.mean(axis=0)
    axes = random.normal(size=(sample.shape[1], _BAND_AXES))
    return np.linalg.qr(sample.T @ (sample @ (sample.T @ (sample @ axes))))[0]


def _survey(vectors: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each row's scale to unit length; and in `order`, its projection, its cosine with the next and its copies' key."""
    random = np.random.default_rng(0)
    axes = np.hstack([_axes(vectors, random), random.normal(size=(vectors.shape[1], 2))])
    points, cosines = np.empty((len(order), axes.shape[1])), np.empty(len(order) - 1)
    scales = np.empty(len(order))
    for start in range(0, len(order), 2 * _ROWS):
        rows = vectors[own := order[start : start + 2 * _ROWS + 1]].astype(np.float64)
        scales[own] = scale = _scales(rows)
        points[start : start + len(rows)] = rows @ axes * scale[:, None]
        cosines[start : start + len(rows) - 1] = np.vecdot(rows[:-1], rows[1:]) * scale[:-1] * scale[1:]
    # A row of zeros is at distance 1 from all, so scattering such rows near the origin keeps the bound and tightens it.
    blank = ~points.any(axis=1)
    points[blank] = 0.4 * unit_rows(random.normal(size=(blank.sum(), points.shape[1])))
    return scales, points[:, :-2], cosines, (points[:, -2] + 1j * points[:, -1]).round(8)


def _first_copies(keys: np.ndarray, order: np.ndarray) -> np.ndarray:
    """For each place in `order`, the place of the lowest other row with the same key, or -1."""
    ranked = np.lexsort((order, keys.imag, keys.real))
    opens = np.append(True, keys[ranked][1:] != keys[ranked][:-1])
    first = ranked[np.flatnonzero(opens)][opens.cumsum() - 1]
    second = np.where(np.append(opens[1:], True), -1, np.roll(ranked, -1))
    copies = np.empty_like(order)
    copies[ranked] = np.where(opens, second, first)
    return copies


def residues(vectors: np.ndarray) -> np.ndarray:
    """The distance that a float32 matrix product finds between each row and a copy of it: 0, or about 1e-7."""
    rows = vectors.astype(np.float32)
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(1e-30)[:, None]
    total = np.zeros(len(rows), np.float32)
    for column in rows.T:
        total = (total + column.astype(np.float64) ** 2).astype(np.float32)
    return (1 - total.astype(np.float64)).clip(0)


def first_neighbours(
    vectors: np.ndarray, times: np.ndarray | None, published: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest other row, ties going to the lowest, and its distance. Without `times`, the cosine decides.

    If `published`, a row that has copies is no nearer to any row than its `residues`, as in the authors' code.
    """
    count = len(vectors)
    order = np.arange(count) if times is None else np.argsort(times, kind="stable")
    clock = None if times is None else times[order]
    scales, points, cosines, keys = _survey(vectors, order)
    copies, floors = _first_copies(keys, order), np.zeros(count)
    if published and (copied := np.flatnonzero(copies >= 0)).size:
        originals, which = np.unique(np.minimum(order[copied], order[copies[copied]]), return_inverse=True)
        parts = np.array_split(originals, len(originals) // _COLUMNS + 1)
        floors[copied] = np.concatenate([residues(vectors[part]) for part in parts])[which]
    open_rows = (copies < 0) | (floors > 0)
    steps = 1 if clock is None else np.diff(clock)
    ahead, behind = (unlikeness(cosines, own) * steps for own in (floors[:-1], floors[1:]))
    bounds = np.minimum(np.append(ahead, np.inf), np.append(np.inf, behind))

    reach, far = count, np.zeros(count, bool)
    if clock is not None:
        # The less of a step the tree's axes see, the further the band must go before the tree can rule rows out.
        coarse = np.ascontiguousarray(points[:, :_TREE_AXES])
        seen = np.square(np.diff(coarse, axis=0)).sum(axis=1) / 2
        hidden = np.quantile((1 - cosines + _SLACK) / (seen + _SLACK), 0.95)
        reach = int(np.clip(hidden * max(count / 2000, 7), 2 * _ROWS, 8192))
        padded = np.pad(clock, reach + 1, constant_values=(-np.inf, np.inf))
        gaps = np.minimum(clock - padded[:count], padded[-count:] - clock).clip(1e-300)
        radii = np.sqrt(2 * (bounds / gaps + _SLACK))
        if reach < count:
            tree, asked = KDTree(coarse, balanced_tree=False), open_rows & (bounds / gaps > floors)
            far[asked] = tree.query_ball_point(coarse[asked], radii[asked], return_length=True, workers=cores()) > 1

    # With these columns, one product gives half the squared distance, a little understated, over the row's bound.
    halves, ones = np.vecdot(points, points)[:, None] / 2, np.ones((count, 1))
    left, right = np.hstack([-points, halves - _SLACK, ones]), np.hstack([points, ones, halves])
    left /= bounds.clip(1e-100)[:, None]
    links, lengths = np.zeros(count, np.int64), np.full(count, np.inf)
    for start in range(0, count, _ROWS):
        here = slice(start, end := min(start + _ROWS, count))
        band = slice(max(start - reach, 0), end + reach)
        least = left[here][open_rows[here]] @ right[band].T
        # Each column is first judged by its time from the nearest of these rows, which rules out nearly all.
        apart = 1 if clock is None else np.maximum(clock[start] - clock[band], clock[band] - clock[end - 1]).clip(0)
        near = np.flatnonzero(least.min(axis=0, initial=1e100) * apart <= 1)
        apart = 1 if clock is None else np.abs(clock[here][open_rows[here], None] - clock[band][near])
        wanted = [band.start + near[(least[:, near] * apart <= 1).any(axis=0)], copies[here][~open_rows[here]]]
        if clock is not None:  # rows at one time are at no distance, which may tie with a copy
            wanted.append(np.arange(clock.searchsorted(clock[start]), clock.searchsorted(clock[end - 1], "right")))
        for row in start + np.flatnonzero(far[here]):
            wanted.append(np.array(tree.query_ball_point(coarse[row], radii[row])))
        rows, columns = order[here], np.unique(order[np.concatenate(wanted)])
        ours = vectors[rows].astype(np.float64)
        for part in np.split(columns, range(_COLUMNS, len(columns), _COLUMNS)):
            found = unlikeness(
                ours @ vectors[part].astype(np.float64).T * scales[rows, None] * scales[part], floors[here, None]
            )
            found *= 1 if times is None else np.abs(times[rows, None] - times[part])
            found[rows[:, None] == part] = np.inf
            nearest = found.min(axis=1)
            nearer = nearest < lengths[rows]
            links[rows[nearer]], lengths[rows[nearer]] = part[found.argmin(axis=1)[nearer]], nearest[nearer]
    return links, lengths
