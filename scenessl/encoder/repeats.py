"""Embedding a still or repeated picture only once."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from scenessl.core.features import Features
from scenessl.encoder.models import Embedding
from scenessl.runtime.images import decode_jpeg
from scenessl.runtime.progress import progress
from scenessl.store.frames import Shard

_CELLS, _COARSE_CELLS = (32, 18), (4, 2)
_MOST_COMPARED = 64  # of the latest originals that are roughly alike, as all from a fixed camera are


def originals(pictures: Iterable[np.ndarray], count: int, tolerance: float) -> np.ndarray:
    """For each picture, the number of the one that stands for it: its own, unless it repeats an earlier original.

    It does if none of its cells differs by more than `tolerance`, of 255. So something small that moves still counts,
    and a slow change cannot creep away from its original.
    """
    found = np.arange(count)
    kept: list[tuple[int, np.ndarray]] = []
    coarse = np.empty((count, _COARSE_CELLS[0] * _COARSE_CELLS[1] * 3), np.float32)
    for number, picture in enumerate(pictures):
        cells = cv2.resize(picture, _CELLS, interpolation=cv2.INTER_AREA)
        coarse[len(kept)] = cv2.resize(cells.astype(np.float32), _COARSE_CELLS, interpolation=cv2.INTER_AREA).ravel()
        # Means of cells differ no more than cells do, so this rules out nearly all the originals at little cost.
        differences = np.abs(coarse[: len(kept)] - coarse[len(kept)]).max(axis=1)
        for place in np.flatnonzero(differences <= tolerance)[::-1][:_MOST_COMPARED]:
            original, original_cells = kept[place]
            if cv2.norm(cells, original_cells, cv2.NORM_INF) <= tolerance:
                found[number] = original
                break
        else:
            kept.append((number, cells))
    return found


@dataclass(frozen=True)
class SparingEmbedding(Embedding):
    """Among fixed windows of one frame, a repeat takes its original's vector."""

    tolerance: float = 0.0

    def pictures(self, shard: Shard) -> Features:
        if not self.tolerance or not self.windowing or self.windowing.window:
            return super().pictures(shard)
        pictures = (decode_jpeg(shard.jpegs(unit, unit + 1)[0][0], shard.path) for unit in range(len(shard)))
        distinct, which = np.unique(originals(pictures, len(shard), self.tolerance), return_inverse=True)
        with progress(f"embedding {shard.name}", len(distinct)) as report:
            vectors = self.embedder.shard(shard, report, distinct.tolist(), stills=True)
        return Features(shard.timeline, vectors[which], self.space, self.windowing)
