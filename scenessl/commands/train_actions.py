"""`actions train`: from features and labels to a locator."""

from dataclasses import astuple
from pathlib import Path
from typing import Any

from scenessl.actions.config import ActionsConfig
from scenessl.batch.options import Decoding
from scenessl.commands.outcomes import Trained
from scenessl.core.rows import Rows
from scenessl.runtime.files import PathLike, Paths, digest
from scenessl.runtime.recipes import resolve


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
    from scenessl.commands.inputs import by_name, find_sequences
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
