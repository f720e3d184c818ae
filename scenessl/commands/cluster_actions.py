"""`actions cluster`: dividing videos into actions with TW-FINCH."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scenessl.commands import released
from scenessl.commands.batch import Batch
from scenessl.commands.exports import Format
from scenessl.commands.finding_actions import actions_method, formats_for
from scenessl.commands.inputs import Input, find_sequences
from scenessl.commands.outcomes import Outcome
from scenessl.commands.runner import run
from scenessl.core.decoding import Decoding
from scenessl.core.errors import InputError, expect
from scenessl.core.features import Features
from scenessl.core.rows import Rows
from scenessl.core.spans import Actions, Spans
from scenessl.datasets.frame_labels import FrameLabels, read_frame_labels
from scenessl.encoder.models import Embedding
from scenessl.runtime.files import PathLike, Paths
from scenessl.runtime.options import options_key
from scenessl.runtime.progress import log
from scenessl.store.sequences import oriented, read_sequence
from scenessl.training.config import Precision


@dataclass(frozen=True)
class _Options:
    k: int | None
    plain: bool
    rows: Rows


def cluster_actions(
    inputs: Paths,
    output: PathLike,
    k: int | None = None,
    labels: PathLike | None = None,
    plain: bool = False,
    encoder: PathLike | None = None,
    formats: Sequence[Format] | None = None,
    precision: Precision = "auto",
    jobs: int | None = None,
    rows: Rows | None = None,
    media: PathLike | None = None,
    force: bool = False,
    shard: str | None = None,
) -> list[Outcome]:
    """Divide videos into actions with TW-FINCH, which needs no training.

    Args:
        inputs: Videos or feature files, folders of them, or a data set's root.
        output: The folder for a NAME.json for each video.
        k: The number of actions. By default it is chosen for each video.
        labels: Take K from these labels, as the paper does: the mean number of actions in the video's activity.
        plain: Use plain FINCH, which takes no account of time.
        encoder: For videos, a timm name or a RUN folder. By default DINOv2-small.
        formats: What to write beside the JSON. By default the HTML page, unless every input is a feature file.
        precision: `auto` embeds in 16 bits where the hardware has them.
        jobs: Videos to decode at once.
        media: A folder in which to look for the videos of features, if those have moved.
        force: Make again what would be kept. A corrected result is first copied to a .bak file.
        shard: I/N, to take part I of the inputs while other jobs take the rest.
    """
    expect(k is None or k > 0, f"k is {k}, but must be above 0")
    found, options = find_sequences(inputs), _Options(k, plain, rows or Rows())
    layout = oriented(options.rows, [item.path for item in found])
    frame_labels = FrameLabels(labels) if labels else None
    usual_counts = frame_labels.usual_counts() if frame_labels and not k else {}

    def label_file(item: Input) -> Path | None:
        """From the labels that were given, or else from the data set that the features lie in."""
        if frame_labels:
            return frame_labels.find(item.path.stem, alone=len(found) == 1)
        roots = [parent for parent in item.path.absolute().parents[:3] if (parent / "groundTruth").is_dir()]
        return FrameLabels(roots[0]).find(item.path.stem) if roots else None

    def options_for(item: Input) -> _Options:
        if not usual_counts:
            return options
        path = label_file(item)
        if path is None:
            raise InputError(f"{labels}: has no labels for {item.path.name}")
        return replace(options, k=usual_counts[path])

    def read(item: Input) -> Features:
        path = label_file(item) if item.path.suffix.lower() == ".npy" and layout.layout == "auto" else None
        label_count = len(read_frame_labels(path)) if path else None  # which tells an array's two sides apart
        return read_sequence([item.path, *item.others], layout, count=label_count)

    def find(item: Input, features: Features) -> Actions:
        from scenessl.actions.finch import Hierarchy

        chosen, timeline = options_for(item), features.timeline
        hierarchy = Hierarchy(features.vectors, not chosen.plain)
        count = chosen.k or hierarchy.natural_count()
        if count > len(timeline):
            log.warning("%s: has only %d rows, and so that many clusters", item.path, len(timeline))
        levels = [Spans.of_units(timeline, level) for level in hierarchy.levels]
        segments = Spans.of_units(timeline, hierarchy.cut(count))
        return Actions.on(timeline, "finch" if chosen.plain else "twfinch", segments, levels)

    embedding = Embedding(encoder, precision, options.rows)
    if any(item.kind == "video" for item in found):
        _ = embedding.space  # an encoder that cannot be loaded stops the batch, and not each video
    method = actions_method(embedding, read, find, key=lambda item: options_key(options_for(item)))

    def released_settings(item: Input, shots: str) -> str:
        name = "finch" if plain else "twfinch"
        return released.actions_settings(item, shots, embedding, options.rows, name, options_for(item).k, None)

    if precision == "auto":
        method = replace(method, released_settings=released_settings)
    batch = Batch(Path(output), Decoding(jobs=jobs), force, shard, formats_for(found, formats), media)
    return run(found, batch, method)
