"""The trainers. Each takes a recipe, and any of its config's fields as keywords, and goes on where it stopped."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scenessl.core.files import PathLike, Paths
from scenessl.core.recipes import resolve
from scenessl.pretraining.config import PretrainConfig
from scenessl.scenes.config import FinetuneConfig


@dataclass(frozen=True)
class Trained:
    """A finished run."""

    run: Path
    """The RUN folder, which names the encoder or head to other commands."""
    summary: dict[str, Any]
    """As in RUN/summary.json."""


def pretrain(
    store: PathLike,
    output: PathLike | None = None,
    labels: PathLike | None = None,
    config: PretrainConfig | PathLike | None = None,
    **settings: Any,
) -> Trained:
    """Pretrain a shot encoder without labels, alone or under `accelerate launch`.

    Args:
        store: A store made by `ingest`.
        output: The RUN folder. By default one under checkpoints/.
        labels: Scene labels, used only to report same-scene retrieval before and during the run.
        config: A YAML file, or the name of a shipped recipe.
    """
    from scenessl.datasets.labels import SceneLabels
    from scenessl.store.frames import FrameStore

    config = resolve(PretrainConfig, "pretrain", config, settings)
    opened = FrameStore(store)
    scene_labels = SceneLabels(labels) if labels else None

    from scenessl.pretraining.task import train_encoder

    return Trained(*train_encoder(opened, scene_labels, config, output))


def finetune(
    features: Paths,
    labels: PathLike,
    output: PathLike | None = None,
    config: FinetuneConfig | PathLike | None = None,
    **settings: Any,
) -> Trained:
    """Train a scene boundary head on features and labels.

    Args:
        features: Feature files, or folders of them. Several folders of the same films are read as feature sets.
        labels: A data set's root, a folder of label files or corrected results, or one such file.
        output: The RUN folder. By default one under checkpoints/.
        config: A YAML file, or the name of a shipped recipe.
    """
    from scenessl.batch.inputs import find_sets
    from scenessl.datasets.labels import SceneLabels

    config = resolve(FinetuneConfig, "finetune", config, settings)
    paths = {item.name: [item.path, *item.others] for item in find_sets(features)}
    scene_labels = SceneLabels(labels, config.uncertain)

    from scenessl.scenes.finetuning import train_head

    return Trained(*train_head(paths, scene_labels, config, output))
