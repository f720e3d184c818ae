"""The relational head. It starts as the label-free method, and leaves it only as far as the labels justify.

Its logit is the label-free one, plus a new weight for each stream and cue, plus a weighing of statistics of the
similarities and shot lengths around the cut, plus a convolutional network that also learns its own similarity. A
Gaussian prior on all those weights counts once against the whole training set: one film moves little but the weights
of the streams and cues, and hundreds bring the network in.
"""

import math
from collections.abc import Collection, Sequence

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch import Tensor, nn
from torch.nn import functional

from scenessl.core.features import PICTURE, Features, unit_length
from scenessl.scenes.config import register_head
from scenessl.scenes.fusion import Fusion
from scenessl.scenes.head import Head, Layout
from scenessl.scenes.heads.layers import scaled
from scenessl.scenes.label_free import Evidence, cues_of, streams_and_cues
from scenessl.scenes.likeness import Setting, band_log_odds, crossing_links
from scenessl.scenes.relations import Relations, across, log_lengths, shifted

_REACHES = (1, 2, 3, 5, 8, 14)
_LINKS = [Setting(link_sharpness=sharpness, link_reach=reach) for sharpness in (0.5, 2) for reach in (2, 12)]
_WHITENINGS = (Setting.whitening, 0.0)
_COLUMNS_A_SET = len(_WHITENINGS) * (7 * len(_REACHES) + 2 * len(_LINKS) + 1)
_TIMING_COLUMNS = 12
_LEAST_SPREAD = 0.3
"""Of a statistic within a film. One that hardly varies is not magnified."""

_LAGS = 8
_PROJECTION_GAIN, _BAND_GAIN = 8, 4
_NETWORK_PRIOR = 3
"""The network could learn a few films by heart, so it is held back harder than the weighing."""

_EVIDENCE_PRIOR = 0.02
"""There are only a dozen weights of streams and cues, so one film may move them far."""
_EVIDENCE_GAIN = 20
"""They learn this many times as fast as the rest, so that a short run can get there."""
_LEAST_EVIDENCE = 0.2
"""In log odds. Fainter evidence is not magnified."""
_NOTABLE_WEIGHT = 0.5
"""In log odds. A head can do without evidence to which it has added less than this."""


def _per_shot(cuts: np.ndarray) -> np.ndarray:
    """The last shot has no cut after it, and repeats the one before."""
    return np.pad(cuts, (0, 1), "edge")


def _similarity_columns(band: np.ndarray) -> list[np.ndarray]:
    """For the cut after each unit: how the shots on its two sides match each other, and their own sides."""
    blocks = across(band, _REACHES[-1])
    earlier = np.stack([shifted(band[:, lag - 1], -lag) for lag in range(1, _REACHES[-1] + 1)], axis=1)
    columns = []
    for reach in _REACHES:
        block = blocks[:, :reach, :reach]
        best_of_befores, best_of_afters = block.max(axis=2), block.max(axis=1)
        columns += [
            best_of_befores.max(axis=1),
            block.mean(axis=(1, 2)),
            (best_of_befores + best_of_afters).mean(axis=1),
            best_of_befores[:, 0],
            best_of_afters[:, 0],
            earlier[:, :reach].max(axis=1),
            shifted(band[:, :reach].max(axis=1), 1),
        ]
    for setting in _LINKS:
        links = _per_shot(crossing_links(band, setting))
        columns += [links, links - gaussian_filter1d(links, 2)]
    return columns


def _timing_columns(lengths: np.ndarray) -> list[np.ndarray]:
    following, place = shifted(lengths, 1), np.arange(len(lengths))
    nearby = [shifted(lengths, by) for by in range(-2, 4)]
    pace = [gaussian_filter1d(lengths, spread) for spread in (6, 20)]
    near_ends = [np.exp(-place / 2), np.exp(-place[::-1] / 2)]
    return [*nearby, np.maximum(lengths, following), np.minimum(lengths, following), *pace, *near_ends]


def _statistics(sets: Sequence[Features]) -> np.ndarray:
    """`[unit, statistic]`, standardised within the film."""
    lengths = log_lengths(sets[0].timeline)
    columns = _timing_columns(lengths)
    for features in sets:
        relations = Relations(features.vectors)
        for whitening in _WHITENINGS:
            band = relations.band(whitening)
            columns += [_per_shot(band_log_odds(band, lengths)), *_similarity_columns(band)]
    table = np.column_stack(columns)
    return (table - table.mean(axis=0)) / np.maximum(table.std(axis=0), _LEAST_SPREAD)


def _of_unit_size(log_odds: np.ndarray) -> np.ndarray:
    """Scaled by their size where they say anything, so that one prior suits a rare cue and a stream alike."""
    spoken = log_odds[log_odds != 0]
    size = np.sqrt(np.mean(spoken**2)) if len(spoken) else 0
    return log_odds / max(size, _LEAST_EVIDENCE)


