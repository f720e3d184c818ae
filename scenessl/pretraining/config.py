from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from scenessl.core.errors import TINY, within
from scenessl.encoder.config import EncoderConfig
from scenessl.runtime.plugins import Plugins
from scenessl.training.config import TrainingConfig

SELECTORS: Plugins[Any] = Plugins("scenessl.pretraining.selectors", "select")
if TYPE_CHECKING:
    SelectorName = str
else:
    SelectorName = Literal[*SELECTORS]


@dataclass
class ObjectiveConfig:
    """How a shot is drawn to its positive.

    Args:
        name: The self-supervised framework.
        hidden: The width of the projection's hidden layer.
        dim: The width of the projection.
        batch_norm: Normalise the projection, which speeds learning from scratch. By default all but MoCo do.
        temperature: For MoCo and SimCLR.
        momentum: Of the key encoder, for MoCo and BYOL.
        queue: The most keys that MoCo keeps as negatives. It never keeps more than there are shots.
        queue_keys: Whether each shot's `own` key enters the queue, or its `mixed` positive as in SCRL's code.
    """

    name: Literal["moco", "simclr", "byol", "simsiam"] = "moco"
    hidden: int = 2048
    dim: int = 2048
    batch_norm: bool | None = None
    temperature: float = 0.07
    momentum: float = 0.999
    queue: int = 65536
    queue_keys: Literal["own", "mixed"] = "own"

    def __post_init__(self) -> None:
        within(self, "objective.", 1, 2**15, "hidden", "dim")
        within(self, "objective.", TINY, 2**22, "temperature", "queue")
        within(self, "objective.", 0, 1, "momentum")


@dataclass
class PositivesConfig:
    """Which shot stands as a shot's positive.

    Args:
        name: Itself, a `random` or the `nearest` of its neighbours, its cluster's `centre`, or that mixed with itself.
        clusters: For k-means. By default 24 for every 128 shots clustered.
        own_weight: The share of a shot's own key in a soft centre.
        window: How many shots each way count as neighbours.
        warmup: The share of the run during which a shot is its own positive. An untrained encoder chooses by colour.
        scope: Choose among each `process`'s shots, or among those gathered from `all`.
    """

    name: SelectorName = "soft_centre"
    clusters: int | None = None
    own_weight: float = 0.5
    window: int = 8
    warmup: float = 0.0
    scope: Literal["process", "all"] = "process"

    def __post_init__(self) -> None:
        within(self, "positives.", 1, 2**20, "window", "clusters")
        within(self, "positives.", 0, 1, "own_weight", "warmup")


@dataclass
class AugmentationConfig:
    """The two views of a shot.

    Args:
        asymmetric: Change colours in the key view only.
        min_area: The smallest share of the frame that a crop keeps.
        jitter: The chance of colour jitter.
        grey: The chance of greyscale.
        blur: The chance of Gaussian blur.
    """

    asymmetric: bool = True
    min_area: float = 0.2
    jitter: float = 0.5
    grey: float = 0.2
    blur: float = 0.5

    def __post_init__(self) -> None:
        within(self, "augmentation.", 0, 1, "min_area", "jitter", "grey", "blur")


@dataclass
class PretrainConfig(TrainingConfig):
    """Pretraining.

    Args:
        split: The store's videos to train on. `train` leaves out those in its other splits; `all` leaves out none.
        clip_shuffling: Fill a batch with short clips from anywhere, rather than with one run of shots.
        clip_length: Consecutive shots in a clip.
    """

    encoder: EncoderConfig = field(default_factory=EncoderConfig)
    objective: ObjectiveConfig = field(default_factory=ObjectiveConfig)
    positives: PositivesConfig = field(default_factory=PositivesConfig)
    augmentation: AugmentationConfig = field(default_factory=AugmentationConfig)
    validate_every: int | None = 500
    split: Literal["train", "all"] = "train"
    clip_shuffling: bool = True
    clip_length: int = 16

    def __post_init__(self) -> None:
        super().__post_init__()
        within(self, "", 1, 2**20, "clip_length")
