"""Building the FAISS structure: exact for a small library, inverted lists of 8-bit codes for a large one.

Vectors have unit length, so inner products are cosines. A vector's id is its row among the index's shots.
"""

import math
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from scenessl.runtime.progress import progress

EXACT_UP_TO = 100_000
_RECALL = 0.985  # of true neighbours that must lie in the lists probed; 8-bit codes lose a little more
_TEST_QUERIES = 256
NEIGHBOURS = 11
"""The depth that the number of lists to probe is set for: a shot itself, and ten hits."""
_LEAST_PROBES = 8
_LISTS_PER_ROOT, _SAMPLES_PER_LIST, _ROUNDS = 1.5, 40, 10
_SAMPLES_PER_FILM, _WORST_CODING_ERROR = 64, 0.03
_ID_BYTES = 8

Loader = Callable[[], np.ndarray]
"""Gives one film's unit vectors. Films are read one at a time, so that the library never has to fit in memory."""


def is_compressed(structure: Any) -> bool:
    return isinstance(structure, faiss.IndexIVF)


def has_gpu() -> bool:
    """faiss-gpu exists only for Linux. On macOS FAISS counts a Metal GPU, which cannot take our indexes."""
    return sys.platform == "linux" and faiss.get_num_gpus() > 0


def on_gpu(index: Any) -> Any:
    """A copy on the GPUs if FAISS has any. What is saved is always the CPU's index."""
    return faiss.index_cpu_to_all_gpus(index) if has_gpu() else index


def list_bytes(index: Any) -> list[int]:
    """The size of each list in the file. An exact index counts as one list."""
    if not is_compressed(index):
        return [index.ntotal * index.code_size]
    lists, vector_bytes = index.invlists, index.code_size + _ID_BYTES
    return [lists.list_size(number) * vector_bytes for number in range(index.nlist)]


def write(index: Any, path: Path) -> int:
    """Returns how many of the file's bytes come before its lists."""
    failures: list[OSError] = []
    with path.open("wb") as file:

        def put(content: bytes) -> int:
            # FAISS would turn a full disk's error into one that says nothing.
            try:
                if not failures:
                    file.write(content)
            except OSError as error:
                failures.append(error)
            return len(content)

        faiss.write_index(index, faiss.PyCallbackIOWriter(put))
        if failures:
            raise failures[0]
        return file.tell() - sum(list_bytes(index))


def build_exact(dim: int, films: Sequence[Loader], count: int) -> Any:
    index = faiss.IndexFlatIP(dim)
    index.codes.resize(count * index.code_size)  # reserves the room, so that growing never holds two copies
    index.codes.resize(0)
    with progress("indexing", len(films)) as report:
        for done, load in enumerate(films, 1):
            index.add(load())
            report(done)
    return index


def _sample(films: Sequence[Loader], share: float, random: np.random.Generator) -> np.ndarray:
    samples = []
    for load in films:
        vectors = load()
        samples.append(vectors[random.random(len(vectors)) < share])
    return np.concatenate(samples)


def _fitted(sample: np.ndarray, lists: int) -> Any:
    """An empty index, with the centres of its lists and the ranges of its codes."""
    dim = sample.shape[1]
    kmeans = faiss.Kmeans(dim, lists, niter=_ROUNDS, spherical=True, min_points_per_centroid=1, gpu=has_gpu())
    with progress("clustering", 1):
        kmeans.train(sample)
    centres = faiss.IndexFlatIP(dim)
    centres.add(kmeans.centroids)
    codes = faiss.ScalarQuantizer.QT_8bit
    index = faiss.IndexIVFScalarQuantizer(centres, dim, lists, codes, faiss.METRIC_INNER_PRODUCT)
    index.train(sample)
    return index


