"""The parts of a search that need more than the index: embedding a query, and picturing the hits."""

import json
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np

from scenessl.batch.exports import picture_at
from scenessl.batch.jobs import Job, work
from scenessl.batch.models import Models
from scenessl.core.errors import InputError, MismatchError, SceneSSLError, reading, require
from scenessl.core.features import unit_length
from scenessl.core.hits import Hit
from scenessl.exporting.hits import contact_sheet, hits_csv
from scenessl.retrieval.index import ShotIndex, Video
from scenessl.retrieval.queries import Query
from scenessl.runtime.files import PathLike, existing
from scenessl.runtime.images import read_image, resize
from scenessl.runtime.ledger import Ledger
from scenessl.store.frames import KEYFRAMES, Shard


def _as_keyframe(path: Path) -> np.ndarray:
    """A picture treated as the index's keyframes were: without black bars, and 240 lines high."""
    from scenessl.video.bars import Bars, crop
    from scenessl.video.keyframes import LINES

    image, bars = read_image(path), Bars()
    bars.add(image.max(axis=2))
    image = crop(image, bars.margins())
    return resize(image, max(round(image.shape[1] * LINES / image.shape[0]), 1), LINES)


def media_queries(
    index: ShotIndex, images: Sequence[PathLike], clips: Sequence[PathLike], texts: Sequence[str]
) -> list[Query]:
    require(
        index.space.encoder, f"{index.folder}: holds features from another tool, so only its own shots can be queries"
    )
    require(all(text.strip() for text in texts), "the text to search by is empty")
    pictures = [_as_keyframe(existing(path)) for path in images]
    models = Models(index.space.encoder, "auto")
    if models.spaces[0].fingerprint != index.space.fingerprint:
        raise MismatchError(f"{index.space.encoder}: has changed since the index {index.folder} was built from it")
    (embedder,) = models.embedders
    queries = [
        Query(text, vector) for text, vector in zip(texts, embedder.words().texts(texts).numpy() if texts else [])
    ]
    queries += [Query(str(path), embedder.still(picture, KEYFRAMES)) for path, picture in zip(images, pictures)]
    for path in map(existing, clips):
        with tempfile.TemporaryDirectory() as folder, reading(path, "a video"):
            shard = Path(folder) / "clip.shard"
            work(Job(path, shard), 0, lambda done: None)
            (features,) = models.embed(Shard(shard))
        queries.append(Query(str(path), np.average(unit_length(features.vectors), 0, features.timeline.lengths())))
    return queries


def _keyframe(hit: Hit, video: Video) -> bytes | None:
    """From the store if it is still there, or else from the video. A hit with neither is listed without a picture."""
    with suppress(SceneSSLError):
        if video.shard and (shard := Shard(Path(video.shard))).source == video.source and len(shard) == video.count:
            return shard.jpegs(hit.shot, hit.shot + 1)[0][1]
    return None if hit.start is None or hit.end is None else picture_at(video.source, (hit.start + hit.end) / 2)


def save_hits(path: Path, hits: list[Hit], index: ShotIndex) -> None:
    videos = {video.name: video for video in index.videos}
    if path.suffix.lower() == ".csv":
        text = hits_csv(hits)
    elif path.suffix.lower() == ".json":
        text = json.dumps([asdict(hit) for hit in hits], indent=1)
    elif path.suffix.lower() == ".html":
        sources = {name: video.source for name, video in videos.items()}
        text = contact_sheet(hits, [_keyframe(hit, videos[hit.video]) for hit in hits], sources, path.parent)
    else:
        raise InputError(f"{path}: hits can be written as .html, .csv or .json")
    Ledger(path.parent).write(path, text)
