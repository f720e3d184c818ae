"""Stretches of a library that look alike, by locality-sensitive hashing (Charikar, 2002).

A step's code is the signs of random projections of its picture. Steps whose codes start alike are brought together by
sorting, and each is compared with only a few of its neighbours.
"""

from collections.abc import Iterable, Iterator

import numpy as np

CELL = 64
"""The steps in a stretch."""
_MOST_CELLS = 2**32
_TABLES, _KEY_BITS = 16, 32
"""A code is this many keys, each of so many bits. The steps are sorted by each key in turn."""
_NEIGHBOURS = 4
"""Each step is compared with this many that follow it in that order."""
_MOST_DIFFERENT = 0.16
"""The share of bits in which two codes may differ, which is that of a cosine of 0.88."""
_PARTNERS = 6
"""The earlier stretches that are kept for each stretch."""
_LEAST_LENGTH = 0.9
"""A shorter vector is of a blank picture."""


def _codes(looks: np.ndarray) -> np.ndarray:
    """`[step, table]` keys."""
    planes = np.random.default_rng(0).standard_normal((looks.shape[1], _TABLES * _KEY_BITS), np.float32)
    return np.packbits(looks @ planes > 0, axis=1).view(np.uint32)


def _close_pairs(codes: np.ndarray, cells: np.ndarray, table: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of cells, each as one number, and the bits in which a step of each differs."""
    # Of a cell's steps with one key, one is enough. Among equal keys the order is random, and differs by table.
    keys = codes[:, table]
    changes = np.flatnonzero(np.append(True, (keys[1:] != keys[:-1]) | (cells[1:] != cells[:-1])))
    changes = np.random.default_rng(table).permutation(changes)
    steps = changes[np.argsort(keys[changes], kind="stable")]
    ordered, ordered_cells = codes[steps].view(np.uint64), cells[steps]
    for distance in range(1, _NEIGHBOURS + 1):
        different = np.bitwise_count(ordered[distance:] ^ ordered[:-distance]).sum(axis=1)
        close = np.flatnonzero(different <= _MOST_DIFFERENT * _TABLES * _KEY_BITS)
        ours, theirs = ordered_cells[close], ordered_cells[close + distance]
        yield np.maximum(ours, theirs) * _MOST_CELLS + np.minimum(ours, theirs), different[close]


def _closest(pairs: np.ndarray, different: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair once, at its least difference."""
    order = np.lexsort((different, pairs))
    pairs, firsts = np.unique(pairs[order], return_index=True)
    return pairs, different[order][firsts]


def _closest_cells(codes: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Over all the tables: the earlier and the later cell of each close pair, and the bits in which they differ."""
    pairs, different = np.zeros(0, np.int64), np.zeros(0, np.uint64)
    for table in range(_TABLES):
        more_pairs, more_different = zip(*_close_pairs(codes, cells, table))
        pairs, different = _closest(np.concatenate([pairs, *more_pairs]), np.concatenate([different, *more_different]))
    later, earlier = np.divmod(pairs, _MOST_CELLS)
    return earlier, later, different


def _best_of_each(groups: np.ndarray, different: np.ndarray) -> np.ndarray:
    """The places of the `_PARTNERS` least different pairs in each group."""
    order = np.lexsort((different, groups))
    rank = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return order[rank < _PARTNERS]


def propose(films: Iterable[np.ndarray]) -> Iterator[tuple[tuple[int, int], np.ndarray]]:
    """From each film's `[step, dim]` unit vectors: pairs of films, the earlier first, each with pairs of cells."""
    film_codes, film_cells, first_cells = [], [], [0]
    for looks in films:
        steps = np.flatnonzero(np.linalg.norm(looks, axis=1) > _LEAST_LENGTH)
        film_codes.append(_codes(looks[steps]))
        film_cells.append(first_cells[-1] + steps // CELL)
        first_cells.append(first_cells[-1] + len(looks) // CELL + 1)
    if not sum(map(len, film_cells)):
        return
    codes = np.concatenate(film_codes)
    del film_codes
    earlier, later, different = _closest_cells(codes, np.concatenate(film_cells))
    if not len(different):
        return

    firsts = np.array(first_cells)
    earlier_film, later_film = firsts.searchsorted([earlier, later], "right") - 1
    # A long take is like itself throughout, which must not crowd out its likeness to other films.
    kept = _best_of_each(2 * later + (earlier_film == later_film), different)
    proposals = np.column_stack([later_film, earlier_film, earlier - firsts[earlier_film], later - firsts[later_film]])
    proposals = np.unique(proposals[kept], axis=0)
    new_films = np.flatnonzero(np.diff(proposals[:, :2], axis=0).any(axis=1)) + 1
    for group in np.split(proposals, new_films):
        yield (int(group[0, 1]), int(group[0, 0])), group[:, 2:]
