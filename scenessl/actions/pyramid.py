"""ActionFormer's network. Every tensor is `[batch, step, width]`."""

import math

import numpy as np
import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn import functional

from scenessl.actions.config import ActionformerConfig

_HEADS = 4
_FIRST_CHANCE = 0.01  # of each class at each point, before training


class _Convolution(nn.Linear):
    """Three steps wide. As one matrix product it is quicker than `Conv1d` on videos whose lengths all differ."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(3 * inputs, outputs)

    def forward(self, values: Tensor) -> Tensor:
        padded = functional.pad(values, (0, 0, 1, 1))
        return super().forward(torch.cat([padded[:, :-2], values, padded[:, 2:]], dim=-1))


def _layer(width: int) -> nn.Module:
    return nn.Sequential(_Convolution(width, width), nn.LayerNorm(width), nn.ReLU())


class LocalAttention(nn.Module):
    """Each step attends to the `window` steps around it."""

    def __init__(self, width: int, window: int) -> None:
        super().__init__()
        self.window = window
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.output = nn.Linear(width, width)

    def _around(self, values: Tensor) -> Tensor:
        """`[batch, step, ..., window]`, with zeros past the ends."""
        reach = self.window // 2
        return functional.pad(values, (0, 0, 0, 0, reach, reach)).unfold(1, self.window, 1)

    def forward(self, values: Tensor) -> Tensor:
        parts = "batch step (part head dim) -> part batch step head dim"
        queries, keys, contents = rearrange(self.project(values), parts, part=3, head=_HEADS)
        logits = (queries[..., None] * self._around(keys)).sum(dim=-2) / math.sqrt(keys.shape[-1])
        is_outside = self._around(torch.ones_like(keys[:1, :, :1, :1]))[..., 0, :] == 0
        weights = logits.masked_fill(is_outside, -math.inf).softmax(dim=-1)
        return self.output((weights[..., None, :] * self._around(contents)).sum(dim=-1).flatten(2))


class _Block(nn.Module):
    """Mixes each step with those around it: by a transformer's two layers, or by one convolution."""

    def __init__(self, width: int, attention: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList([_layer(width)])
        if attention:
            widen, narrow = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
            mlp = nn.Sequential(nn.LayerNorm(width), widen, nn.GELU(), narrow)
            self.layers = nn.ModuleList([LocalAttention(width, attention), mlp])

    def forward(self, values: Tensor) -> Tensor:
        for layer in self.layers:
            values = values + layer(values)
        return values


def _halved(values: Tensor) -> Tensor:
    if values.shape[1] % 2:
        values = torch.cat([values, values[:, -1:]], dim=1)
    return torch.maximum(values[:, 0::2], values[:, 1::2])


def pyramid_points(steps: int, levels: int) -> tuple[Tensor, Tensor]:
    """The centre and the stride, in steps, of each point that `Pyramid` answers for. A gap's stride is 0."""
    centres, strides = [], []
    for level in range(levels):
        stride, count = 2**level, math.ceil(steps / 2**level)
        centres.append((np.arange(count + 1) + 0.5) * stride)
        strides += [np.full(count, stride), np.zeros(1)]
    return torch.from_numpy(np.concatenate(centres)).float(), torch.from_numpy(np.concatenate(strides)).float()


class Pyramid(nn.Module):
    def __init__(self, dim: int, classes: int, config: ActionformerConfig) -> None:
        super().__init__()
        width = config.width
        self.dropout = nn.Dropout(config.dropout)
        self.embed = nn.Sequential(nn.Linear(dim, width), _layer(width), _layer(width))
        self.blocks = nn.ModuleList(_Block(width, config.attention) for _ in range(config.levels))
        self.norm = nn.LayerNorm(width)
        self.class_layer, self.class_output = _layer(width), _Convolution(width, classes)
        self.distance_layer, self.distance_output = _layer(width), _Convolution(width, 2)
        nn.init.constant_(self.class_output.bias, math.log(_FIRST_CHANCE / (1 - _FIRST_CHANCE)))

    def forward(self, vectors: Tensor, levels: int, strides: Tensor) -> tuple[Tensor, Tensor]:
        """At each of `pyramid_points`, each class's logit, and the steps back to the start and on to the end."""
        if self.training:
            # A number is dropped from a whole crop, since the network could get it back from the steps around it.
            vectors = vectors * self.dropout(torch.ones_like(vectors[:, :1]))
        values, outputs = self.embed(vectors), []
        for level in range(levels):
            values = self.blocks[min(level, len(self.blocks) - 1)](values)  # further levels share the last block
            # The heads are shared, so they read all the levels in one pass, with a gap of zeros after each.
            outputs += [values, values[:, :1]]
            values = _halved(values)
        is_point = strides[:, None] > 0
        points = self.norm(torch.cat(outputs, dim=1)) * is_point
        logits = self.class_output(self.class_layer(points) * is_point)
        distances = self.distance_output(self.distance_layer(points) * is_point)
        return logits.float(), functional.softplus(distances.float()) * strides[:, None]
