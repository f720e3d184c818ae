"""Learn and use the structure of films."""

from scenessl.actions.config import ActionsConfig, T3alConfig
from scenessl.api.actions import cluster_actions, locate_actions, train_actions
from scenessl.api.demonstration import demo
from scenessl.api.evaluation import evaluate
from scenessl.api.library import index, open_index, search
from scenessl.api.research import convert, reproduce
from scenessl.api.trainers import Trained, finetune, pretrain
from scenessl.api.videos import embed, export, ingest, segment, shots
from scenessl.batch.options import Decoding
from scenessl.core.errors import InputError, MismatchError, SceneSSLError, TrainingError
from scenessl.core.hits import Hit
from scenessl.core.outcomes import BatchError, Outcome
from scenessl.core.rows import Rows
from scenessl.pretraining.config import PretrainConfig
from scenessl.scenes.config import FinetuneConfig
from scenessl.store.features import read_features
from scenessl.store.results import read_actions, read_result

__all__ = [
    "ActionsConfig",
    "BatchError",
    "Decoding",
    "FinetuneConfig",
    "Hit",
    "InputError",
    "MismatchError",
    "Outcome",
    "PretrainConfig",
    "Rows",
    "SceneSSLError",
    "T3alConfig",
    "Trained",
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
