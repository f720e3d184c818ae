"""Building the FAISS structure: exact for a small library, inverted lists of 8-bit codes for a large one.

Vectors have unit length, so inner products are cosines. A vector's id is its row among the index's shots.
"""

import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from scenessl.retrieval.passes import Loader, blocks_of, in_threads
from scenessl.runtime.machine import cores
from scenessl.runtime.progress import progress

EXACT_UP_TO = 100_000
_RECALL = 0.985  # of true neighbours that must lie in the lists probed; 8-bit codes lose a little more
_TEST_QUERIES = 256
NEIGHBOURS = 11
"""The depth that the number of lists to probe is set for: a shot itself, and ten hits."""
_LEAST_PROBES = 8
_LISTS_PER_ROOT = 1.5
"""The number of lists, over the square root of the number of vectors."""
_SAMPLES_PER_LIST = 40
_ROUNDS = 6
"""Of k-means. After ten, a query looks through about as many vectors."""
_MOST_THREADS = 16
"""One reader cannot keep more busy."""
_SAMPLES_PER_FILM = 64
_WORST_CODING_ERROR = 0.03
"""The mean distance of a film's vectors from what their codes stand for."""
_ID_BYTES = 8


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
    for _, vectors in blocks_of(films, "indexing"):
        index.add(vectors)
    return index


def build_compressed(dim: int, films: Sequence[Loader], count: int) -> Any:
    """Reads the films three times: to fit the lists to a sample, to find each vector's list, and to fill them."""
    random = np.random.default_rng(0)
    list_count = max(round(_LISTS_PER_ROOT * math.sqrt(count)), 1)
    is_sampled = random.random(count) < _SAMPLES_PER_LIST * list_count / count
    sample = _sample(dim, films, is_sampled)
    index = _fitted(sample, list_count)
    queries = sample[random.permutation(len(sample))[:_TEST_QUERIES]]
    del sample
    lists, neighbours = _sort_into_lists(index, films, queries)
    _fill(index, films, lists)
    index.nprobe = _probes_needed(index, queries, lists[neighbours[:, 1:]])  # the first neighbour is the query itself
    return index


def _sample(dim: int, films: Sequence[Loader], is_sampled: np.ndarray) -> np.ndarray:
    sample, taken = np.empty((np.count_nonzero(is_sampled), dim), np.float32), 0
    for rows, vectors in blocks_of(films, "sampling"):
        chosen = vectors[is_sampled[rows]]
        sample[taken : taken + len(chosen)] = chosen
        taken += len(chosen)
    return sample


def _fitted(sample: np.ndarray, list_count: int) -> Any:
    """An empty index, with the centres of its lists and the ranges of its codes."""
    dim = sample.shape[1]
    kmeans = faiss.Kmeans(dim, list_count, niter=_ROUNDS, spherical=True, min_points_per_centroid=1, gpu=has_gpu())
    with progress("clustering", 1):
        kmeans.train(sample)
    centres = faiss.IndexFlatIP(dim)
    centres.add(kmeans.centroids)
    codes = faiss.ScalarQuantizer.QT_8bit
    index = faiss.IndexIVFScalarQuantizer(centres, dim, list_count, codes, faiss.METRIC_INNER_PRODUCT)
    index.train(sample)
    return index


def _sort_into_lists(index: Any, films: Sequence[Loader], queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The list of each vector, and the rows of each query's exact neighbours, which cost little more on the way."""
    centres = index.quantizer.reconstruct_n(0, index.nlist)
    gpu_centres = on_gpu(index.quantizer) if has_gpu() else None

    def closest_centres(vectors: np.ndarray) -> np.ndarray:
        if gpu_centres is not None:
            return gpu_centres.search(vectors, 1)[1][:, 0]
        return (vectors @ centres.T).argmax(axis=1)

    def compare(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return closest_centres(vectors), queries @ vectors.T

    # FAISS lets only one thread at a time use a GPU.
    threads = 1 if has_gpu() else min(cores(), faiss.omp_get_max_threads(), _MOST_THREADS)
    lists = [np.zeros(0, np.int64)]
    nearest = faiss.ResultHeap(len(queries), NEIGHBOURS, keep_max=True)
    for rows, (closest, cosines) in in_threads(compare, blocks_of(films, "sorting into lists"), threads):
        lists.append(closest)
        nearest.add_result(cosines, np.broadcast_to(np.arange(rows.start, rows.stop), cosines.shape))
    nearest.finalize()
    return np.concatenate(lists), nearest.I


def _fill(index: Any, films: Sequence[Loader], lists: np.ndarray) -> None:
    """Each list is first given its exact size, so that none grows by doubling."""
    for number, more in enumerate(np.bincount(lists).tolist()):
        size = index.invlists.list_size(number)
        index.invlists.resize(number, size + more)
        index.invlists.resize(number, size)
    for rows, vectors in blocks_of(films, "indexing"):
        add_preassigned(index, vectors, lists[rows])


def _probes_needed(index: Any, queries: np.ndarray, lists_of_neighbours: np.ndarray) -> int:
    """How many of its closest lists a query must look through, to meet nearly all of its true neighbours."""
    _, lists_by_closeness = index.quantizer.search(queries, index.nlist)
    ranks = np.argsort(lists_by_closeness, axis=1)
    needed = np.take_along_axis(ranks, lists_of_neighbours, axis=1) + 1
    return min(max(int(np.quantile(needed, _RECALL)), _LEAST_PROBES), index.nlist)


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
    lists, _ = _sort_into_lists(index, films, queries=np.zeros((0, index.d), np.float32))
    _fill(index, films, lists)


def addresses(index: Any) -> np.ndarray:
    """`[row, 2]`: each vector's list and its place in it. Storing these spares a search from building the map."""
    found = np.zeros((index.ntotal, 2), np.int32)
    for number, ids in enumerate(_ids(index) if is_compressed(index) else []):
        found[ids, 0], found[ids, 1] = number, np.arange(len(ids))
    return found
