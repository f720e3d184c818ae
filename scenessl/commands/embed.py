"""`embed`: from videos or stores to features."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from scenessl.commands.batch import Batch
from scenessl.commands.given_shots import from_their_videos
from scenessl.commands.given_subtitles import GivenSubtitles
from scenessl.commands.inputs import Input, find_inputs
from scenessl.commands.outcomes import Outcome
from scenessl.commands.runner import Method, Work, run
from scenessl.core.decoding import Decoding
from scenessl.core.errors import InputError, MismatchError, expect, require
from scenessl.core.features import Features, Space
from scenessl.core.rows import Rows
from scenessl.encoder.config import QUICK_ENCODER
from scenessl.encoder.models import Embedding
from scenessl.runtime.files import PathLike, Paths, digest, visible
from scenessl.store.features import Origin, read_features, read_origin, write_features
from scenessl.training.config import Precision


def embed(
    inputs: Paths,
    output: PathLike,
    encoder: PathLike | None = None,
    precision: Precision = "auto",
    decoding: Decoding | None = None,
    stride: float | None = None,
    window: float | None = None,
    media: PathLike | None = None,
    force: bool = False,
    shard: str | None = None,
    subtitles: PathLike | None = None,
    picture_only: bool = False,
) -> list[Outcome]:
    """Write a vector for every shot, or for fixed windows.

    Args:
        inputs: Videos or stores, or folders of them.
        output: The folder for a NAME.npz for each video.
        encoder: A timm name or a RUN folder. By default that of the features already there, or else DINOv2-small.
        precision: `auto` uses 16 bits where the hardware has them.
        stride: Write a vector every this many seconds, in place of one for each shot.
        window: The seconds that each such vector sees. By default the stride, or one frame if the encoder reads stills.
        media: A folder in which to look for a store's videos, if those have moved and other shots are asked for.
        force: Make again what is up to date, and replace another encoder's features.
        shard: I/N, to take part I of the inputs while other jobs take the rest.
        subtitles: A file of subtitles, or a folder of them. By default one beside the video, or else its own track.
        picture_only: Write the encoder's vectors alone, with no other stream, cue or subtitle.
    """
    decoding = decoding or Decoding()
    rows = None if stride is None and window is None else Rows(stride, window)
    expect(not (rows and (decoding.shots or decoding.max_shot)), "fixed windows take no account of shots")
    expect(not (picture_only and subtitles), "give either subtitles or picture_only")
    found = from_their_videos(find_inputs(inputs, ["video"] if rows else ["video", "film", "shard"]), decoding, media)
    given_subtitles = GivenSubtitles(subtitles, found)
    latest = _latest_in(Path(output))
    held_space = latest.space if latest else None
    embedding = Embedding(encoder or (held_space.encoder if held_space else None), precision, rows)
    # With no encoder named, search gets the better one, and scenes get the one that `segment` runs.
    is_default = not encoder and (latest is None or latest.quick is not None)
    quick = Embedding(QUICK_ENCODER, precision) if is_default and not rows else None
    embeddings = [embedding, quick] if quick else [embedding]

    def require_encoder(space: Space | None, holder: PathLike) -> None:
        if space and space.fingerprint != embedding.space.fingerprint and not force:
            raise MismatchError(f"{holder}: holds {space}, not {embedding.space}; name another output, or give --force")

    def make(work: Work) -> Features:
        assert work.shard
        lines = None if picture_only else given_subtitles[work.item]
        features = embedding.pictures(work.shard) if picture_only else embedding(work.shard, lines)
        if quick:
            features = replace(features, quick=quick.pictures(work.shard))
        stored = str(work.item.path.absolute()) if work.item.kind == "shard" else None
        write_features(work.target, features, work.settings, stored)
        return features

    def check(target: Path, held: Origin, is_kept: bool) -> None:
        require_encoder(held.space, target)
        units = "windows" if held.windowing else "shots"
        require(bool(held.windowing) == bool(rows), f"{target}: holds features of {units}; name another output")
        if is_kept:
            read_features(target)  # which checks it whole

    def key(item: Input) -> str:
        besides_pictures = None if picture_only else given_subtitles.key(item)
        return digest([each.key for each in embeddings], besides_pictures)

    def released_key(item: Input) -> str | None:
        return "" if precision == "auto" and not subtitles else None

    method = Method(
        make,
        key=key,
        check=check,
        prepare=lambda: [each.space for each in embeddings],
        released_key=released_key,
        suffix=".npz",
        read=_read_ours,
        windowing=lambda: embedding.windowing,
        meanwhile=None if rows else embedding.work_ahead,
        listens=not picture_only,
    )
    batch = Batch(Path(output), decoding, force, shard)
    return run(found, batch, method, begin=lambda named: require_encoder(held_space, output))


def _read_ours(path: Path) -> Origin:
    origin = read_origin(path)
    if origin is None:
        raise InputError(f"{path}: was not written by scenessl; move it, or name another output")
    return origin


def _latest_in(folder: Path) -> Origin | None:
    """Of the features that were last written to a folder."""
    for path in sorted(visible(folder, "*.npz"), key=lambda path: path.stat().st_mtime, reverse=True):
        with suppress(InputError):
            return _read_ours(path)
    return None
