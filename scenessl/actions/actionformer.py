"""ActionFormer (Zhang et al., 2022): each point of a pyramid names its action, and says where that starts and ends."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scenessl.actions.config import ActionformerConfig, register_locator
from scenessl.actions.corpus import BACKGROUND, Corpus
from scenessl.actions.crops import Crops
from scenessl.actions.locator import Locator, LocatorCard
from scenessl.actions.proposals import detections, edges_of, resampled, soften
from scenessl.actions.pyramid import Pyramid, pyramid_points
from scenessl.core.spans import Spans
from scenessl.core.timeline import Timeline
from scenessl.training.task import Batch, Batches

_FOCAL_ALPHA = 0.25
_CENTRE_RADIUS = 1.5  # strides from an action's centre within which a point answers for it
_LEAST_REACH, _MOST_REACH = 2, 4  # strides from a point to the further end of the actions that its level answers for
_SHORT_QUANTILE, _STEPS_IN_A_SHORT_ACTION = 0.1, 8
_LONG_QUANTILE, _MOST_STEPS_IN_A_LONG_ACTION = 0.95, 1024
_SURE, _STEPS_FOR_AN_UNSURE_POINT, _FEWEST_UNSURE_POINTS = 0.2, 4, 64
_FEWEST_IN_A_CROP, _LONG_ACTIONS_IN_A_CROP = 128, 2


def targets(centres: Tensor, strides: Tensor, ranges: Tensor, classes: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """For each point: which of `count` classes it should name, and its distances to that action's two ends.

    Of the actions that a point could answer for, it takes the shortest, with every class that has those same times.
    """
    centres, strides = centres[:, None], strides[:, None]
    starts, ends = ranges[:, None, :, 0], ranges[:, None, :, 1]
    distances = torch.stack([centres - starts, ends - centres], dim=-1)  # [batch, point, action, 2]
    reach = distances.amax(dim=-1)
    is_long_enough = (reach >= _LEAST_REACH * strides) | (strides == 1)
    is_short_enough = (reach <= _MOST_REACH * strides) | (strides == strides.max())
    is_central = (centres - (starts + ends) / 2).abs() < _CENTRE_RADIUS * strides
    is_inside = distances.amin(dim=-1) > 0
    is_candidate = is_long_enough & is_short_enough & is_central & is_inside & (classes[:, None] != BACKGROUND)
    lengths = torch.where(is_candidate, ends - starts, torch.inf)
    least, shortest = lengths.min(dim=-1, keepdim=True)
    is_taken = is_candidate & (lengths <= least + 1e-3)
    named = (is_taken.float() @ functional.one_hot(classes.clamp(min=0), count).float()).clamp(max=1)
    return named.float(), distances.take_along_dim(shortest[..., None], dim=2)[:, :, 0]


def focal_loss(logits: Tensor, named: Tensor) -> Tensor:
    """Lin et al., 2017. torchvision has it too, but importing that would add seconds to each `actions locate`."""
    missed = (named - logits.sigmoid()).abs()
    weights = torch.where(named > 0, _FOCAL_ALPHA, 1 - _FOCAL_ALPHA) * missed**2
    return weights * functional.binary_cross_entropy_with_logits(logits, named, reduction="none")


def distance_iou_loss(found: Tensor, wanted: Tensor) -> Tensor:
    """Of two ranges around one point, each as its distances to the start and the end (Zheng et al., 2020)."""
    shared, whole = torch.minimum(found, wanted).sum(dim=-1), torch.maximum(found, wanted).sum(dim=-1).clamp(min=1e-6)
    between_centres = (found.diff(dim=-1) - wanted.diff(dim=-1))[..., 0] / 2
    return 1 - shared / whole + (between_centres / whole) ** 2


def _level_to_keep(chances: np.ndarray, steps: int) -> float:
    """Unsure points are kept for their recall, but only the best, in proportion to the video's length."""
    count = min(max(steps // _STEPS_FOR_AN_UNSURE_POINT, _FEWEST_UNSURE_POINTS), chances.size)
    return min(float(np.partition(chances, -count, axis=None)[-count]), _SURE)


@register_locator("actionformer")
class Actionformer(Locator):
    takes_any_stride = True
    settings_group = "actionformer"

    def __init__(self, card: LocatorCard, **settings: Any) -> None:
        super().__init__(card)
        self.config = ActionformerConfig(**settings)
        self.pyramid = Pyramid(card.dim, len(card.classes), self.config)

    def measure(self, corpus: Corpus) -> None:
        super().measure(corpus)
        config, (short, long) = self.config, corpus.usual_lengths(_SHORT_QUANTILE, _LONG_QUANTILE)
        finest = max(corpus.row_seconds(), long / _MOST_STEPS_IN_A_LONG_ACTION)
        step = config.step or max(short / _STEPS_IN_A_SHORT_ACTION, finest)
        crop = config.crop or max(round(_LONG_ACTIONS_IN_A_CROP * long / step), _FEWEST_IN_A_CROP)
        # The top level must see both ends of a long action from its centre.
        top_stride = max(min(long / step, crop) / (2 * _MOST_REACH), 1)
        levels = max(math.ceil(math.log2(top_stride)) + 1, config.levels)
        self.card.sizes.update(step=step, crop=crop, levels=levels)

    def batches(self, corpus: Corpus) -> Batches:
        return Crops(corpus, self.card.sizes["step"], self.card.sizes["crop"], self.config.stretch)

    def forward(self, vectors: Tensor | np.ndarray) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each point's centre and stride, its logits, and its distances to the start and the end."""
        inputs, levels = self.standard(vectors), self.card.sizes["levels"]
        centres, strides = pyramid_points(inputs.shape[1], levels)
        centres, strides = centres.to(inputs.device), strides.to(inputs.device)
        logits, distances = self.pyramid(inputs, levels, strides)
        return centres, strides, logits, distances

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        centres, strides, logits, distances = self(batch["vectors"])
        named, wanted = targets(centres, strides, batch["ranges"], batch["classes"], logits.shape[-1])
        is_positive = named.any(dim=-1)
        positives = is_positive.sum().clamp(min=1)
        focal = (focal_loss(logits, named).sum(dim=-1) * (strides > 0)).sum() / positives
        overlap = (distance_iou_loss(distances, wanted.clamp(min=0)) * is_positive).sum() / positives
        return {"loss": focal + overlap, "focal": focal, "overlap": overlap}

    def detect(self, rows: np.ndarray, timeline: Timeline) -> Spans:
        config, edges = self.config, edges_of(timeline)
        duration = edges[-1] - edges[0]
        steps = max(round(duration / self.card.sizes["step"]), 1)
        centres, _, logits, distances = self(resampled(rows, edges, steps)[None])
        chances = logits[0].sigmoid().cpu().numpy()
        in_steps = (centres.cpu().numpy()[:, None] + distances[0].cpu().numpy() * [-1, 1]).clip(0, steps)
        ranges = edges[0] + in_steps * (duration / steps)
        least = max(_level_to_keep(chances, steps), config.least_score)
        is_candidate = (chances >= least) & (in_steps[:, 1:] > in_steps[:, :1])
        found = []
        for number in np.flatnonzero(is_candidate.any(axis=0)):
            points = np.flatnonzero(is_candidate[:, number])
            kept, scores = soften(ranges[points], chances[points, number], config.sigma, least)
            found.append((self.card.classes[number], ranges[points[kept]], scores))
        return detections(found, timeline)
