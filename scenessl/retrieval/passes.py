"""Going through a library's vectors a block at a time, so that it never has to fit in memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from scenessl.runtime.progress import progress

Loader = Callable[[], np.ndarray]
"""Gives one film's unit vectors."""
Answer = TypeVar("Answer")

_BLOCK_ROWS = 1024


def blocks_of(films: Sequence[Loader], description: str) -> Iterator[tuple[slice, np.ndarray]]:
    """Each block's rows among those of all the films, and its vectors."""
    first = 0
    with progress(description, len(films)) as report:
        for done, load in enumerate(films, 1):
            vectors = load()
            for start in range(0, len(vectors), _BLOCK_ROWS):
                block = vectors[start : start + _BLOCK_ROWS]
                yield slice(first, first + len(block)), block
                first += len(block)
            report(done)


def in_threads(
    work: Callable[[np.ndarray], Answer], blocks: Iterable[tuple[slice, np.ndarray]], threads: int
) -> Iterator[tuple[slice, Answer]]:
    """Works on several blocks at once, while the next are read. The answers come in order.

    A thread for each block keeps every core busy, which spreading one block's product over the cores does not.
    """
    pending: deque[tuple[slice, Future[Answer]]] = deque()
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        for rows, block in blocks:
            pending.append((rows, pool.submit(work, block)))
            if len(pending) > 2 * threads:
                rows, answer = pending.popleft()
                yield rows, answer.result()
        for rows, answer in pending:
            yield rows, answer.result()
