from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from scenessl.core.errors import expect, within
from scenessl.core.rows import MOTION
from scenessl.runtime.registry import Part, Registry, own_settings
from scenessl.training.config import OptimizerConfig, TrainingConfig, added

LOCATORS = Registry("locator", "scenessl.actions.parts")


def register_locator(name: str) -> Callable[[Part], Part]:
    """Decorates a subclass of `Locator`, so that the setting `method` can name it."""
    return LOCATORS.register(name)


@dataclass
class BacktalConfig:
    """BackTAL.

    Args:
        length: The snippets that each video is resampled to. By default one for each 0.28 s of the median video.
        width: The width of the trunk; the gate and the embedding have a quarter of it. The paper's is 2048.
        dropout: The dropout before the classifier.
        top: The share of a video's snippets that is pooled into its score for a class.
        separation_top: The same share for score separation.
        click_weight: The weight of the cross-entropy at clicked snippets.
        separation_weight: The weight of the loss that lifts a class's top snippets above its clicks.
        affinity_weight: The weight of the loss that draws foreground and background apart. The paper's is 0.8.
        affinity_convolution: Weight each tap of the trunk's convolutions by the snippets' affinity, as the paper does.
        exclusion_weight: The weight of the loss that keeps a video's snippets from the classes that it lacks. The
            paper has no such loss.
        sparsity: The weight of the gate's sum over time.
        curves: What is cut into proposals: each snippet's `chances` against the other classes and the background,
            or, as in the paper, a class's `logits` scaled to their peak in the video.
        class_threshold: The probability that a class needs for a video to be searched for it.
        last_threshold: A curve of logits is cut at 0, 0.025 and so on up to this.
        margin: The outer region on each side of a proposal, as a share of its length.
        class_weight: How much of the class's probability is added to a proposal's score.
        magnitude_proposals: With logits, also propose the stretches where the first layer's output is large.
        trim: The share cut from each end of a proposal.
        whole_video: If set, the whole video is also proposed, with this score.
        suppression: The IoU above which the weaker of two proposals is dropped.
    """

    length: int | None = None
    width: int = 128
    dropout: float = 0.5
    top: float = 0.125
    separation_top: float = 0.125
    click_weight: float = 1.0
    separation_weight: float = 1.0
    affinity_weight: float = 0.0
    affinity_convolution: bool = False
    exclusion_weight: float = added(0.5, formerly=0.0)
    sparsity: float = 1e-4
    curves: Literal["chances", "logits"] = added("chances", formerly="logits")
    class_threshold: float = 0.0
    last_threshold: float = 0.225
    margin: float = 0.25
    class_weight: float = 1.0
    magnitude_proposals: bool = False
    trim: float = 0.0
    whole_video: float | None = None
    suppression: float = 0.55

    def __post_init__(self) -> None:
        within(self, "backtal.", 4, 8192, "length", "width")
        within(self, "backtal.", 0, 1, "dropout", "top", "separation_top", "class_threshold", "last_threshold")
        within(self, "backtal.", 0, 1, "suppression", "whole_video", "sparsity")
        within(self, "backtal.", 0, 1000, "click_weight", "separation_weight", "affinity_weight", "class_weight")
        within(self, "backtal.", 0, 1000, "margin", "exclusion_weight")
        within(self, "backtal.", 0, 0.49, "trim")


@dataclass
class ScnnConfig:
    """Segment-CNN.

    Args:
        shortest: The shortest window, in seconds. By default it suits the shortest training actions.
        longest: The same for the longest.
        per_octave: Window lengths for each doubling.
        step: How far a window slides, as a share of its length.
        samples: Rows that are taken from a window.
        context: How far past each end they are taken, as a share of its length. The paper has none.
        width: The width of the networks' layers.
        positive: The IoU above which a window is an action.
        background: The IoU below which it is background. The paper's is 0.3.
        background_share: The share of the localisation network's windows that are background. The paper's, null, is
            one class's worth.
        proposal_threshold: The probability that the proposal network must give a window, 0.7 in the paper. At 0
            there is no such network.
        classification: Start the localisation network from a classification network, as the paper does.
        overlap_weight: The weight of the overlap loss.
        overlap_power: Its alpha: the best probability for a window is its IoU to half this power.
        prior: Weight each score by how usual the window's length is for its class.
        suppression: The IoU above which the weaker of two detections is dropped.
    """

    shortest: float | None = None
    longest: float | None = None
    per_octave: int = 2
    step: float = 0.25
    samples: int = 16
    context: float = 0.25
    width: int = 128
    positive: float = 0.7
    background: float = 0.5
    background_share: float | None = added(0.5, formerly=None)
    proposal_threshold: float = 0.0
    classification: bool = False
    overlap_weight: float = 1.0
    overlap_power: float = 0.25
    prior: bool = True
    suppression: float = 0.4

    def __post_init__(self) -> None:
        within(self, "scnn.", 0.01, 100_000, "shortest", "longest")
        within(self, "scnn.", 1, 8, "per_octave")
        within(self, "scnn.", 0.02, 1, "step", "positive", "background", "background_share")
        within(self, "scnn.", 4, 4096, "samples", "width")
        within(self, "scnn.", 0, 1, "proposal_threshold", "suppression")
        within(self, "scnn.", 0, 10, "context", "overlap_weight", "overlap_power")
        expect(self.background <= self.positive, "scnn.background cannot be above scnn.positive")


