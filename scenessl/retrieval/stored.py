"""Searching a FAISS file in place.

Python opens and maps every file, since FAISS's own ways differ by system: on Windows it can neither map inverted lists
nor open a path with accents.
"""

import math
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from scenessl.retrieval.checked import CheckedFile, Checks
from scenessl.retrieval.structures import NEIGHBOURS, has_gpu, is_compressed, list_bytes, on_gpu, selector_of

_GPU_QUERIES = 512  # fewer do not repay copying the index to a GPU
_GPU_LIMIT = 2048  # on both k and the lists probed


class StoredVectors:
    def __init__(self, path: Path, checks: Checks, head: int) -> None:
        self._file = CheckedFile(path, checks)
        self._file.check(0, head)
        content = self._file.content
        self._index = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(content), len(content)))
        # The lists end the file, one after another.
        ends = np.cumsum([0, *list_bytes(self._index)])
        self._edges = (len(content) - ends[-1] + ends).tolist()
        self._checked = np.zeros(len(ends) - 1, bool)

    def _check_lists(self, lists: np.ndarray) -> None:
        for number in np.unique(lists[~self._checked[lists]]).tolist():
            self._file.check(self._edges[number], self._edges[number + 1])
            self._checked[number] = True

    def editable(self) -> Any:
        """A copy in memory."""
        self._file.check()
        with self._file.path.open("rb") as file:
            return faiss.read_index(faiss.PyCallbackIOReader(file.read))

    def vectors(self, rows: range, addresses: np.ndarray) -> np.ndarray:
        self._check_lists(addresses[:, 0])
        if not is_compressed(self._index):
            return self._index.reconstruct_n(rows.start, len(rows))
        vectors = np.empty((len(rows), self._index.d), np.float32)
        for vector, (number, place) in zip(vectors, addresses.tolist()):
            self._index.reconstruct_from_offset(number, place, faiss.swig_ptr(vector))
        return vectors

    def nearest(self, queries: np.ndarray, k: int, allowed: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The scores and rows of each query's best `k` among those allowed, or of all of those if they are fewer."""
        index = self._index
        candidates = index.ntotal if allowed is None else int(np.count_nonzero(allowed))
        k = min(k, candidates)
        if not k:
            return np.zeros((len(queries), 0), np.float32), np.zeros((len(queries), 0), np.int64)
        in_bulk = allowed is None and len(queries) >= _GPU_QUERIES
        if in_bulk and has_gpu() and max(k, getattr(index, "nprobe", 0)) <= _GPU_LIMIT:
            self._file.check()
            scores, rows = on_gpu(index).search(queries, k)
            if (rows >= 0).all():
                return scores, rows
        selector = None if allowed is None else selector_of(allowed)
        if not is_compressed(index):
            self._check_lists(np.zeros(1, int))
            return index.search(queries, k, params=faiss.SearchParameters(sel=selector))
        # A filter thins every list, and a deep search outruns them, so either must probe more.
        probes = math.ceil(index.nprobe * math.sqrt(max(k / NEIGHBOURS, 1)) * index.ntotal / candidates)
        while True:
            scores, rows = self._probe(queries, k, min(probes, index.nlist), selector)
            if (rows >= 0).all() or probes >= index.nlist:
                return scores, rows
            probes *= 4

    def _probe(self, queries: np.ndarray, k: int, probes: int, selector: Any) -> tuple[np.ndarray, np.ndarray]:
        """The two halves of FAISS's own search, with the lists checked in between."""
        closeness, lists = self._index.quantizer.search(queries, probes)
        self._check_lists(lists)
        scores, rows = np.empty((len(queries), k), np.float32), np.empty((len(queries), k), np.int64)
        pointers = [faiss.swig_ptr(array) for array in (lists, closeness, scores, rows)]
        settings = faiss.SearchParametersIVF(sel=selector, nprobe=probes)
        self._index.search_preassigned_c(len(queries), faiss.swig_ptr(queries), k, *pointers, False, settings)
        return scores, rows
