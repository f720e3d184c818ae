"""Finding actions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from scenessl.actions.config import T3alConfig
from scenessl.batch.options import Format, checked
from scenessl.commands.outcomes import Outcome
from scenessl.core.errors import require
from scenessl.core.rows import Rows
from scenessl.encoder.config import DEFAULT_TEXT_ENCODER
from scenessl.runtime.files import PathLike, Paths, as_list
from scenessl.runtime.recipes import resolve
from scenessl.training.config import Precision

if TYPE_CHECKING:
    from scenessl.commands.inputs import Input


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
    from scenessl.batch.models import Models
    from scenessl.commands.inputs import find_sequences

    require(k is None or k > 0, f"k is {k}, but must be above 0")
    found, rows = find_sequences(inputs), rows or Rows()
    common = Common(output, _formats(formats, found), jobs, Models(encoder, precision, rows=rows), rows)
    return Cluster(common, k, labels, temporal=not plain).run(found)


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
    from scenessl.batch.models import Models
    from scenessl.commands.inputs import find_sequences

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
