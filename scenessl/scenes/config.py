from dataclasses import dataclass, field
from typing import Literal

from scenessl.core.errors import require
from scenessl.core.labels import Uncertain
from scenessl.training.config import OptimizerConfig, TrainingConfig


@dataclass
class HeadConfig:
    """The boundary head.

    Args:
        name: SCRL's `bilstm`.
        width: Scales every layer; 1 is the published size.
    """

    name: Literal["bilstm"] = "bilstm"
    width: float = 1.0

    def __post_init__(self) -> None:
        require(0 < self.width <= 8, "head.width must be above 0 and at most 8")


@dataclass
class FinetuneConfig(TrainingConfig):
    """Training a boundary head.

    Args:
        boundary_weight: How much more a boundary counts in the loss than any other cut.
        scene_shuffling: Permute the scenes inside each training window, as SCRL's code does.
        choose_by: The validation figure that picks the checkpoint.
        uncertain: What MovieNet's label -1 counts as.
    """

    epochs: float = 30
    batch: int = 12
    optimizer: OptimizerConfig = field(
        default_factory=lambda: OptimizerConfig("adamw", rate=1e-3, weight_decay=0.05, warmup=0.05)
    )
    head: HeadConfig = field(default_factory=HeadConfig)
    boundary_weight: float = 4.0
    scene_shuffling: bool = False
    choose_by: Literal["ap", "f1", "last"] = "ap"
    uncertain: Uncertain = "boundary"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.boundary_weight > 0, "boundary_weight must be above 0")