def _evidence_columns(names: Sequence[str], features: Features) -> np.ndarray:
    """`[unit, 2 + name]`: the streams together, the picture alone, and each named stream or cue alone."""
    fusion = Fusion(features)
    alone = fusion.alone | cues_of(features)
    absent = np.zeros(len(fusion.together))
    columns = [fusion.together, *(alone.get(name, absent) for name in (PICTURE, *names))]
    return np.column_stack([_per_shot(_of_unit_size(column)) for column in columns])


@register_head("relational")
class Relational(Head):
    window = 96
    kept = range(16, 80)
    trained = range(16, 80)
    reads_shots_alone = False
    reads_streams = True

    def __init__(self, layout: Layout, width: float = 1.0, prior: float = 50.0) -> None:
        super().__init__(layout)
        self.prior = prior
        size, sets = scaled(96, width), len(layout.spaces)
        known = 1 + _TIMING_COLUMNS + sets * _COLUMNS_A_SET
        evidence = 2 + len(layout.evidence) if layout.evidence else 0
        self._input_sizes = [known, evidence, *(space.dim for space in layout.spaces)]
        self.weighing = nn.Linear(known, 1)
        self.projections = nn.ModuleList(nn.Linear(space.dim, size, bias=False) for space in layout.spaces)
        self.mix = nn.Linear(known + sets * (size + _LAGS), size)
        self.blocks = nn.ModuleList(nn.Conv1d(size, size, 3, padding="same", dilation=step) for step in (1, 2, 4))
        self.out = nn.Linear(size, 1, bias=False)
        self.dropout = nn.Dropout(0.2)
        for weight in (self.weighing.weight, self.weighing.bias, self.out.weight):
            nn.init.zeros_(weight)
        # The last is a bias, which has to keep up with the others.
        self.evidence_weights = nn.Parameter(torch.zeros(evidence + 1)) if evidence else None

    def inputs(self, sets: Sequence[Features]) -> np.ndarray:
        """The label-free logit, the statistics, each stream's and cue's evidence, and the centred features."""
        count = len(sets[0].timeline)
        if count < 2:
            return np.zeros((count, sum(self._input_sizes)), np.float16)
        parts = [_per_shot(streams_and_cues(sets).log_odds)[:, None], _statistics(sets)]
        if self.layout.evidence:
            each_set = [_evidence_columns(self.layout.evidence, features) for features in sets]
            parts.append(np.mean(each_set, axis=0))
        for features in sets:
            points = unit_length(features.vectors)
            parts.append(unit_length(points - points.mean(axis=0)))
        return np.hstack(parts, dtype=np.float16)

    def starting_evidence(self, sets: Sequence[Features]) -> Evidence:
        return streams_and_cues(sets)

    def leans_on(self, names: Collection[str]) -> bool:
        if self.evidence_weights is None:
            return False
        # They follow the weights of the streams together and of the picture.
        weights = _EVIDENCE_GAIN * self.evidence_weights.detach()[2:-1].cpu().numpy()
        is_named = np.isin(self.layout.evidence, list(names))
        on_named, on_others = math.hypot(*weights[is_named]), math.hypot(*weights[~is_named])
        return on_named > max(on_others, _NOTABLE_WEIGHT)

    def _network(self, known: Tensor, sets: Sequence[Tensor]) -> Tensor:
        parts = [known]
        for project, features in zip(self.projections, sets):
            points = _PROJECTION_GAIN * project(features)
            # Lengths are softened rather than normalised away, so that the prior can still switch this path off.
            points = points * (1 + points.square().sum(dim=2, keepdim=True)).rsqrt()
            later = functional.pad(points @ points.transpose(1, 2), (0, _LAGS))
            band = torch.stack([later.diagonal(lag, 1, 2) for lag in range(1, _LAGS + 1)], dim=2)
            parts += [self.dropout(points), _BAND_GAIN * band]
        hidden = functional.gelu(self.mix(torch.cat(parts, dim=2))).transpose(1, 2)
        for block in self.blocks:
            hidden = hidden + functional.gelu(block(hidden))
        return self.out(hidden.transpose(1, 2))

    def forward(self, shots: Tensor) -> Tensor:
        known, evidence, *sets = shots.split(self._input_sizes, dim=2)
        logits = known[..., 0] + (self.weighing(known).float() + self._network(known, sets).float())[..., 0]
        if self.evidence_weights is None:
            return logits
        weights = _EVIDENCE_GAIN * self.evidence_weights
        return logits + (evidence * weights[:-1]).sum(dim=2) + weights[-1]

    def penalty(self) -> Tensor:
        network = [weight for weight in self.parameters() if weight.ndim > 1 and weight is not self.weighing.weight]
        size = self.weighing.weight.square().sum() + _NETWORK_PRIOR * sum(weight.square().sum() for weight in network)
        if self.evidence_weights is not None:
            size = size + _EVIDENCE_PRIOR * (_EVIDENCE_GAIN * self.evidence_weights[:-1]).square().sum()
        return self.prior / 2 * size