@dataclass
class ActionformerConfig:
    """ActionFormer.

    Args:
        step: The seconds in a step of the finest level. By default a short training action has eight, rows allowing.
        crop: The steps in a training sample. By default twice those of a long training action, and at least 128.
        levels: The levels of the pyramid, each half as long as the last. It gets more if the longest actions need them.
        width: The width of every layer.
        attention: The steps that each block attends over. At 0 the blocks are convolutions. The paper has 19.
        dropout: The share of the input's numbers that each training sample loses.
        stretch: Training videos are played up to this many times faster or slower.
        least_score: Detections that score less are dropped.
        sigma: The width of soft suppression: the lower, the more a detection loses by overlapping a better one.
    """

    step: float | None = None
    crop: int | None = None
    levels: int = 6
    width: int = 64
    attention: int = 0
    dropout: float = 0.7
    stretch: float = 1.4
    least_score: float = 0.02
    sigma: float = 0.5

    def __post_init__(self) -> None:
        within(self, "actionformer.", 0.001, 100_000, "step")
        within(self, "actionformer.", 4, 8192, "crop", "width")
        within(self, "actionformer.", 1, 12, "levels", "stretch")
        within(self, "actionformer.", 0, 255, "attention")
        within(self, "actionformer.", 0, 0.99, "dropout")
        within(self, "actionformer.", 0.0001, 1, "least_score", "sigma")
        expect(self.width % 4 == 0, "actionformer.width must be a multiple of 4, the number of attention heads")
        expect(self.attention == 0 or self.attention % 2, "actionformer.attention must be 0 or odd")


@dataclass
class ActionsConfig(TrainingConfig):
    """The settings of `train_actions` and `train_locator`.

    Args:
        method: `backtal` learns from each video's classes and from clicks; `actionformer` and `scnn` from full labels.
        held_out: The share of the videos, 200 at most, that is kept out of training to check the locator on.
        centring: The share of each video's mean that is taken from its rows. By default, as much as the training
            videos' classes do not explain of their means.
        scale_each: Divide each number of a row by its own spread, and not all by one.
        motion: Also read the motion stream, where the features have one.
    """

    shares_may_repeat: ClassVar[bool] = True

    method: str = "backtal"
    settings: dict[str, Any] = own_settings(LOCATORS, named_by="method")
    held_out: float = added(0.15, formerly=0.0)
    centring: float | None = added(None, formerly=0.0)
    scale_each: bool = False
    motion: bool = added(True, formerly=False)
    epochs: float = 40
    least_steps: int = 300
    batch: int = 16
    optimizer: OptimizerConfig = field(
        default_factory=lambda: OptimizerConfig("adamw", rate=3e-3, weight_decay=0.01, warmup=0.05)
    )
    backtal: BacktalConfig = field(default_factory=BacktalConfig)
    scnn: ScnnConfig = field(default_factory=ScnnConfig)
    actionformer: ActionformerConfig = field(default_factory=ActionformerConfig)

    def __post_init__(self) -> None:
        super().__post_init__()
        within(self, "", 0, 0.5, "held_out")
        within(self, "", 0, 1, "centring")

    def streams(self) -> list[str]:
        """The streams that are read beside the picture."""
        return [MOTION] if self.motion else []


@dataclass
class T3alConfig:
    """The settings of T3AL, which `locate_actions` runs when it is given `classes`.

    Args:
        prompt: What the text tower reads, with {} for the class.
        presence: Report a class only where it stands out from a background of other things. If false, as in the
            paper, the likeliest class is always reported, wherever it scores above its mean in the video.
        margin: With `presence`, by how many of SigLIP's logits it must stand out. Lower it to find fainter actions.
        frame_step: The seconds from one embedded frame of a video to the next, where no stride is given.
        repeat_tolerance: A frame takes an earlier one's vector if no part of it differs by more than this, of 255.
        max_classes: The most classes to look for in one video. The paper has 1.
        class_share: Without `presence`, the share of a video in which a class must be twice as likely as any other,
            to be looked for beside the first. At 0 every class is looked for.
        steps: The steps of adaptation, for each class of each video. At 0 there is none.
        rate: Its learning rate for the text projection. The visual projection gets a thousandth of it.
        samples: The positives, and the negatives, in each step.
        pool: The seconds of best and of worst frames that they are drawn from; at most a quarter of the video.
        smoothing: The seconds over which scores are averaged.
        gap: Stretches that are at most this many seconds apart are joined.
        captioner: A model that describes each region, so that odd ones are dropped. The recipe `t3al` has one.
        agreement: The cosine above which two regions' captions agree. The paper's 0.75 is for CoCa's text tower.
        seed: Decides the jitter of the samples.
    """

    prompt: str = "a photo of someone {}"
    presence: bool = True
    margin: float = 5.0
    frame_step: float = 0.5
    repeat_tolerance: float = 16.0
    max_classes: int | None = None
    class_share: float = 0.05
    steps: int = 60
    rate: float = 1e-5
    samples: int = 4
    pool: float = 13.3
    smoothing: float = 0.67
    gap: float = 0.67
    captioner: str | None = None
    agreement: float = 0.6
    seed: int = 0

    def __post_init__(self) -> None:
        expect("{}" in self.prompt, "prompt needs {} where the class goes")
        within(self, "", 0, 1, "class_share", "rate", "agreement")
        within(self, "", 1, 100_000, "max_classes", "samples")
        within(self, "", 0, 100_000, "steps", "pool", "smoothing", "gap")
        within(self, "", -100, 100, "margin")
        within(self, "", 0.001, 100_000, "frame_step")
        within(self, "", 0, 255, "repeat_tolerance")
        within(self, "", 0, 2**32, "seed")
