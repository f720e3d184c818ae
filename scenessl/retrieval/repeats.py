"""Footage that appears twice, found from each film's glimpses: `[step, h, w]` tiny pictures at 8 a second.

Hashing proposes pairs of stretches that look alike, a fixed number for each stretch, so the work grows with the length
of the library and not with its square. Each pair is then aligned. Two takes from one camera position look alike too,
so what counts as evidence is that the pictures also change alike.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from scenessl.retrieval.proposals import CELL, propose

_ROWS, _COLUMNS = 8, 12
"""Of the frequencies that describe a picture."""
_WHITENING = 0.75
"""Each frequency is weighted by this power of itself, or else every picture with a sky would look like every other."""
_LEAST_CONTRAST = 60
"""A picture with less than this, as the length of its weighted frequencies, counts as partly blank."""
_ALIKE = 0.8
"""The least cosine between two copies of a picture."""
_SLACK_FOR_CHANGE = 0.1
"""It falls by this much of the squared change, since in fast movement a sixteenth of a second shows."""
_ALIKE_IF_STILL = 0.97
"""The least cosine where there is no movement to go by."""
_NOISE = 1e-3
"""The squared change from step to step that compression alone gives."""
_NEEDED_AGREEMENT = 0.55
"""A pair of steps is evidence for reuse by as much as its agreement exceeds this."""
_STILL_AGREEMENT = 0.7
"""What two pictures count for that are the same and do not move, where the same movement counts for 1."""
_DOUBTFUL_AGREEMENT = 0.5
"""And two that are only alike, and do not move."""
_UNLIKE = -1.0
"""The evidence of two pictures that are not alike."""
_LEAST_EVIDENCE = 1.5
"""Summed along an alignment, for it to be followed up."""
_LOST_EVIDENCE = 16
"""A repeat is followed no further once its summed evidence has fallen this far from its peak."""
_MARGIN = 16
"""Steps around a proposed stretch that are aligned with it."""
_NEW_TAKE = 0.7
"""A cosine below this, across a quarter of a second, ends a take."""
_LEAST_APART = 12
"""In steps. Fast movement passes for a run of takes, each of which is like the next."""
_OPEN_FILMS = 16
"""How many films are kept in memory."""


@dataclass(frozen=True)
class Repeat:
    """In steps. The first place is the earlier in the library."""

    film: int
    start: int
    other_film: int
    other_start: int
    length: int
    evidence: float
    likeness: float


@cache
def _basis(height: int, width: int) -> np.ndarray:
    """`[pixel, frequency]`: a weighted cosine transform, without the mean brightness."""
    down = np.cos(np.pi * np.outer(np.arange(height) + 0.5, np.arange(_ROWS)) / height)
    across = np.cos(np.pi * np.outer(np.arange(width) + 0.5, np.arange(_COLUMNS)) / width)
    basis = np.kron(down / np.linalg.norm(down, axis=0), across / np.linalg.norm(across, axis=0))
    frequencies = np.hypot(*np.indices((_ROWS, _COLUMNS))).ravel()
    return (basis * frequencies**_WHITENING)[:, 1:].astype(np.float32)


class _Film:
    def __init__(self, glimpses: np.ndarray) -> None:
        frequencies = glimpses.reshape(len(glimpses), -1).astype(np.float32) @ _basis(*glimpses.shape[1:])
        # Two copies are seldom sampled at the same instants, which matters less once each step is blurred in time.
        padded = np.pad(frequencies, ((1, 1), (0, 0)), "edge")
        blurred = (padded[:-2] + 2 * frequencies + padded[2:]) / 4
        self.looks = blurred / np.linalg.norm(blurred, axis=1, keepdims=True).clip(_LEAST_CONTRAST)
        padded = np.pad(self.looks, ((1, 1), (0, 0)), "edge")
        self.changes = padded[2:] - padded[:-2]
        self.energy = np.vecdot(self.changes, self.changes)
        self.takes = np.cumsum(np.vecdot(padded[2:], padded[:-2]) < _NEW_TAKE)

    def __len__(self) -> int:
        return len(self.looks)

    def comes_well_before(self, steps: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Within one take, nothing is used again."""
        return (self.takes[steps] < self.takes[others]) & (others - steps >= _LEAST_APART)


