"""Queries, and answering them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scenessl.core.errors import InputError, require
from scenessl.core.features import unit_length
from scenessl.core.hits import Hit
from scenessl.core.timecode import Timecode
from scenessl.core.timeline import clock_seconds, clock_text
from scenessl.retrieval.index import ShotIndex
from scenessl.retrieval.structures import nearest_rows


@dataclass(frozen=True, eq=False)
class Query:
    label: str
    vector: np.ndarray
    rows: range = range(0)
    """The index's shots that the query is made of, which are never among its hits."""


def _of_rows(index: ShotIndex, label: str, rows: range) -> Query:
    vectors = index.vectors(rows)
    # Stored vectors have length 1 or 0, and compression leaves neither exact.
    return Query(label, (unit_length(vectors) * (np.vecdot(vectors, vectors) > 0.25)[:, None]).mean(axis=0), rows)


def _numbered(index: ShotIndex, text: str, noun: str) -> tuple[range, int]:
    name, _, number = text.rpartition(":")
    require(name and number.isdecimal(), f"{text}: a {noun} is written NAME:NUMBER, such as film:12")
    return index.rows(name), int(number)


def by_shot(index: ShotIndex, text: str) -> Query:
    rows, shot = _numbered(index, text, "shot")
    require(shot < len(rows), f"{text}: that video's shots are numbered from 0 to {len(rows) - 1}")
    return _of_rows(index, text, rows[shot : shot + 1])


def _scene_rows(index: ShotIndex, rows: range, scene: int) -> range:
    """A scene that is counted from 0, among one video's rows."""
    scenes = index.shots["scene"][rows.start : rows.stop]
    require(scenes[0] >= 0, f"{index.folder}: does not know that video's scenes; index it with --scenes")
    return rows[slice(*np.searchsorted(scenes, [scene, scene + 1]).tolist())]


def by_scene(index: ShotIndex, text: str) -> Query:
    rows, scene = _numbered(index, text, "scene")
    found = _scene_rows(index, rows, scene - 1)
    require(found, f"{text}: that video's scenes are numbered from 1 to {index.shots['scene'][rows[-1]] + 1}")
    return _of_rows(index, text, found)


def by_moment(index: ShotIndex, text: str) -> Query:
    name, _, time = text.rpartition("@")
    if not name or (seconds := clock_seconds(time)) is None:
        raise InputError(f"{text}: a moment is written NAME@TIME, such as film@83.5 or film@1:23.5")
    rows = index.rows(name)
    times = index.shots["seconds"][rows.start : rows.stop]
    require(np.isfinite(times[0, 0]), f"{text}: that video's features came with no times")
    require(seconds <= times[-1, 1], f"{text}: that video ends at {clock_text(times[-1, 1])}")
    shot = max(int(np.searchsorted(times[:, 0], seconds, "right")) - 1, 0)
    return _of_rows(index, text, rows[shot : shot + 1])


def _video_number(index: ShotIndex, row: int) -> int:
    return int(np.searchsorted(index.firsts, row, "right")) - 1


def with_its_scene(index: ShotIndex, query: Query) -> Query:
    """The same query, with the whole of its scene kept out of its hits."""
    if not query.rows:
        return query
    row = query.rows[0]
    own = index.rows(index.videos[_video_number(index, row)].name)
    return replace(query, rows=_scene_rows(index, own, int(index.shots["scene"][row])))


def _hit(index: ShotIndex, label: str, row: int, score: float) -> Hit:
    number = _video_number(index, row)
    video, shot = index.videos[number], index.shots[row]
    start, end = (None if math.isnan(time) else time for time in shot["seconds"].tolist())
    source, timecode = video.source, Timecode.of(video.source)
    first, last = (
        None if time is None else timecode.label(round((time - source.offset) * timecode.rate)) for time in (start, end)
    )
    scene = int(shot["scene"]) + 1 or None
    return Hit(
        label, video.name, row - int(index.firsts[number]), scene, start, end, first, last, min(max(score, -1.0), 1.0)
    )


def answer(
    index: ShotIndex, queries: Sequence[Query], top: int, only: Sequence[str], exclude: Sequence[str]
) -> list[Hit]:
    """The best `top` hits of each query in turn."""
    for query in queries:
        require(
            query.vector.shape == (index.space.dim,), f"{query.label}: is not a vector of {index.space.dim} numbers"
        )
        require(np.isfinite(query.vector).all(), f"{query.label}: holds NaN or infinity")
        require(query.vector.any(), f"{query.label}: its features are all zero, so nothing is like or unlike it")
    allowed = np.full(len(index), not only) if only or exclude else None
    for names, value in ((only, True), (exclude, False)):
        for rows in map(index.rows, names):
            allowed[rows.start : rows.stop] = value  # type: ignore[index]
    depth = top + max(len(query.rows) for query in queries)
    found = nearest_rows(index.structure, unit_length(np.stack([query.vector for query in queries])), depth, allowed)
    hits = []
    for query, scores, places in zip(queries, *(part.tolist() for part in found)):
        others = [(row, score) for row, score in zip(places, scores) if row not in query.rows]
        hits += [_hit(index, query.label, row, score) for row, score in others[:top]]
    return hits
