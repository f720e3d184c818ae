"""`segment`: from videos, stores or features to scenes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from scenessl.commands import released
from scenessl.commands.batch import Batch
from scenessl.commands.exports import Format
from scenessl.commands.given_shots import from_their_videos, on_given_shots
from scenessl.commands.given_subtitles import GivenSubtitles
from scenessl.commands.inputs import Input, find_inputs, find_sets
from scenessl.commands.outcomes import Outcome
from scenessl.commands.runner import Method, Work, run
from scenessl.core.decoding import Decoding
from scenessl.core.errors import expect, require
from scenessl.core.segments import Result
from scenessl.core.spans import Actions
from scenessl.runtime.files import PathLike, Paths, digest
from scenessl.scenes.segmenter import Segmenter
from scenessl.store.features import read_sets
from scenessl.training.config import Precision


def segment(
    inputs: Paths,
    output: PathLike,
    encoder: PathLike | None = None,
    head: PathLike | None = None,
    formats: Sequence[Format] | None = None,
    scenes: int | None = None,
    min_length: float = 0,
    threshold: float | None = None,
    precision: Precision = "auto",
    decoding: Decoding | None = None,
    twfinch: bool = False,
    media: PathLike | None = None,
    force: bool = False,
    shard: str | None = None,
    subtitles: PathLike | None = None,
    picture_only: bool = False,
) -> list[Outcome]:
    """Find the scenes of videos, with or without a trained head.

    Args:
        inputs: Videos, stores or feature files, or folders of them.
        output: The folder for a NAME.json for each video.
        encoder: A timm name or a RUN folder. By default the head's encoder, or else DINOv2-small on small pictures.
        head: The RUN folder of a trained head. Without one, no training is needed.
        formats: What to write beside the JSON. By default the HTML report, unless every input is a feature file.
        scenes: Make exactly this many scenes of each video.
        min_length: Make no scene shorter than this many seconds.
        threshold: The score above which a cut ends a scene. By default the method's own.
        precision: `auto` embeds in 16 bits where the hardware has them.
        twfinch: Group the shots with TW-FINCH, in place of the usual scores or a head.
        media: A folder in which to look for the videos of stores and features, if those have moved.
        force: Make again what would be kept. A corrected result is first copied to a .bak file.
        shard: I/N, to take part I of the inputs while other jobs take the rest.
        subtitles: A file of subtitles, or a folder of them. By default one beside the video, or else its own track.
        picture_only: Use the encoder's vectors and nothing else, as when comparing encoders.
    """
    decoding = decoding or Decoding()
    segmenter = Segmenter(
        encoder, head, scenes, min_length, threshold, precision, decoding, twfinch, picture_only=picture_only
    )
    found = find_inputs(inputs, ["video", "film", "shard", "features"])
    only_features = all(item.kind == "features" for item in found)
    expect(not (only_features and encoder), "every input is a feature file, so an encoder has nothing to do")
    if only_features and segmenter.trained_head and len(segmenter.trained_head.spaces) > 1:
        found = find_sets(inputs)
    elif only_features and not head:
        segmenter = replace(segmenter, encoder=_encoder_of(found[0]) if decoding != Decoding() else None)
    if formats is None:
        formats = [] if only_features else ["html"]
    found = from_their_videos(found, decoding, media)
    embeds = any(item.kind != "features" for item in found)
    given_subtitles = GivenSubtitles(subtitles, found)

    def make(work: Work) -> Result:
        if work.shard:
            return segmenter.of_shard(work.shard, given_subtitles[work.item])
        sets = read_sets([work.item.path, *work.item.others])
        if work.given:
            sets = [on_given_shots(features, work.given, work.item.path) for features in sets]
        return segmenter.of_features(sets, given_subtitles[work.item])

    def key(item: Input) -> str:
        embeddings = [] if item.kind == "features" else segmenter.embeddings
        return digest(segmenter.key, [embedding.key for embedding in embeddings], given_subtitles.key(item))

    def check(target: Path, held: Result | Actions, is_kept: bool) -> None:
        require(isinstance(held, Result), f"{target}: holds actions, not shots and scenes")
        lacks_scenes = isinstance(held, Result) and is_kept and not held.scenes
        require(not lacks_scenes, f"{target}: holds corrected shots; segment to another output with --shots {target}")

    def prepare() -> object:
        return segmenter.embeddings if embeds else segmenter.trained_head

    def meanwhile(scratch: Path) -> bool:
        return embeds and segmenter.embeddings[0].work_ahead(scratch)

    def released_key(item: Input) -> str | None:
        return None if subtitles or picture_only else released.scenes_settings(segmenter, item)

    method = Method(make, key, check, prepare, released_key, meanwhile=meanwhile, listens=not picture_only)
    return run(found, Batch(Path(output), decoding, force, shard, formats, media), method)


def _encoder_of(features: Input) -> str | None:
    """The one whose vectors would be segmented, should other shots take features back to their video."""
    origin = features.origin()
    return (origin.quick or origin.space).encoder if origin else None
