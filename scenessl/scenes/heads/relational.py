"""The relational head. It starts as the label-free method, and leaves it only as far as the labels justify.

Its logit is the label-free one, plus a weighing of statistics of the similarities and shot lengths around the cut, plus
a convolutional network that also learns its own similarity. A Gaussian prior on all those weights counts once against
the whole training set: one film moves little but the weighing, and hundreds bring the network in.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch import Tensor, nn
from torch.nn import functional

from scenessl.core.features import Features, unit_length
from scenessl.scenes.config import register_head
from scenessl.scenes.head import Head, Layout
from scenessl.scenes.heads.layers import scaled
from scenessl.scenes.label_free import Setting, crossing_links, evidence, weigh
from scenessl.scenes.relations import Relations, across, log_lengths, shifted

_REACHES = (1, 2, 3, 5, 8, 14)
_LINKS = [(sharpness, reach) for sharpness in (0.5, 2) for reach in (2, 12)]
_WHITENINGS = (Setting.whitening, 0.0)
_PER_SET = len(_WHITENINGS) * (7 * len(_REACHES) + 2 * len(_LINKS) + 1)
_TIMING = 12
_LAGS = 8
# The network could learn a few films by heart, so it is held back harder than the weighing.
_NETWORK_PRIOR = 3


def _similarity_columns(band: np.ndarray) -> list[np.ndarray]:
    """For the cut after each unit: how the shots on its two sides match each other, and their own sides."""
    blocks = across(band, _REACHES[-1])
    earlier = np.stack([shifted(band[:, lag - 1], -lag) for lag in range(1, _REACHES[-1] + 1)], axis=1)
    columns = []
    for reach in _REACHES:
        block = blocks[:, :reach, :reach]
        befores, afters = block.max(axis=2), block.max(axis=1)
        columns += [befores.max(axis=1), block.mean(axis=(1, 2)), (befores + afters).mean(axis=1), befores[:, 0]]
        columns += [afters[:, 0], earlier[:, :reach].max(axis=1), shifted(band[:, :reach].max(axis=1), 1)]
    for sharpness, reach in _LINKS:
        links = np.pad(crossing_links(band, Setting(link_sharpness=sharpness, link_reach=reach)), (0, 1), "edge")
        columns += [links, links - gaussian_filter1d(links, 2)]
    return columns


def _timing_columns(lengths: np.ndarray) -> list[np.ndarray]:
    following, place = shifted(lengths, 1), np.arange(len(lengths))
    return [
        *(shifted(lengths, by) for by in range(-2, 4)),
        np.maximum(lengths, following),
        np.minimum(lengths, following),
        *(gaussian_filter1d(lengths, spread) for spread in (6, 20)),
        np.exp(-place / 2),
        np.exp(-place[::-1] / 2),
    ]


@register_head("relational")
class Relational(Head):
    window = 96
    kept = range(16, 80)
    trained = range(16, 80)
    reads_shots_alone = False

    def __init__(self, layout: Layout, width: float = 1.0, prior: float = 50.0) -> None:
        super().__init__(layout)
        self.prior, spaces = prior, layout.spaces
        width, self.statistics = scaled(96, width), _PER_SET * len(spaces) + _TIMING
        self.weighing = nn.Linear(1 + self.statistics, 1)
        self.projections = nn.ModuleList(nn.Linear(space.dim, width, bias=False) for space in spaces)
        self.mix = nn.Linear(1 + self.statistics + len(spaces) * (width + _LAGS), width)
        self.blocks = nn.ModuleList(nn.Conv1d(width, width, 3, padding="same", dilation=step) for step in (1, 2, 4))
        self.out = nn.Linear(width, 1, bias=False)
        self.dropout = nn.Dropout(0.2)
        for weight in (self.weighing.weight, self.weighing.bias, self.out.weight):
            nn.init.zeros_(weight)

    def inputs(self, sets: Sequence[Features]) -> np.ndarray:
        """The label-free logit, the statistics standardised within the film, and the centred features."""
        count = len(sets[0].timeline)
        if count < 2:
            return np.zeros((count, 1 + self.statistics + self.layout.dim), np.float16)
        lengths = log_lengths(sets[0].timeline)
        logits, columns, centred = [], _timing_columns(lengths), []
        for features in sets:
            relations = Relations(features.vectors)
            for band in map(relations.band, _WHITENINGS):
                logits.append(np.pad(weigh(evidence(band, lengths, Setting()), Setting()), (0, 1), "edge"))
                columns += [logits[-1], *_similarity_columns(band)]
            points = unit_length(features.vectors)
            centred.append(unit_length(points - points.mean(axis=0)))
        table = np.column_stack(columns)
        table = (table - table.mean(axis=0)) / np.maximum(table.std(axis=0), 0.3)
        return np.hstack([np.mean(logits[:: len(_WHITENINGS)], axis=0)[:, None], table, *centred], dtype=np.float16)

    def forward(self, shots: Tensor) -> Tensor:
        known, *sets = shots.split([1 + self.statistics, *(space.dim for space in self.spaces)], dim=2)
        parts = [known]
        for project, features in zip(self.projections, sets):
            points = 8 * project(features)
            # Lengths are softened rather than normalised away, so that the prior can still switch this path off.
            points = points * (1 + points.square().sum(dim=2, keepdim=True)).rsqrt()
            later = functional.pad(points @ points.transpose(1, 2), (0, _LAGS))
            band = torch.stack([later.diagonal(lag, 1, 2) for lag in range(1, _LAGS + 1)], dim=2)
            parts += [self.dropout(points), 4 * band]
        hidden = functional.gelu(self.mix(torch.cat(parts, dim=2))).transpose(1, 2)
        for block in self.blocks:
            hidden = hidden + functional.gelu(block(hidden))
        return known[..., 0] + (self.weighing(known).float() + self.out(hidden.transpose(1, 2)).float())[..., 0]

    def penalty(self) -> Tensor:
        network = [weight for weight in self.parameters() if weight.ndim > 1 and weight is not self.weighing.weight]
        size = self.weighing.weight.square().sum() + _NETWORK_PRIOR * sum(weight.square().sum() for weight in network)
        return self.prior / 2 * size
