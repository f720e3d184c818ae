"""From videos to shots, keyframes, features, scenes and exports.

Each function works through all its inputs and returns what became of each. If any failed it raises `BatchError`,
which holds the same list. Inputs that are already done are skipped, so an interrupted call can be made again.
"""

from collections.abc import Sequence
from pathlib import Path

from scenessl.batch.options import Decoding, Format, checked
from scenessl.commands.outcomes import Outcome
from scenessl.core.errors import require
from scenessl.core.rows import Rows
from scenessl.runtime.files import PathLike, Paths, as_list
from scenessl.training.config import Precision


def shots(
    inputs: Paths, output: PathLike, formats: Sequence[Format] = (), decoding: Decoding | None = None
) -> list[Outcome]:
    """Find the shots of videos.

    Args:
        inputs: Videos, or folders of them.
        output: The folder for a NAME.json for each video.
        formats: Other formats to write the shots in.
    """
    from scenessl.batch.results import Shots
    from scenessl.commands.inputs import find_inputs

    return Shots(output, decoding or Decoding(), checked(formats)).run(find_inputs(inputs, ["video"]))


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
) -> list[Outcome]:
    """Find the scenes of videos, with or without a trained head.

    Args:
        inputs: Videos, stores or feature files, or folders of them.
        output: The folder for a NAME.json for each video.
        encoder: A timm name or a RUN folder. By default the head's encoder, or else DINOv2-small.
        head: The RUN folder of a trained head. Without one, no training is needed.
        formats: What to write beside the JSON. By default the HTML report, unless every input is a feature file.
        scenes: Make exactly this many scenes of each video.
        min_length: Make no scene shorter than this many seconds.
        threshold: The score above which a cut ends a scene. By default the method's own.
        precision: `auto` embeds in 16 bits where the hardware has them.
        twfinch: Group the shots with TW-FINCH, in place of the usual scores or a head.
    """
    from scenessl.batch.models import Models
    from scenessl.batch.segmenting import Segment
    from scenessl.commands.inputs import find_inputs, find_sets

    require(scenes is None or scenes > 0, f"scenes is {scenes}, but must be above 0")
    require(min_length >= 0, f"min_length is {min_length}, but cannot be negative")
    require(threshold is None or 0 <= threshold <= 1, f"threshold is {threshold}, but must be from 0 to 1")
    require(scenes is None or threshold is None, "give either a number of scenes or a threshold")
    require(not (twfinch and head), "give either a head or twfinch")
    found = find_inputs(inputs, ["video", "film", "shard", "features"])
    embeds = any(item.kind != "features" for item in found)
    require(embeds or encoder is None, "every input is a feature file, so there is nothing for an encoder to do")
    formats = checked(formats) if formats is not None else ["html"] if embeds else []
    models = Models(encoder, precision, head)
    if not embeds and models.head and len(models.head.spaces) > 1:
        found = find_sets(inputs)
    stage = Segment(output, decoding or Decoding(), formats, models, embeds, scenes, min_length, threshold, twfinch)
    return stage.run(found)


def export(inputs: Paths, output: PathLike, formats: Sequence[Format]) -> list[Outcome]:
    """Write results, perhaps corrected by hand, in other formats.

    Args:
        inputs: Result files, or folders of them.
        output: The folder to write to.
        formats: The formats to write.
    """
    from scenessl.batch.results import Export
    from scenessl.commands.inputs import find_inputs

    return Export(output, Decoding(), checked(formats)).run(find_inputs(inputs, ["result"]))


def ingest(inputs: Paths, output: PathLike, decoding: Decoding | None = None) -> list[Outcome]:
    """Put videos or a MovieNet download into a store of shots and keyframes.

    Args:
        inputs: Videos, folders of them, or the root of a MovieNet download.
        output: The store, which is made or added to.
    """
    from scenessl.batch.stages import Ingest
    from scenessl.commands.inputs import find_inputs
    from scenessl.datasets.layout import read_splits

    found = find_inputs(inputs, ["video", "film"])
    splits = [read_splits(Path(path)) for path in as_list(inputs) if Path(path).is_dir()]
    return Ingest(output, decoding or Decoding(), splits).run(found)


def embed(
    inputs: Paths,
    output: PathLike,
    encoder: PathLike | None = None,
    precision: Precision = "auto",
    decoding: Decoding | None = None,
    stride: float | None = None,
    window: float | None = None,
) -> list[Outcome]:
    """Write a vector for every shot, or for fixed windows.

    Args:
        inputs: Videos or stores, or folders of them.
        output: The folder for a NAME.npz for each video.
        encoder: A timm name or a RUN folder. By default DINOv2-small.
        precision: `auto` uses 16 bits where the hardware has them.
        stride: Write a vector every this many seconds, in place of one for each shot.
        window: The seconds that each such vector sees. By default the stride, or one frame if the encoder reads stills.
    """
    from scenessl.batch.models import Models
    from scenessl.batch.stages import Embed
    from scenessl.commands.inputs import find_inputs

    decoding, rows = decoding or Decoding(), None if stride is None and window is None else Rows(stride, window)
    require(not (rows and (decoding.shots or decoding.max_shot)), "fixed windows take no account of shots")
    found = find_inputs(inputs, ["video"] if rows else ["video", "film", "shard"])
    return Embed(output, decoding, Models(encoder, precision, rows=rows)).run(found)
