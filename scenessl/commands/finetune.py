"""`finetune`: from features and labels to a boundary head."""

from typing import Any

from scenessl.commands.outcomes import Trained
from scenessl.runtime.files import PathLike, Paths
from scenessl.runtime.recipes import resolve
from scenessl.scenes.config import FinetuneConfig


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
    from scenessl.commands.inputs import find_sets
    from scenessl.datasets.labels import SceneLabels

    config = resolve(FinetuneConfig, "finetune", config, settings)
    paths = {item.name: [item.path, *item.others] for item in find_sets(features)}
    scene_labels = SceneLabels(labels, config.uncertain)

    from scenessl.scenes.finetuning import train_head

    return Trained(*train_head(paths, scene_labels, config, output))
