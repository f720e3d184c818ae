from dataclasses import dataclass, field
from typing import Literal

from scenessl.core.errors import require, within
from scenessl.training.config import OptimizerConfig, TrainingConfig


@dataclass
class BacktalConfig:
    """BackTAL.

    Args:
        length: The snippets that each video is resampled to. By default one for each 0.28 s of the median video.
        width: Of the trunk; the gate and the embedding have a quarter of it. The paper's is 2048.
        dropout: Before the classifier.
        top: The share of a video's snippets that is pooled into its score for a class.
        separation_top: The same share for score separation.
        click_weight: Of the cross-entropy at clicked snippets.
        separation_weight: Of the loss that lifts a class's top snippets above its clicks.
        affinity_weight: Of the loss that draws foreground and background apart in the embedding.
        affinity_convolution: Weight each tap of the trunk's convolutions by the snippets' affinity.
        sparsity: Of the gate's sum over time.
        class_threshold: The probability that a class needs for a video to be searched for it.
        last_threshold: A class's curve is cut at 0, 0.025 and so on up to this.
        margin: The outer region on each side of a proposal, as a share of its length.
        class_weight: How much of the class's probability is added to a proposal's score.
        magnitude_proposals: Also propose the stretches where the first layer's output is large.
        trim: The share cut from each end of a proposal.
        whole_video: If set, the whole video is also proposed, with this score.
        suppression: The IoU above which the weaker of two proposals is dropped.
    """

    length: int | None = None
    width: int = 256
    dropout: float = 0.7
    top: float = 0.125
    separation_top: float = 0.125
    click_weight: float = 1.0
    separation_weight: float = 1.0
    affinity_weight: float = 0.8
    affinity_convolution: bool = True
    sparsity: float = 1e-4
    class_threshold: float = 0.1
    last_threshold: float = 0.225
    margin: float = 0.25
    class_weight: float = 0.2
    magnitude_proposals: bool = False
    trim: float = 0.0
    whole_video: float | None = None
    suppression: float = 0.55

    def __post_init__(self) -> None:
        within(self, "backtal.", 4, 8192, "length", "width")
        within(self, "backtal.", 0, 1, "dropout", "top", "separation_top", "class_threshold", "last_threshold")
        within(self, "backtal.", 0, 1, "suppression", "whole_video", "sparsity")
        within(self, "backtal.", 0, 1000, "click_weight", "separation_weight", "affinity_weight", "class_weight")
        within(self, "backtal.", 0, 1000, "margin")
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
        width: Of the networks' layers.
        positive: The IoU above which a window is an action.
        background: The IoU below which it is background.
        proposal_threshold: The probability that the proposal network must give a window. At 0 there is no such stage.
        classification: Start the localisation network from a classification network.
        overlap_weight: Of the overlap loss.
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
    background: float = 0.3
    proposal_threshold: float = 0.7
    classification: bool = True
    overlap_weight: float = 1.0
    overlap_power: float = 0.25
    prior: bool = True
    suppression: float = 0.4

    def __post_init__(self) -> None:
        within(self, "scnn.", 0.01, 100_000, "shortest", "longest")
        within(self, "scnn.", 1, 8, "per_octave")
        within(self, "scnn.", 0.02, 1, "step", "positive", "background")
        within(self, "scnn.", 4, 4096, "samples", "width")
        within(self, "scnn.", 0, 1, "proposal_threshold", "suppression")
        within(self, "scnn.", 0, 10, "context", "overlap_weight", "overlap_power")
        require(self.background <= self.positive, "scnn.background cannot be above scnn.positive")


@dataclass
class ActionsConfig(TrainingConfig):
    """Training a model that locates actions.

    Args:
        method: BackTAL learns from each video's classes and from clicks; Segment-CNN (`scnn`) from full labels.
    """

    method: Literal["backtal", "scnn"] = "backtal"
    epochs: float = 40
    least_steps: int = 300
    batch: int = 16
    optimizer: OptimizerConfig = field(
        default_factory=lambda: OptimizerConfig("adamw", rate=1e-3, weight_decay=0.01, warmup=0.05)
    )
    backtal: BacktalConfig = field(default_factory=BacktalConfig)
    scnn: ScnnConfig = field(default_factory=ScnnConfig)


@dataclass
class T3alConfig:
    """T3AL.

    Args:
        prompt: What the text tower reads, with {} for the class.
        max_classes: The most classes to look for in one video. The paper has 1.
        class_share: The share of a video in which a class must be twice as likely as any other, to be looked for
            beside the first. At 0 every class is looked for.
        steps: Of adaptation, for each class of each video. At 0 there is none.
        rate: Its learning rate for the text projection. The visual projection gets a thousandth of it.
        samples: The positives, and the negatives, in each step.
        pool: The seconds of best and of worst frames that they are drawn from; at most a quarter of the video.
        smoothing: The seconds over which scores are averaged.
        gap: Stretches that are at most this many seconds apart are joined.
        captioner: The model that describes each region, or null to keep them all.
        agreement: The cosine above which two regions' captions agree. The paper's 0.75 is for CoCa's text tower.
        seed: Decides the jitter of the samples.
    """

    prompt: str = "a video of action {}"
    max_classes: int | None = None
    class_share: float = 0.05
    steps: int = 60
    rate: float = 1e-5
    samples: int = 4
    pool: float = 13.3
    smoothing: float = 0.67
    gap: float = 0.67
    captioner: str | None = "HuggingFaceTB/SmolVLM-256M-Instruct"
    agreement: float = 0.6
    seed: int = 0

    def __post_init__(self) -> None:
        require("{}" in self.prompt, "prompt needs {} where the class goes")
        within(self, "", 0, 1, "class_share", "rate", "agreement")
        within(self, "", 1, 100_000, "max_classes", "samples")
        within(self, "", 0, 100_000, "steps", "pool", "smoothing", "gap")
        within(self, "", 0, 2**32, "seed")
