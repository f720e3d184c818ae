"""`index.json`, which lists an index's films and names one generation of its files."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from scenessl.core.errors import check_format, reading, require
from scenessl.core.features import Space
from scenessl.core.timeline import Source
from scenessl.retrieval.checked import Checks, damaged
from scenessl.runtime.files import digest, write_json
from scenessl.runtime.ledger import Ledger
from scenessl.runtime.routes import encoder_now, route_to_encoder
from scenessl.runtime.shapes import Whole, load_json, shaped

FORMAT, _RELEASED_FORMAT = 2, 1
MANIFEST = "index.json"
Unit = Literal["shot", "window"]
Part = Literal["vectors", "shots", "said"]
SUFFIXES: dict[Part, str] = {"vectors": ".faiss", "shots": ".npy", "said": ".sqlite"}


@dataclass(frozen=True)
class IndexedFilm:
    name: str
    count: Whole
    content: str
    """Identifies the feature file, so that an unchanged film is not indexed again."""
    source: Source
    shard: str | None = None
    """Where its keyframes were when it was embedded."""
    subtitles: int = 0


@dataclass(frozen=True)
class Manifest:
    space: Space
    unit: Unit = "shot"
    generation: Whole = 0
    exact: bool = False
    """It is never to be compressed."""
    compressed: bool = False
    trained: Whole = 0
    """How many vectors it had when its lists were fitted."""
    head: Whole = 0
    """The bytes of the FAISS file that come before its vectors."""
    checks: dict[Part, Checks] = field(default_factory=dict)
    videos: list[IndexedFilm] = field(default_factory=list)


def part_path(folder: Path, part: Part, generation: int) -> Path:
    return folder / f"{part}-{generation}{SUFFIXES[part]}"


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    require(path.is_file(), f"{folder}: is not an index; make one with 'scenessl index'")
    value = load_json(path, "an index", dict[str, Any])
    require("generation" in value, f"{path}: was not written by 'scenessl index'")
    with reading(path, "an index"):
        if value.get("format") == _RELEASED_FORMAT:
            vectors, shots = shaped(value.get("signatures"), tuple[str, str])
            value["checks"] = {"vectors": {"signature": vectors}, "shots": {"signature": shots}}
        else:
            check_format(path, value.get("format"), FORMAT)
            if value.pop("checksum", None) != digest(value):
                raise damaged(path)
        manifest = shaped(value, Manifest)
        encoder = encoder_now(manifest.space.encoder, shaped(value.get("encoder_route"), str | None), folder)
    return replace(manifest, space=replace(manifest.space, encoder=encoder))


def write_manifest(folder: Path, manifest: Manifest) -> None:
    value = {"format": FORMAT, "encoder_route": route_to_encoder(manifest.space.encoder, folder)} | asdict(manifest)
    write_json(folder / MANIFEST, value | {"checksum": digest(value)})


def clear_other_generations(folder: Path, manifest: Manifest) -> None:
    """Removes what an update has replaced, or what a killed one left. The caller holds the folder's lock."""
    ledger = Ledger(folder)
    current = [part_path(folder, part, manifest.generation) for part in manifest.checks]
    for path in folder.iterdir():
        if path.suffix in SUFFIXES.values() and path not in current and path.name in ledger:
            with suppress(PermissionError):  # on Windows, while a reader has it open; the next run clears it
                path.unlink()