def build_compressed(dim: int, films: Sequence[Loader], count: int) -> Any:
    """Also sets how many lists a query probes, from where the exact neighbours of some of the library's shots lie."""
    random = np.random.default_rng(0)
    lists = max(round(_LISTS_PER_ROOT * math.sqrt(count)), 1)
    sample = _sample(films, min(_SAMPLES_PER_LIST * lists / count, 1), random)
    index = _fitted(sample, lists)
    queries = sample[random.permutation(len(sample))[:_TEST_QUERIES]]
    del sample
    nearest = faiss.ResultHeap(len(queries), NEIGHBOURS, keep_max=True)
    seen = 0

    def watch(vectors: np.ndarray) -> None:
        nonlocal seen
        scores, rows = faiss.knn(queries, vectors, NEIGHBOURS, faiss.METRIC_INNER_PRODUCT)
        nearest.add_result(scores, rows + seen)
        seen += len(vectors)

    assigned = _add(index, films, watch)
    nearest.finalize()
    _, lists_by_closeness = index.quantizer.search(queries, lists)
    ranks = np.argsort(lists_by_closeness, axis=1)
    needed = np.take_along_axis(ranks, assigned[nearest.I[:, 1:]], axis=1) + 1
    index.nprobe = min(max(int(np.quantile(needed, _RECALL)), _LEAST_PROBES), lists)
    return index


def _add(index: Any, films: Sequence[Loader], watch: Callable[[np.ndarray], None] = lambda vectors: None) -> np.ndarray:
    """Finds every vector's list first, so that each list is given its exact size and none grows by doubling."""
    centres = on_gpu(index.quantizer)
    assigned = []
    with progress("sorting into lists", len(films)) as report:
        for done, load in enumerate(films, 1):
            vectors = load()
            watch(vectors)
            _, closest = centres.search(vectors, 1)
            assigned.append(closest[:, 0])
            report(done)
    all_assigned = np.concatenate([np.zeros(0, np.int64), *assigned])
    for number, more in enumerate(np.bincount(all_assigned).tolist()):
        size = index.invlists.list_size(number)
        index.invlists.resize(number, size + more)
        index.invlists.resize(number, size)
    with progress("indexing", len(films)) as report:
        for done, (load, lists) in enumerate(zip(films, assigned), 1):
            add_preassigned(index, load(), lists)
            report(done)
    return all_assigned


def _ids(index: Any) -> list[np.ndarray]:
    """Views of each list's ids."""
    lists = index.invlists
    sizes = map(lists.list_size, range(index.nlist))
    return [
        faiss.rev_swig_ptr(lists.get_ids(number), size) if size else np.zeros(0, np.int64)
        for number, size in enumerate(sizes)
    ]


def selector_of(rows: np.ndarray) -> Any:
    return faiss.IDSelectorBitmap(np.packbits(rows, bitorder="little"))


def encodes_well(index: Any, films: Sequence[Loader]) -> bool:
    """Whether new films fall within the ranges that the 8-bit codes were fitted to, beyond which values are clipped."""
    for load in films:
        vectors = load()
        sample = vectors[:: len(vectors) // _SAMPLES_PER_FILM + 1].copy()
        if np.linalg.norm(index.sa_decode(index.sa_encode(sample)) - sample, axis=1).mean() >= _WORST_CODING_ERROR:
            return False
    return True


def edit_compressed(index: Any, kept: np.ndarray, films: Sequence[Loader]) -> None:
    """Drops the rows that are not `kept`, closes the gaps in the numbering, and adds films at the end."""
    if not kept.all():
        index.remove_ids(selector_of(~kept))
        renumbered = np.cumsum(kept) - 1
        for ids in _ids(index):
            ids[:] = renumbered[ids]
    _add(index, films)


def addresses(index: Any) -> np.ndarray:
    """`[row, 2]`: each vector's list and its place in it. Storing these spares a search from building the map."""
    found = np.zeros((index.ntotal, 2), np.int32)
    for number, ids in enumerate(_ids(index) if is_compressed(index) else []):
        found[ids, 0], found[ids, 1] = number, np.arange(len(ids))
    return found
