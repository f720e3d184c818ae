"""Queries that need the index's encoder: words, pictures and clips."""

import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from scenessl.core.errors import MismatchError, expect, require
from scenessl.core.features import Space, unit_length
from scenessl.encoder.models import Embedding
from scenessl.retrieval.queries import Query
from scenessl.runtime.files import PathLike, existing
from scenessl.runtime.images import encode_jpeg, read_image, resize
from scenessl.store.frames import KEYFRAMES, Shard
from scenessl.video.shards import Job, scan_video


def _as_keyframe(path: Path) -> np.ndarray:
    """A picture treated as the index's keyframes were: without black bars, and 240 lines high."""
    from scenessl.video.bars import Bars, crop
    from scenessl.video.keyframes import LINES

    image, bars = read_image(path), Bars()
    bars.add(image.max(axis=2))
    image = crop(image, bars.margins())
    return resize(image, max(round(image.shape[1] * LINES / image.shape[0]), 1), LINES)


class QueryEncoder:
    def __init__(self, space: Space, index: Path) -> None:
        require(space.encoder, f"{index}: holds features from another tool, so only its own shots can be queries")
        self._space, self._index = space, index

    @cached_property
    def _embedding(self) -> Embedding:
        embedding = Embedding(self._space.encoder)
        if embedding.space.fingerprint != self._space.fingerprint:
            raise MismatchError(f"{self._space.encoder}: has changed since the index {self._index} was built from it")
        return embedding

    @cached_property
    def _words(self) -> Any:
        return self._embedding.embedder.words()

    def by_text(self, text: str) -> Query:
        expect(text.strip(), "the text to search by is empty")
        return Query(text, self._words.texts([text]).numpy()[0])

    def by_image(self, path: PathLike) -> Query:
        picture = _as_keyframe(existing(path))
        return Query(str(path), self._embedding.embedder.still(picture, KEYFRAMES), picture=encode_jpeg(picture))

    def by_clip(self, path: PathLike) -> Query:
        """The mean of its shots, weighted by their lengths."""
        with tempfile.TemporaryDirectory() as folder:
            scan_video(Job(existing(path), Path(folder) / "clip.shard"))
            shard = Shard(Path(folder) / "clip.shard")
            features = self._embedding(shard)
            vector = np.average(unit_length(features.vectors), axis=0, weights=features.timeline.lengths())
            return Query(str(path), vector, picture=shard.jpegs(0, 1)[0][KEYFRAMES // 2])
