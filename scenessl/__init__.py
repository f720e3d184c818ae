"""Learn and use the structure of films."""

import importlib
from typing import Any

from scenessl.actions.config import ActionsConfig, T3alConfig
from scenessl.commands.cluster_actions import cluster_actions
from scenessl.commands.convert import convert
from scenessl.commands.demo import demo
from scenessl.commands.embed import embed
from scenessl.commands.evaluate import evaluate
from scenessl.commands.export import export
from scenessl.commands.finetune import finetune
from scenessl.commands.index import index
from scenessl.commands.ingest import ingest
from scenessl.commands.locate_actions import locate_actions
from scenessl.commands.outcomes import BatchError, Outcome, Trained
from scenessl.commands.pretrain import pretrain
from scenessl.commands.reproduce import reproduce
from scenessl.commands.search import open_index, search
from scenessl.commands.segment import segment
from scenessl.commands.shots import shots
from scenessl.commands.train_actions import train_actions
from scenessl.core.decoding import Decoding
from scenessl.core.errors import InputError, MismatchError, SceneSSLError, TrainingError
from scenessl.core.features import Features
from scenessl.core.hits import Hit
from scenessl.core.rows import Rows
from scenessl.core.segments import Result
from scenessl.core.timeline import Timeline
from scenessl.pretraining.config import PretrainConfig
from scenessl.runtime.registry import load_plugin
from scenessl.scenes.config import FinetuneConfig
from scenessl.store.features import read_features
from scenessl.store.results import read_actions, read_result
from scenessl.training.config import TrainingConfig

# These need PyTorch or SciPy, which take seconds to import, so each is imported when it is first asked for.
_LATE = {
    "Batches": "scenessl.training.task",
    "Head": "scenessl.scenes.head",
    "Locator": "scenessl.actions.locator",
    "Objective": "scenessl.pretraining.objectives",
    "Segmenter": "scenessl.scenes.segmenter",
    "ShotDataset": "scenessl.pretraining.dataset",
    "Task": "scenessl.training.task",
    "boundary_scores": "scenessl.scenes.label_free",
    "fit": "scenessl.training.loop",
    "load_encoder": "scenessl.encoder.network",
    "register_head": "scenessl.scenes.config",
    "register_locator": "scenessl.actions.config",
    "register_objective": "scenessl.pretraining.config",
    "register_selector": "scenessl.pretraining.config",
    "twfinch": "scenessl.actions.finch",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("scenessl")
    if name not in _LATE:
        raise AttributeError(f"module 'scenessl' has no attribute {name!r}")
    return getattr(importlib.import_module(_LATE[name]), name)


__all__ = [
    "ActionsConfig",
    "BatchError",
    "Decoding",
    "Features",
    "FinetuneConfig",
    "Hit",
    "InputError",
    "MismatchError",
    "Outcome",
    "PretrainConfig",
    "Result",
    "Rows",
    "SceneSSLError",
    "T3alConfig",
    "Timeline",
    "Trained",
    "TrainingConfig",
    "TrainingError",
    "cluster_actions",
    "convert",
    "demo",
    "embed",
    "evaluate",
    "export",
    "finetune",
    "index",
    "ingest",
    "load_plugin",
    "locate_actions",
    "open_index",
    "pretrain",
    "read_actions",
    "read_features",
    "read_result",
    "reproduce",
    "search",
    "segment",
    "shots",
    "train_actions",
]
