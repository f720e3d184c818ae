"""`pretrain`: from a store to an encoder."""

from typing import Any

from scenessl.commands.outcomes import Trained
from scenessl.pretraining.config import PretrainConfig
from scenessl.runtime.files import PathLike
from scenessl.runtime.recipes import resolve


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
