"""Queries, and answering them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scenessl.core.errors import BadValueError, InputError, expect, require
from scenessl.core.features import unit_length
from scenessl.core.hits import Hit
from scenessl.core.timecode import Timecode
from scenessl.core.timeline import Source, clock_seconds, clock_text
from scenessl.retrieval.index import ShotIndex

_LEAST_LENGTH = 0.5
"""Stored vectors have length 1 or 0, and compression leaves neither exact."""


@dataclass(frozen=True, eq=False)
class Query:
    label: str
    vector: np.ndarray
    rows: range = range(0)
    """The index's shots that the query is made of, which are never among its hits."""
    picture: bytes | None = None
    """A JPEG of a query that is not in the index."""


def _of_rows(index: ShotIndex, label: str, rows: range) -> Query:
    vectors = index.vectors(rows)
    vectors[np.linalg.norm(vectors, axis=1) < _LEAST_LENGTH] = 0
    return Query(label, unit_length(vectors).mean(axis=0), rows)


def _numbered(index: ShotIndex, text: str, noun: str) -> tuple[range, int]:
    name, _, number = text.rpartition(":")
    expect(name and number.isdecimal(), f"{text}: a {noun} is written NAME:NUMBER, such as film:12")
    return index.rows(name), int(number)


def by_shot(index: ShotIndex, text: str) -> Query:
    rows, shot = _numbered(index, text, "shot")
    require(shot < len(rows), f"{text}: that video's {index.manifest.unit}s are numbered from 0 to {len(rows) - 1}")
    return _of_rows(index, text, rows[shot : shot + 1])


def _scene_rows(index: ShotIndex, rows: range, scene: int) -> range:
    """A scene that is counted from 0, among one video's rows."""
    scenes = index.shots(rows)["scene"]
    require(scenes[0] >= 0, f"{index.folder}: does not know that video's scenes; index it with --scenes")
    first, end = np.searchsorted(scenes, [scene, scene + 1]).tolist()
    return rows[first:end]


def by_scene(index: ShotIndex, text: str) -> Query:
    rows, scene = _numbered(index, text, "scene")
    found = _scene_rows(index, rows, scene - 1)
    require(found, f"{text}: that video's scenes are numbered from 1 to {index.shots(rows)['scene'][-1] + 1}")
    return _of_rows(index, text, found)


def by_moment(index: ShotIndex, text: str) -> Query:
    name, _, time = text.rpartition("@")
    seconds = clock_seconds(time)
    if not name or seconds is None:
        raise BadValueError(f"{text}: a moment is written NAME@TIME, such as film@83.5 or film@1:23.5")
    rows = index.rows(name)
    times = index.shots(rows)["seconds"]
    require(np.isfinite(times[0, 0]), f"{text}: that video's features came with no times")
    require(seconds >= math.floor(times[0, 0]), f"{text}: that video is indexed only from {clock_text(times[0, 0])}")
    require(seconds <= times[-1, 1], f"{text}: that video ends at {clock_text(times[-1, 1])}")
    shot = max(int(np.searchsorted(times[:, 0], seconds, "right")) - 1, 0)
    return _of_rows(index, text, rows[shot : shot + 1])


def with_its_scene(index: ShotIndex, query: Query) -> Query:
    """The same query, with the whole of its scene kept out of its hits."""
    if not query.rows:
        return query
    film_rows = index.rows(index.film_at(query.rows[0]).name)
    scene = int(index.shots(query.rows)["scene"][0])
    return replace(query, rows=_scene_rows(index, film_rows, scene))


def timecode_at(source: Source, seconds: float) -> str:
    """A film with no frame rate counts as the timecode's own default does."""
    timecode = Timecode.of(source)
    timed = source if source.rate else replace(source, fps=str(timecode.rate))
    return timecode.label(int(timed.frame_at(seconds)))


def hit_at(index: ShotIndex, label: str, row: int, score: float, said: str | None = None) -> Hit:
    film = index.film_at(row)
    (seconds, _, scene, _) = index.shots(range(row, row + 1)).item()
    start, end = seconds.tolist()
    is_timed = not math.isnan(start)
    return Hit(
        query=label,
        video=film.name,
        shot=row - index.rows(film.name).start,
        scene=scene + 1 if scene >= 0 else None,
        start=start if is_timed else None,
        end=end if is_timed else None,
        start_timecode=timecode_at(film.source, start) if is_timed else None,
        end_timecode=timecode_at(film.source, end) if is_timed else None,
        score=min(max(score, -1.0), 1.0),
        said=said,
        unit=index.manifest.unit,
    )


def allowed_rows(index: ShotIndex, only: Sequence[str], exclude: Sequence[str]) -> np.ndarray | None:
    if not only and not exclude:
        return None
    allowed = np.full(len(index), not only)
    for rows in map(index.rows, only):
        allowed[rows.start : rows.stop] = True
    for rows in map(index.rows, exclude):
        allowed[rows.start : rows.stop] = False
    return allowed


def answer(index: ShotIndex, queries: Sequence[Query], top: int, allowed: np.ndarray | None) -> list[Hit]:
    """The best `top` hits of each query in turn."""
    if not queries:
        return []
    dim = index.space.dim
    for query in queries:
        require(query.vector.shape == (dim,), f"{query.label}: is not a vector of {dim} numbers")
        require(np.isfinite(query.vector).all(), f"{query.label}: holds NaN or infinity")
        require(query.vector.any(), f"{query.label}: its features are all zero, so nothing is like or unlike it")
    depth = top + max(len(query.rows) for query in queries)
    scores, rows = index.structure.nearest(unit_length(np.stack([query.vector for query in queries])), depth, allowed)
    hits = []
    for query, its_scores, its_rows in zip(queries, scores.tolist(), rows.tolist()):
        others = [(row, score) for row, score in zip(its_rows, its_scores) if row not in query.rows]
        hits += [hit_at(index, query.label, row, score) for row, score in others[:top]]
    return hits


def answer_said(index: ShotIndex, text: str, top: int, allowed: np.ndarray | None) -> list[Hit]:
    """The best `top` shots in which some words are said."""
    if index.transcript is None:
        raise InputError(f"{index.folder}: has no subtitles; they are read from a video's tracks or a file beside it")
    hits: dict[int, Hit] = {}
    for spoken in index.transcript.find(text):
        row = index.rows(spoken.film)[spoken.shot]
        if row not in hits and (allowed is None or allowed[row]):
            hits[row] = hit_at(index, text, row, spoken.score, spoken.text)
        if len(hits) == top:
            break
    return list(hits.values())
