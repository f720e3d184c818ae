from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from scenessl.core.errors import TINY, require, within
from scenessl.core.labels import Uncertain
from scenessl.runtime.registry import Part, Registry, own_settings
from scenessl.training.config import OptimizerConfig, TrainingConfig

HEADS = Registry("head", "scenessl.scenes.heads")


def register_head(name: str) -> Callable[[Part], Part]:
    """Decorates a subclass of `Head`. Its constructor takes a `Layout`, and then its settings, which have defaults."""
    return HEADS.register(name)


@dataclass
class HeadConfig:
    """The boundary head.

    Args:
        name: Our `relational` head, ShotCoL's `mlp`, SCRL's `bilstm`, BaSSL's `transformer`, or a plugin's.
        width: Scales every layer; 1 is the published size.
        prior: How hard the relational head is held to the label-free scores. Its pull fades as labels grow.
        settings: What only the named head takes.
    """

    name: str = "relational"
    width: float = 1.0
    prior: float = 50.0
    settings: dict[str, Any] = own_settings(HEADS)

    def __post_init__(self) -> None:
        require(0 < self.width <= 8, "head.width must be above 0 and at most 8")
        within(self, "head.", 0, 10**9, "prior")


@dataclass
class FinetuneConfig(TrainingConfig):
    """The settings of `finetune` and `train_head`.

    Args:
        boundary_weight: How much more a boundary counts in the loss than any other cut.
        scene_shuffling: Permute the scenes inside each training window, as SCRL's code does.
        choose_by: The validation figure that picks the checkpoint.
        uncertain: What MovieNet's label -1 counts as.
        pretext: First train without labels, on the joins of a `splice` of shots or on BaSSL's `pseudo` boundaries.
        pretext_steps: The steps of that training; by default as many as for the labels.
    """

    shares_may_repeat: ClassVar[bool] = True

    epochs: float = 10
    least_steps: int = 300
    batch: int = 8
    optimizer: OptimizerConfig = field(
        default_factory=lambda: OptimizerConfig("adamw", rate=2e-3, weight_decay=0.0, warmup=0.05)
    )
    head: HeadConfig = field(default_factory=HeadConfig)
    boundary_weight: float = 1.0
    scene_shuffling: bool = False
    choose_by: Literal["ap", "f1", "last"] = "ap"
    uncertain: Uncertain = "boundary"
    pretext: Literal["none", "splice", "pseudo"] = "none"
    pretext_steps: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        within(self, "", TINY, 10**9, "boundary_weight", "pretext_steps")
