"""Changing an INDEX folder.

An update writes a new generation and then replaces `index.json`, so a kill or a reader meets one version or the other.
"""

import shutil
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from scenessl.core.errors import require
from scenessl.core.features import Space
from scenessl.retrieval import structures
from scenessl.retrieval.additions import Addition
from scenessl.retrieval.checked import Checks
from scenessl.retrieval.index import SHOT, ShotIndex
from scenessl.retrieval.manifest import MANIFEST, SUFFIXES, Manifest, Part, Unit, part_path, write_manifest
from scenessl.retrieval.passes import Loader
from scenessl.retrieval.said import edit_transcript
from scenessl.runtime.files import atomic
from scenessl.runtime.ledger import Ledger

_GROWTH = 3
"""Lists that were fitted to a library this many times smaller would be long and uneven."""


def update_index(
    folder: Path, space: Space, unit: Unit, added: Sequence[Addition], removed: Collection[str], exact: bool
) -> None:
    """Adds films, replacing any of the same name, and removes others. The caller holds the folder's lock."""
    old = ShotIndex(folder) if (folder / MANIFEST).exists() else None
    before = old.manifest if old else Manifest(space)
    gone = {*removed, *(addition.film.name for addition in added)}
    staying = [film for film in before.videos if film.name not in gone]
    stays_compressed = before.compressed and bool(staying)
    require(
        not (exact and stays_compressed),
        f"{folder}: is compressed, so making it exact needs the features of all its films again",
    )
    videos = [*staying, *(addition.film for addition in added)]
    exact = exact or before.exact
    is_large = sum(film.count for film in videos) > structures.EXACT_UP_TO
    compressed = not exact and (is_large or stays_compressed)
    structure, trained = _structure(old, space, gone, added, compressed)

    kept_shots = [old.shots(old.rows(film.name)) for film in staying] if old else []
    shots = np.concatenate([np.zeros(0, SHOT), *kept_shots, *(addition.shots for addition in added)])
    shots["address"] = structures.addresses(structure)

    ledger = Ledger(folder)
    generation = _free_generation(folder, ledger, before.generation + 1)
    parts: list[Part] = ["vectors", "shots", "said"] if any(film.subtitles for film in videos) else ["vectors", "shots"]
    paths = {part: part_path(folder, part, generation) for part in parts}
    for path in (*paths.values(), *(part_path(folder, part, before.generation) for part in before.checks)):
        ledger.note(path.name)
    with atomic(paths["vectors"]) as temporary:
        head = structures.write(structure, temporary)
    with atomic(paths["shots"]) as temporary, temporary.open("wb") as file:
        npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(shots))
        file.write(shots.view(np.uint8).data)  # NumPy's own writing would not say that the disk is full
    if "said" in paths:
        _write_said(paths["said"], old, gone, added)
    checks = {part: Checks.of(path) for part, path in paths.items()}
    after = replace(before, space=space, unit=unit, exact=exact, compressed=compressed, trained=trained, videos=videos)
    write_manifest(folder, replace(after, generation=generation, head=head, checks=checks))


def _structure(
    old: ShotIndex | None, space: Space, gone: Collection[str], added: Sequence[Addition], compressed: bool
) -> tuple[Any, int]:
    """The old structure edited, if it still suits the library, or else a new one; and how many it was fitted to."""
    films: list[Loader] = [addition.unit_vectors for addition in added]
    count = sum(addition.film.count for addition in added)
    if old:
        stays = np.array([film.name not in gone for film in old.videos], bool)
        kept = stays.repeat([film.count for film in old.videos])
        count += int(kept.sum())
        if compressed and old.manifest.compressed and count <= _GROWTH * min(old.manifest.trained, int(kept.sum())):
            structure = old.structure.editable()
            if structures.encodes_well(structure, films):
                structures.edit_compressed(structure, kept, films)
                return structure, old.manifest.trained
            del structure
        films = [partial(old.vectors, old.rows(film.name)) for film in old.videos if film.name not in gone] + films
    build = structures.build_compressed if compressed else structures.build_exact
    return build(space.dim, films, count), count


def _free_generation(folder: Path, ledger: Ledger, generation: int) -> int:
    """A file of such a name that we did not write is neither replaced nor cleared away."""
    while True:
        paths = [part_path(folder, part, generation) for part in SUFFIXES]
        if all(path.name in ledger or not path.exists() for path in paths):
            return generation
        generation += 1


def _write_said(path: Path, old: ShotIndex | None, gone: Collection[str], added: Sequence[Addition]) -> None:
    removed = [film.name for film in old.videos if film.subtitles and film.name in gone] if old else []
    subtitled = [addition for addition in added if addition.film.subtitles]
    with atomic(path) as temporary:
        if old and old.transcript:
            old.transcript.file.check()
            shutil.copyfile(old.path("said"), temporary)
        films = ((addition.film.name, addition.subtitles(), addition.shots["seconds"]) for addition in subtitled)
        edit_transcript(temporary, removed, films)