def _evidence(likeness: np.ndarray, shared_change: np.ndarray, energy: np.ndarray) -> np.ndarray:
    """For pairs of steps: above 0 where they seem to be the same footage."""
    if_still = np.where(likeness > _ALIKE_IF_STILL, _STILL_AGREEMENT, _DOUBTFUL_AGREEMENT)
    agreement = (2 * shared_change + if_still * _NOISE) / (energy + _NOISE)
    return np.where(likeness > _ALIKE - _SLACK_FOR_CHANGE * energy, agreement - _NEEDED_AGREEMENT, _UNLIKE)


def _best_runs(evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The start, end and sum of the run with the greatest sum in each row."""
    sums = np.pad(evidence.cumsum(axis=1), ((0, 0), (1, 0)))
    gains = sums - np.minimum.accumulate(sums, axis=1)
    ends = gains.argmax(axis=1)
    starts = np.where(np.arange(sums.shape[1]) <= ends[:, None], sums, np.inf).argmin(axis=1)
    return starts, ends, gains.max(axis=1)


def _alignments(first: _Film, second: _Film, ours: range, theirs: range) -> Iterator[tuple[int, int]]:
    """Within two stretches, the middle of each best run along a diagonal, best first, as a step of each film."""
    rows, columns = slice(ours.start, ours.stop), slice(theirs.start, theirs.stop)
    evidence = _evidence(
        first.looks[rows] @ second.looks[columns].T,
        first.changes[rows] @ second.changes[columns].T,
        first.energy[rows, None] + second.energy[columns],
    )
    if first is second:
        evidence[~first.comes_well_before(np.array(ours)[:, None], np.array(theirs))] = _UNLIKE
    # Row d of this holds the pairs (step, step + d - len(ours)).
    padded = np.pad(evidence, ((0, 0), (len(ours), len(ours))), constant_values=_UNLIKE)
    steps = np.arange(len(ours))
    diagonals = padded[steps, steps + np.arange(len(ours) + len(theirs))[:, None]]
    while True:
        starts, ends, sums = _best_runs(diagonals)
        best = int(sums.argmax())
        if sums[best] < _LEAST_EVIDENCE:
            return
        middle = int(starts[best] + ends[best]) // 2
        yield ours.start + middle, theirs.start + middle + best - len(ours)
        diagonals[:, starts[best] : ends[best]] = _UNLIKE


def _along(first: _Film, second: _Film, steps: np.ndarray, offset: int) -> np.ndarray:
    """The evidence for pairing these steps of one film with those `offset` later in the other."""
    others = steps + offset
    evidence = _evidence(
        np.vecdot(first.looks[steps], second.looks[others]),
        np.vecdot(first.changes[steps], second.changes[others]),
        first.energy[steps] + second.energy[others],
    )
    if first is second:
        evidence[~first.comes_well_before(steps, others)] = _UNLIKE
    return evidence


def _reach(first: _Film, second: _Film, steps: range, offset: int) -> tuple[int, float]:
    """How many of some steps, in their order, give the most evidence; and how much. It stops at a long disagreement."""
    count, best, reached = 0, 0.0, 0.0
    for done in range(0, len(steps), CELL):
        sums = reached + _along(first, second, np.array(steps[done : done + CELL]), offset).cumsum()
        peaks = np.maximum.accumulate(np.maximum(sums, best))
        lost = np.flatnonzero(peaks - sums > _LOST_EVIDENCE)
        sums = sums[: lost[0]] if len(lost) else sums
        if len(sums) and sums.max() > best:
            count, best = done + int(sums.argmax()) + 1, float(sums.max())
        if len(lost):
            break
        reached = float(sums[-1])
    return count, best


def _around(cell: int, film: _Film) -> range:
    return range(max(cell * CELL - _MARGIN, 0), min((cell + 1) * CELL + _MARGIN, len(film)))


def _grown(numbers: tuple[int, int], first: _Film, second: _Film, step: int, other_step: int) -> Repeat:
    """From one pair of steps to as far as the agreement goes either way."""
    offset = other_step - step
    lowest, end = max(0, -offset), min(len(first), len(second) - offset)
    before, earlier_evidence = _reach(first, second, range(step - 1, lowest - 1, -1), offset)
    after, later_evidence = _reach(first, second, range(step, end), offset)
    start, length = step - before, before + after
    ours, theirs = first.looks[start : start + length], second.looks[start + offset : start + offset + length]
    likeness = float(np.median(np.vecdot(ours, theirs))) if length else 0.0
    return Repeat(numbers[0], start, numbers[1], start + offset, length, earlier_evidence + later_evidence, likeness)


def _restates(repeat: Repeat, better: Repeat, first: _Film, second: _Film) -> bool:
    """Whether it is another alignment of the same footage: one side is shared, and the other is in the same take."""

    def mostly_shared(start: int, better_start: int) -> bool:
        return min(start + repeat.length, better_start + better.length) - max(start, better_start) > repeat.length / 2

    def in_same_take(film: _Film, start: int, better_start: int) -> bool:
        return film.takes[start + repeat.length // 2] in film.takes[better_start : better_start + better.length]

    if mostly_shared(repeat.other_start, better.other_start):
        return in_same_take(first, repeat.start, better.start)
    return mostly_shared(repeat.start, better.start) and in_same_take(second, repeat.other_start, better.other_start)


def _between(numbers: tuple[int, int], first: _Film, second: _Film, cells: np.ndarray, shortest: int) -> list[Repeat]:
    """The repeats of one pair of films, from the pairs of cells that were proposed for it."""
    candidates: list[Repeat] = []
    latest: dict[int, Repeat] = {}
    for cell, other_cell in cells.tolist():
        for step, other_step in _alignments(first, second, _around(cell, first), _around(other_cell, second)):
            known = latest.get(other_step - step)
            if known is None or not known.start <= step < known.start + known.length:
                latest[other_step - step] = _grown(numbers, first, second, step, other_step)
                candidates.append(latest[other_step - step])
    repeats: list[Repeat] = []
    for repeat in sorted(candidates, key=lambda repeat: -repeat.evidence):
        if repeat.length >= shortest and not any(_restates(repeat, better, first, second) for better in repeats):
            repeats.append(repeat)
    return repeats


def _once_each(found: list[Repeat]) -> list[Repeat]:
    """Without those whose later appearance is mostly explained by better ones."""
    lengths: dict[int, int] = {}
    for repeat in found:
        lengths[repeat.other_film] = max(lengths.get(repeat.other_film, 0), repeat.other_start + repeat.length)
    explained = {film: np.zeros(length, bool) for film, length in lengths.items()}
    repeats = []
    for repeat in sorted(found, key=lambda repeat: -repeat.evidence):
        steps = explained[repeat.other_film][repeat.other_start : repeat.other_start + repeat.length]
        if np.count_nonzero(steps) < repeat.length / 2:
            steps[:] = True
            repeats.append(repeat)
    return repeats


def find_repeats(films: Sequence[Callable[[], np.ndarray]], shortest: int) -> list[Repeat]:
    """Each film is a function that gives its glimpses, so that the library never has to fit in memory.

    Footage that appears three times or more is listed once for each later appearance, against one of the earlier.
    """

    @lru_cache(_OPEN_FILMS)
    def film(number: int) -> _Film:
        return _Film(films[number]())

    found = []
    for (number, other_number), cells in propose(film(number).looks for number in range(len(films))):
        found += _between((number, other_number), film(number), film(other_number), cells, shortest)
    repeats = _once_each(found)
    return sorted(repeats, key=lambda repeat: (repeat.film, repeat.start, repeat.other_film, repeat.other_start))
