"""`index`: building a library's index of shots, and keeping it up to date."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scenessl.core.decoding import Decoding
from scenessl.core.errors import InputError, expect, require
from scenessl.runtime.files import PathLike, Paths, as_list, existing, visible

if TYPE_CHECKING:
    from scenessl.commands.inputs import Input
    from scenessl.commands.outcomes import BatchError

FEATURES = "features"
"""The folder, inside an index's, for the features of videos that were given to it."""


def index(
    features: Paths = (),
    *,
    output: PathLike,
    exact: bool = False,
    scenes: PathLike | None = None,
    remove: str | Sequence[str] = (),
    encoder: PathLike | None = None,
    decoding: Decoding | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Build a shot index, or add films to one, replace them or remove them.

    Args:
        features: Videos, stores or feature files, or folders of them. A film that has changed is replaced.
        output: The index's folder.
        exact: Keep every vector whole and compare queries with all of them, however large the library.
        scenes: Results or labels, which let hits name their scenes. Corrected shots are taken from results too.
        remove: The names of films to take out.
        encoder: For videos and stores, a timm name or a RUN folder. By default the index's, or else DINOv2-small.
        force: Embed and index the given films again, though they are up to date. If they are all of the index's
            films, they may be of another encoder.
    """
    from scenessl.commands.indexing import index_films

    expect(as_list(features) or as_list(remove), "give videos or features to add, or the names of films to remove")
    folder = Path(output)
    found = [item for path in as_list(features) for item in _inputs_under(existing(path), folder)]
    ready = [item for item in found if item.kind == "features"]
    footage = [item.path for item in found if item.kind != "features"]
    failure = None
    if footage:
        embedded, failure = _embed(footage, folder, encoder or _usual_encoder(folder, ready), decoding, force)
        ready += embedded
    else:
        unused = encoder is not None or decoding not in (None, Decoding())
        expect(not unused, "the options for reading and embedding videos do nothing for features")
    if failure and not ready:
        raise failure
    unique = list({item.path.resolve(): item for item in ready}.values())
    summary = index_films(unique, folder, exact, scenes and existing(scenes), as_list(remove), force)
    if failure:
        raise failure  # only now, so that the other films can be searched
    return summary


def _inputs_under(path: Path, output: Path) -> list["Input"]:
    """A folder's features, and those of its videos or stores that they do not describe."""
    from scenessl.commands.inputs import find_inputs

    if not path.is_dir():
        return find_inputs(path, ["features", "video", "shard"])
    features, footage = [], []
    with suppress(InputError):
        features = find_inputs(path, ["features"])
    with suppress(InputError):
        footage = find_inputs(path, ["video", "shard"])
    is_inside_output = path.resolve().is_relative_to(output.resolve())
    if not is_inside_output:  # an index that is kept among its films is not one of them
        features = [item for item in features if not item.path.resolve().is_relative_to(output.resolve())]
    if footage:  # beside which text is subtitles or notes
        features = [item for item in features if item.path.suffix.lower() in (".npz", ".npy")]
    if not features and not footage:
        raise InputError(f"{path}: holds no videos, stores or features")
    if not features or not footage:
        return features or footage
    signatures = {item.source.signature for item in features}
    names = {item.name for item in features if not item.origin()}
    return features + [item for item in footage if item.name not in names and item.source.signature not in signatures]


def _usual_encoder(folder: Path, features: list["Input"]) -> str | None:
    """The encoder that goes with the index, or else with the features that were given beside the videos."""
    from scenessl.encoder.config import DEFAULT_ENCODER
    from scenessl.retrieval.manifest import MANIFEST, read_manifest

    manifest = read_manifest(folder) if (folder / MANIFEST).exists() else None
    if manifest and manifest.videos:
        require(manifest.space.encoder, f"{folder}: holds features from another tool, so videos cannot be added to it")
        return manifest.space.encoder
    if features:
        encoder = features[0].encoder()
        require(encoder, f"{features[0].path}: is from another tool, so it cannot be indexed together with videos")
        return encoder
    if visible(folder / FEATURES, "*.npz"):
        return None  # `embed` goes on with theirs
    # Unless it is named, `embed` also runs the encoder that finds scenes, for which an index has no use.
    return DEFAULT_ENCODER


def _embed(
    footage: list[Path], folder: Path, encoder: PathLike | None, decoding: Decoding | None, force: bool
) -> tuple[list["Input"], "BatchError | None"]:
    """The features of those that could be read, and the error that tells of the rest."""
    from scenessl.commands.embed import embed
    from scenessl.commands.inputs import Input
    from scenessl.commands.outcomes import BatchError

    try:
        outcomes, failure = embed(footage, folder / FEATURES, encoder, decoding=decoding, force=force), None
    except BatchError as error:
        outcomes, failure = error.outcomes, error
    done = [outcome for outcome in outcomes if outcome.status != "failed"]
    return [Input("features", outcome.output, outcome.name) for outcome in done if outcome.output], failure
