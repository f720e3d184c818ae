"""The FAISS structure behind an index: exact for a small library, inverted lists of 8-bit codes for a large one.

Vectors have unit length, so inner products are cosines. A vector's id is its row among the index's shots.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from scenessl.runtime.progress import progress

EXACT_UP_TO = 100_000
_RECALL = 0.985  # of true neighbours that must lie in the lists probed; 8-bit codes lose a little more
_TEST_QUERIES = 256
_GPU_QUERIES = 512  # fewer do not repay copying the index to a GPU

Loader = Callable[[], np.ndarray]
"""Gives one film's unit vectors. Films are read one at a time, so that the library never has to fit in memory."""


def is_compressed(structure: Any) -> bool:
    return isinstance(structure, faiss.IndexIVF)


def _on_gpu(index: Any) -> Any:
    """A copy on the GPUs if FAISS has any. What is saved is always the processor's index."""
    return faiss.index_cpu_to_all_gpus(index) if faiss.get_num_gpus() else index


def build_exact(dim: int, films: Sequence[Loader], count: int) -> Any:
    index = faiss.IndexFlatIP(dim)
    index.codes.resize(count * index.code_size)  # reserves the room, so that growing never holds two copies
    index.codes.resize(0)
    with progress("indexing", len(films)) as report:
        for done, load in enumerate(films, 1):
            index.add(load())
            report(done)
    return index


def build_compressed(dim: int, films: Sequence[Loader], count: int) -> Any:
    """Also sets how many lists a query probes, from where the exact neighbours of some of the library's shots lie."""
    random = np.random.default_rng(0)
    lists = max(round(1.5 * math.sqrt(count)), 1)
    share = min(40 * lists / count, 1)
    sample = np.concatenate([vectors[random.random(len(vectors)) < share] for vectors in (load() for load in films)])
    kmeans = faiss.Kmeans(
        dim, lists, niter=10, spherical=True, min_points_per_centroid=1, gpu=bool(faiss.get_num_gpus())
    )
    with progress("clustering", 1):
        kmeans.train(sample)
    centres = faiss.IndexFlatIP(dim)
    centres.add(kmeans.centroids)
    index = faiss.IndexIVFScalarQuantizer(
        centres, dim, lists, faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_INNER_PRODUCT
    )
    index.train(sample)
    queries = sample[random.permutation(len(sample))[:_TEST_QUERIES]]
    del sample, kmeans
    nearest = faiss.ResultHeap(len(queries), 11, keep_max=True)
    seen = 0

    def watch(vectors: np.ndarray) -> None:
        nonlocal seen
        scores, rows = faiss.knn(queries, vectors, 11, faiss.METRIC_INNER_PRODUCT)
        nearest.add_result(scores, rows + seen)
        seen += len(vectors)

    assigned = _add(index, films, watch)
    nearest.finalize()
    ranks = np.argsort(centres.search(queries, lists)[1], axis=1)
    needed = np.take_along_axis(ranks, assigned[nearest.I[:, 1:]], axis=1) + 1
    index.nprobe = min(max(int(np.quantile(needed, _RECALL)), 8), lists)
    return index


def _add(index: Any, films: Sequence[Loader], watch: Callable[[np.ndarray], None] = lambda vectors: None) -> np.ndarray:
    """Finds every vector's list first, so that each list is given its exact size and none grows by doubling."""
    centres = _on_gpu(index.quantizer)
    assigned = [np.zeros(0, np.int64)]
    with progress("indexing", 1.25 * len(films)) as report:
        for done, load in enumerate(films, 1):
            watch(vectors := load())
            assigned.append(centres.search(vectors, 1)[1][:, 0])
            report(done)
        for number, more in enumerate(np.bincount(np.concatenate(assigned)).tolist()):
            size = index.invlists.list_size(number)
            index.invlists.resize(number, size + more)
            index.invlists.resize(number, size)
        for done, (load, own) in enumerate(zip(films, assigned[1:]), 1):
            add_preassigned(index, load(), own)
            report(len(films) + done / 4)
    return np.concatenate(assigned)


def _ids(index: Any) -> list[np.ndarray]:
    """Views of each list's ids."""
    lists = index.invlists
    sizes = map(lists.list_size, range(index.nlist))
    return [
        faiss.rev_swig_ptr(lists.get_ids(number), size) if size else np.zeros(0, np.int64)
        for number, size in enumerate(sizes)
    ]


def _selector(rows: np.ndarray) -> Any:
    return faiss.IDSelectorBitmap(np.packbits(rows, bitorder="little"))


def encodes_well(index: Any, films: Sequence[Loader]) -> bool:
    """Whether new films fall within the ranges that the 8-bit codes were fitted to, beyond which values are clipped."""
    samples = (vectors[:: len(vectors) // 64 + 1].copy() for vectors in (load() for load in films))
    return all(np.linalg.norm(index.sa_decode(index.sa_encode(own)) - own, axis=1).mean() < 0.03 for own in samples)


def edit_compressed(index: Any, kept: np.ndarray, films: Sequence[Loader]) -> None:
    """Drops the rows that are not `kept`, closes the gaps in the numbering, and adds films at the end."""
    if not kept.all():
        index.remove_ids(_selector(~kept))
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


def stored_vectors(index: Any, rows: range, where: np.ndarray) -> np.ndarray:
    if not is_compressed(index):
        return index.reconstruct_n(rows.start, len(rows))
    vectors = np.empty((len(rows), index.d), np.float32)
    for vector, (number, place) in zip(vectors, where.tolist()):
        index.reconstruct_from_offset(number, place, faiss.swig_ptr(vector))
    return vectors


def nearest_rows(index: Any, queries: np.ndarray, k: int, allowed: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The scores and rows of each query's best `k` among those allowed, or of all of those if they are fewer."""
    candidates = index.ntotal if allowed is None else int(np.count_nonzero(allowed))
    k = min(k, candidates)
    if not k:
        return np.zeros((len(queries), 0), np.float32), np.zeros((len(queries), 0), np.int64)
    if (
        allowed is None
        and len(queries) >= _GPU_QUERIES
        and faiss.get_num_gpus()
        and max(k, getattr(index, "nprobe", 0)) <= 2048
    ):
        scores, rows = _on_gpu(index).search(queries, k)
        if (rows >= 0).all():
            return scores, rows
    selector = None if allowed is None else _selector(allowed)
    if not is_compressed(index):
        return index.search(queries, k, params=faiss.SearchParameters(sel=selector))
    # A filter thins every list, and a deep search outruns them, so either must probe more.
    probes = math.ceil(index.nprobe * max(k / 11, 1) ** 0.5 * index.ntotal / candidates)
    while True:
        scores, rows = index.search(
            queries, k, params=faiss.SearchParametersIVF(sel=selector, nprobe=min(probes, index.nlist))
        )
        if (rows >= 0).all() or probes >= index.nlist:
            return scores, rows
        probes *= 4
