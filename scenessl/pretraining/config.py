"""The settings of pretraining, and the registries of the parts that they name."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from scenessl.core.errors import TINY, within
from scenessl.encoder.config import EncoderConfig
from scenessl.runtime.registry import Part, Registry, own_settings
from scenessl.training.config import TrainingConfig, added

OBJECTIVES = Registry("objective", "scenessl.pretraining.objectives")
SELECTORS = Registry("selector", "scenessl.pretraining.selectors")


def register_objective(name: str) -> Callable[[Part], Part]:
    """A decorator that makes a subclass of `Objective` available as `objective.name`.

    It is built from the encoder. Its constructor's parameters that have defaults become settings.
    """
    return OBJECTIVES.register(name)


def register_selector(name: str) -> Callable[[Part], Part]:
    """A decorator that makes a function available as `positives.name`.

    It is given a batch's queries, shots and videos, and returns each row's partner row, or `Positives`. Its parameters
    that have defaults become settings.
    """
    return SELECTORS.register(name)


@dataclass
class ObjectiveConfig:
    """How a shot is drawn to its positive.

    Args:
        name: `moco`, `simclr`, `byol`, `simsiam`, or one that a plugin registers.
        hidden: The width of the projection's hidden layer.
        dim: The width of the projection.
        batch_norm: Normalise the projection, which speeds learning from scratch. By default all but MoCo do.
        temperature: What MoCo and SimCLR divide the similarities by.
        momentum: The decay of the key encoder's moving average, for MoCo and BYOL.
        queue: The most keys that MoCo keeps as negatives. It never keeps more than there are shots.
        queue_keys: Whether each shot's `own` key enters the queue, or its `mixed` positive as in SCRL's code.
    """

    name: str = "moco"
    hidden: int = 2048
    dim: int = 2048
    batch_norm: bool | None = None
    temperature: float = 0.07
    momentum: float = 0.999
    queue: int = 65536
    queue_keys: Literal["own", "mixed"] = "own"
    settings: dict[str, Any] = own_settings(OBJECTIVES)

    def __post_init__(self) -> None:
        within(self, "objective.", 1, 2**15, "hidden", "dim")
        within(self, "objective.", TINY, 2**22, "temperature", "queue")
        within(self, "objective.", 0, 1, "momentum")


@dataclass
class PositivesConfig:
    """Which shot stands as a shot's positive.

    Args:
        name: `self`, `random`, `nearest`, `centre`, `soft_centre`, `soft_scene`, or one that a plugin registers.
        clusters: For k-means. By default the centres take 24 for every 128 shots, and `soft_scene` follows the clips.
        own_weight: The share of a shot's own key in a soft centre.
        shots_per_boundary: `soft_scene` has a cluster for each clip, and one more for this many shots.
        self_weight: Of a shot's own key in `soft_scene`, where a shot that surely shares its scene has 1.
        window: How many shots each way count as neighbours.
        warmup: The share of the run during which a shot is its own positive. An untrained encoder chooses by colour.
        scope: Choose among each `process`'s shots, or among those gathered from `all`.
    """

    name: str = "soft_centre"
    clusters: int | None = None
    own_weight: float = 0.5
    window: int = 8
    warmup: float = 0.0
    scope: Literal["process", "all"] = "process"
    shots_per_boundary: float = 8.0
    self_weight: float = 0.2
    settings: dict[str, Any] = own_settings(SELECTORS)

    def __post_init__(self) -> None:
        within(self, "positives.", 1, 2**20, "window", "clusters", "shots_per_boundary")
        within(self, "positives.", TINY, 1, "self_weight")
        within(self, "positives.", 0, 1, "own_weight", "warmup")


@dataclass(kw_only=True)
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
    """The settings of `pretrain` and `train_encoder`.

    Args:
        split: The store's videos to train on. `train` leaves out those in its other splits; `all` takes them too.
        held_out: The share of the shots that is set aside to judge the encoder on, if no validation film is left to.
        keep: Hand back the `last` encoder, or the `best` that validation saw, which may be the starting one.
        freeze_statistics: Keep the backbone's BatchNorm statistics as they are, even in layers that are trained.
        clip_shuffling: Fill a batch with short clips from anywhere, rather than with one run of shots.
        clip_length: Consecutive shots in a clip.
    """

    encoder: EncoderConfig = field(default_factory=EncoderConfig)
    objective: ObjectiveConfig = field(default_factory=ObjectiveConfig)
    positives: PositivesConfig = field(default_factory=PositivesConfig)
    augmentation: AugmentationConfig = field(default_factory=AugmentationConfig)
    validate_every: int | None = 500
    split: Literal["train", "all"] = "train"
    held_out: float = added(0.2, formerly=0.0)
    keep: Literal["last", "best"] = "last"
    freeze_statistics: bool = False
    clip_shuffling: bool = True
    clip_length: int = 16

    def __post_init__(self) -> None:
        super().__post_init__()
        within(self, "", 1, 2**20, "clip_length")
        within(self, "", 0, 0.5, "held_out")
