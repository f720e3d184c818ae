"""`reuse`: footage that appears more than once in a library."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scenessl.core.decoding import Decoding
from scenessl.core.errors import InputError, expect, require
from scenessl.core.hits import Reuse
from scenessl.retrieval.index import ShotIndex
from scenessl.retrieval.manifest import IndexedFilm
from scenessl.retrieval.queries import timecode_at
from scenessl.retrieval.repeats import Repeat, find_repeats
from scenessl.runtime.arrays import read_arrays
from scenessl.runtime.files import PathLike, atomic, digest
from scenessl.runtime.machine import cores
from scenessl.runtime.progress import log

if TYPE_CHECKING:
    from scenessl.commands.search_output import Footage

GLIMPSES = "glimpses"
"""The folder, inside an index's, that spares `reuse` from decoding a video twice."""
_VERSION = 1
_MOST_DECODERS = 8
_BLURRED_STEPS = 1
"""At each end of a repeat, this many steps are mixed with what comes before or after, and do not match."""


def reuse(
    index: PathLike, shortest: float = 1.25, media: PathLike | None = None, output: PathLike | None = None
) -> list[Reuse]:
    """List the footage that appears more than once in a library.

    Args:
        index: An index's folder. Each of its videos is decoded the first time.
        shortest: The fewest seconds that count.
        media: A folder in which to look for videos that have moved.
        output: Also write the list to .csv or .json, or as an .otio, .edl, .fcpxml or .xml timeline.
    """
    from scenessl.commands.search_output import Footage, save_rows
    from scenessl.video.glimpses import RATE

    expect(1 <= shortest < 1e6, f"shortest is {shortest}, but must be at least 1 second")
    footage = Footage(ShotIndex(index), media)
    films = _films_with_glimpses(footage)
    loaders = [partial(_read_glimpses, _glimpses_path(footage.index, film)) for film in films]
    repeats = find_repeats(loaders, round(shortest * RATE) - 2 * _BLURRED_STEPS)
    found = [_in_seconds(repeat, films[repeat.film], films[repeat.other_film], RATE) for repeat in repeats]
    if output is not None:
        save_rows(Path(output), Reuse, found, footage)
    return found


def _glimpses_path(index: ShotIndex, film: IndexedFilm) -> Path:
    return index.folder / GLIMPSES / f"{digest(_VERSION, film.source.signature, film.source.content)}.npz"


def _read_glimpses(path: Path) -> np.ndarray:
    arrays = read_arrays(path, [GLIMPSES])
    require(arrays and arrays[GLIMPSES].ndim == 3, f"{path}: holds no glimpses")
    return arrays[GLIMPSES]


def _has_glimpses(index: ShotIndex, film: IndexedFilm) -> bool:
    with suppress(InputError):
        _read_glimpses(_glimpses_path(index, film))
        return True
    return False


def _films_with_glimpses(footage: "Footage") -> list[IndexedFilm]:
    """Takes those that are missing or damaged. Each film for which that cannot be done is named in a warning."""
    from scenessl.commands.workers import Call, Workers
    from scenessl.video.glimpses import take_glimpses

    index = footage.index
    require(any(film.source.is_video for film in index.videos), f"{index.folder}: was not made from videos")
    ready = {film.name for film in index.videos if _has_glimpses(index, film)}
    calls = {}
    for film in index.videos:
        video = None if film.name in ready else footage.video(film.name)
        if video:
            calls[film.name] = Call(video, partial(take_glimpses, video, film.source))
        elif not film.source.is_video:
            log.warning("%s: is known only by its features, and is left out", film.name)
    with Workers(max(min(cores(), len(calls), _MOST_DECODERS), 1), Decoding().timeout) as workers:
        pending = {name: workers.submit(call) for name, call in calls.items()}
        for name in calls:
            try:
                glimpses = pending.pop(name).result()
            except InputError as error:
                log.warning("%s; it is left out", error)
                continue
            with atomic(_glimpses_path(index, index.film(name))) as temporary, temporary.open("wb") as file:
                np.savez(file, glimpses=glimpses)
            ready.add(name)
    require(ready, f"{index.folder}: none of its videos can be read; if they have moved, give --media")
    return [film for film in index.videos if film.name in ready]


def _in_seconds(repeat: Repeat, film: IndexedFilm, other: IndexedFilm, rate: int) -> Reuse:
    lead = min(_BLURRED_STEPS, repeat.start, repeat.other_start)
    start, other_start = (repeat.start - lead) / rate, (repeat.other_start - lead) / rate
    length = (lead + repeat.length + _BLURRED_STEPS) / rate
    return Reuse(
        video=film.name,
        start=start,
        end=min(start + length, film.source.duration or np.inf),
        start_timecode=timecode_at(film.source, start),
        other_video=other.name,
        other_start=other_start,
        other_end=min(other_start + length, other.source.duration or np.inf),
        other_start_timecode=timecode_at(other.source, other_start),
        score=round(min(repeat.likeness, 1), 4),
    )
