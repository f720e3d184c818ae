"""Finding actions. Inputs are videos, which are embedded over fixed windows, or features."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scenessl.actions.config import ActionsConfig, T3alConfig
from scenessl.api.trainers import Trained
from scenessl.batch.options import Decoding, Format, checked
from scenessl.core.errors import require
from scenessl.core.files import PathLike, Paths, as_list, digest
from scenessl.core.outcomes import Outcome
from scenessl.core.recipes import resolve
from scenessl.core.rows import Rows
from scenessl.encoder.config import DEFAULT_TEXT_ENCODER
from scenessl.training.config import Precision

if TYPE_CHECKING:
    from scenessl.batch.inputs import Input


def _formats(formats: Sequence[Format] | None, inputs: list["Input"]) -> Sequence[Format]:
    return checked(formats) if formats is not None else ["html"] if any(own.kind == "video" for own in inputs) else []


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
    """
    from scenessl.batch.actions import Cluster, Common
    from scenessl.batch.inputs import find_sequences
    from scenessl.batch.models import Models

    require(k is None or k > 0, f"k is {k}, but must be above 0")
    found, rows = find_sequences(inputs), rows or Rows()
    common = Common(output, _formats(formats, found), jobs, Models(encoder, precision, rows=rows), rows)
    return Cluster(common, k, labels, temporal=not plain).run(found)


def train_actions(
    features: Paths,
    labels: PathLike,
    output: PathLike | None = None,
    clicks: PathLike | None = None,
    split: str | None = None,
    encoder: PathLike | None = None,
    rows: Rows | None = None,
    config: ActionsConfig | PathLike | None = None,
    **settings: Any,
) -> Trained:
    """Train BackTAL or Segment-CNN to locate actions.

    Args:
        features: Feature files or videos, or folders of them.
        labels: THUMOS14's folders, ActivityNet-style JSON, or a CSV of video-id, t-start, t-end and label.
        output: The RUN folder. By default one under checkpoints/.
        clicks: For BackTAL: a file of clicks, `simulated` or `none`. By default simulated, if the labels have times.
        split: The split to train on. By default `train`, or `val` where there is none, as in THUMOS14.
        encoder: For videos, a timm name or a RUN folder. By default DINOv2-small.
        config: A YAML file, or the name of a shipped recipe.
    """
    from scenessl.batch.inputs import by_name, find_sequences
    from scenessl.datasets.detections import Detections

    config, rows = resolve(ActionsConfig, "actions", config, settings), rows or Rows()
    by_name(found := find_sequences(features))
    videos = Detections([labels]).for_training([item.name for item in found], split)
    found = [item for item in found if item.name in videos]
    files = {item.name: [item.path, *item.others] for item in found}

    from scenessl.actions.trained import train_locator

    if raw := [item for item in found if item.kind == "video"]:
        from scenessl.batch.models import Models
        from scenessl.batch.stages import Embed
        from scenessl.training.processes import together

        shared = f"checkpoints/features-{digest(str(encoder), astuple(rows))[:8]}"
        folder = Path(output) / "features" if output else Path(shared)
        with together():
            stage = Embed(folder, Decoding(), Models(encoder, config.precision, rows=rows))
            stage.run(raw)
        files |= {item.path.stem: [stage.target(item)] for item in stage.named(raw)}
    return Trained(
        *train_locator([(files[name], videos[name]) for name in files], labels, clicks, rows, config, output)
    )


def locate_actions(
    inputs: Paths,
    output: PathLike = "actions",
    model: PathLike | None = None,
    classes: Sequence[str] = (),
    encoder: PathLike | None = None,
    durations: PathLike | None = None,
    min_score: float | None = None,
    formats: Sequence[Format] | None = None,
    precision: Precision = "auto",
    jobs: int | None = None,
    rows: Rows | None = None,
    config: T3alConfig | PathLike | None = None,
    **settings: Any,
) -> list[Outcome]:
    """Locate actions with a trained model, or by their names alone with T3AL.

    Args:
        inputs: Videos or feature files, or folders of them.
        output: The folder for a NAME.json for each video.
        model: A RUN folder from `actions train`.
        classes: The actions to look for, in words, where there is no model.
        encoder: By default the model's own, or for `classes` SigLIP-base.
        durations: Labels that give each video's length, for arrays that do not say how long a row lasts.
        min_score: Keep only the detections that score at least this. By default all are kept, as mAP wants.
        formats: What to write beside the JSON. By default the HTML page, unless every input is a feature file.
        precision: `auto` embeds in 16 bits where the hardware has them.
        jobs: Videos to decode at once.
        config: For `classes`, a YAML file of the settings that follow, or the name of a shipped recipe.
    """
    from scenessl.batch.actions import Common, Locate, LocateByName, rows_for
    from scenessl.batch.inputs import find_sequences
    from scenessl.batch.models import Models

    classes = list(dict.fromkeys(as_list(classes)))
    require(bool(model) != bool(classes), "give either a trained --model, or the names of some --classes")
    require(all(name.strip() for name in classes), "the name of a class is empty")
    require(not (model and (config or settings)), "those settings are T3AL's; a trained model brings its own")
    found, rows = find_sequences(inputs), rows or Rows()
    shared = output, _formats(formats, found), jobs
    if model:
        from scenessl.actions.trained import load_locator

        locator = load_locator(model, precision)
        models = Models(encoder or locator.card.space.encoder, precision, rows=rows_for(locator, rows))
        return Locate(Common(*shared, models, rows, min_score), locator, model, durations).run(found)
    config = resolve(T3alConfig, "locate", config, settings)
    encoder = encoder or next(filter(None, (item.encoder() for item in found)), DEFAULT_TEXT_ENCODER)
    models = Models(encoder, precision, rows=rows)
    return LocateByName(Common(*shared, models, rows, min_score), classes, config, precision).run(found)
