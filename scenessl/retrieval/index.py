"""An INDEX folder: `index.json`, which names one generation's FAISS file and table of shots.

An update writes a new generation and then replaces `index.json`, so a kill or a reader meets one version or the other.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from scenessl.core.errors import InputError, check_format, first_line, reading, require
from scenessl.core.features import Features, Space, unit_length
from scenessl.core.timeline import Source
from scenessl.retrieval import structures
from scenessl.runtime.files import PathLike, atomic, existing, read_json, signature, write_json
from scenessl.runtime.ledger import Ledger

FORMAT = 1
MANIFEST = "index.json"
# Unknown seconds are NaN, and unknown frames and scenes are -1.
SHOT = np.dtype([("seconds", "<f8", 2), ("frames", "<i4", 2), ("scene", "<i4"), ("address", "<i4", 2)])


@dataclass(frozen=True)
class Video:
    name: str
    count: int
    content: str
    """Identifies the feature file, so that an unchanged film is not indexed again."""
    source: Source
    shard: str | None = None
    """Where its keyframes were when it was embedded."""


@dataclass(frozen=True, eq=False)
class Addition:
    video: Video
    shots: np.ndarray
    load: Callable[[], Features]


def shot_table(features: Features, scenes: np.ndarray | None) -> np.ndarray:
    timeline = features.timeline
    shots = np.zeros(len(timeline), SHOT)
    shots["seconds"] = np.nan if timeline.seconds is None else timeline.seconds
    shots["frames"] = -1 if timeline.frames is None else timeline.frames
    shots["scene"] = -1 if scenes is None else scenes
    return shots


class ShotIndex:
    """One version of an index, memory-mapped. It stays usable while the folder is updated."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = existing(folder)
        path = self.folder / MANIFEST
        require(path.is_file(), f"{folder}: is not an index; make one with 'scenessl index'")
        while True:
            with reading(path, "an index"):
                manifest = read_json(path)
                check_format(path, manifest["format"], FORMAT)
                try:
                    self._open(manifest)
                    return
                except (OSError, RuntimeError):
                    # An update has cleared this generation away since the manifest was read.
                    if read_json(path)["generation"] == manifest["generation"]:
                        raise

    def _open(self, manifest: dict[str, Any]) -> None:
        self.manifest = manifest
        self.space = Space(**manifest["space"])
        self.videos = [Video(**video | {"source": Source(**video["source"])}) for video in manifest["videos"]]
        self.firsts = np.cumsum([0, *(video.count for video in self.videos)])
        self._numbers = {video.name: number for number, video in enumerate(self.videos)}
        self.files = _files(self.folder, int(manifest["generation"]))
        for path, expected in zip(self.files, manifest["signatures"]):
            require(
                signature(path) == expected, f"{path}: is damaged or belongs to another index; build the index again"
            )
        mapped = faiss.IO_FLAG_MMAP if manifest["compressed"] else faiss.IO_FLAG_MMAP_IFC
        self.structure = faiss.read_index(str(self.files[0]), mapped | faiss.IO_FLAG_READ_ONLY)
        self.shots = np.load(self.files[1], mmap_mode="r")

    def __len__(self) -> int:
        return int(self.firsts[-1])

    def rows(self, name: str) -> range:
        """A video's rows among the index's shots."""
        if name not in self._numbers:
            import difflib

            close = difflib.get_close_matches(name, self._numbers, cutoff=0)
            raise InputError(f"{self.folder}: has no video named {name}; the closest are {', '.join(close) or 'none'}")
        return range(*self.firsts[self._numbers[name] :][:2].tolist())

    def vectors(self, rows: range) -> np.ndarray:
        return structures.stored_vectors(self.structure, rows, self.shots["address"][rows.start : rows.stop])


def _files(folder: Path, generation: int) -> tuple[Path, Path]:
    return folder / f"vectors-{generation}.faiss", folder / f"shots-{generation}.npy"


def update_index(
    folder: Path, old: ShotIndex | None, space: Space, added: Sequence[Addition], removed: Sequence[str], exact: bool
) -> None:
    """Adds films, replacing any of the same name, and removes others. The caller holds the folder's lock."""
    gone = {*removed, *(addition.video.name for addition in added)}
    staying = [video for video in (old.videos if old else []) if video.name not in gone]
    videos = [*staying, *(addition.video for addition in added)]
    count = sum(video.count for video in videos)
    earlier = old.videos if old else []
    kept = np.repeat([video.name not in gone for video in earlier], [video.count for video in earlier]).astype(bool)
    before: dict[str, Any] = (
        old.manifest if old else {"generation": 0, "exact": False, "compressed": False, "trained": 0}
    )
    require(
        not (exact and before["compressed"] and staying),
        f"{folder}: is compressed, so making it exact needs the features of all its films again",
    )
    exact = exact or before["exact"]
    compressed = not exact and (count > structures.EXACT_UP_TO or (before["compressed"] and bool(staying)))
    new: list[structures.Loader] = [partial(_unit_vectors, addition) for addition in added]
    trained = before["trained"]
    # Lists that were fitted to a far smaller or quite another library would be long and uneven.
    fitting = compressed and before["compressed"] and count <= 3 * min(trained, int(kept.sum()))
    if old and fitting and structures.encodes_well(old.structure, new):
        structure = faiss.read_index(str(old.files[0]))
        structures.edit_compressed(structure, kept, new)
    else:
        films: list[structures.Loader] = [
            *(partial(old.vectors, old.rows(video.name)) for video in staying if old),
            *new,
        ]
        build = structures.build_compressed if compressed else structures.build_exact
        structure, trained = build(space.dim, films, count), count
    shots = np.concatenate([old.shots[kept] if old else np.zeros(0, SHOT), *(addition.shots for addition in added)])
    shots["address"] = structures.addresses(structure)
    # A file of such a name that we did not write is neither replaced nor cleared away.
    ledger, generation = Ledger(folder), before["generation"] + 1
    while any(path.exists() and path.name not in ledger for path in _files(folder, generation)):
        generation += 1
    for path in (*(files := _files(folder, generation)), *(old.files if old else ())):
        ledger.note(path.name)
    with atomic(files[0]) as temporary:
        try:
            faiss.write_index(structure, str(temporary))
        except RuntimeError as error:
            raise InputError(
                f"{files[0]}: cannot be written: {first_line(error).rpartition('(')[2].rstrip(')')}"
            ) from error
    with atomic(files[1]) as temporary, temporary.open("wb") as file:
        np.save(file, shots)
    manifest = {
        "format": FORMAT,
        "generation": generation,
        "signatures": [signature(path) for path in files],
        "exact": exact,
        "compressed": compressed,
        "trained": trained,
        "space": asdict(space),
        "videos": [asdict(video) for video in videos],
    }
    write_json(folder / MANIFEST, manifest)
    for path in folder.iterdir():
        if path.suffix in (".faiss", ".npy") and path.name in ledger and path not in files:
            with suppress(PermissionError):  # on Windows, while a reader has it open; the next update clears it
                path.unlink()


def _unit_vectors(addition: Addition) -> np.ndarray:
    vectors = addition.load().vectors
    require(len(vectors) == addition.video.count, f"{addition.video.name}: its features changed while being indexed")
    return unit_length(vectors)
