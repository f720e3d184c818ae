"""The self-supervised frameworks. Each takes any choice of positives."""

import copy
from collections.abc import Callable
from typing import Any, Literal

import torch
from timm.layers import convert_sync_batchnorm
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.modules.batchnorm import _BatchNorm

from scenessl.encoder.devices import default_device
from scenessl.pretraining.config import register_objective
from scenessl.pretraining.losses import cosine_loss, info_nce
from scenessl.pretraining.positives import Pairs
from scenessl.training.processes import average_statistics, gather, world_size

Choose = Callable[[Tensor], Pairs]
_PREDICTOR_NARROWING = 4


def _unit(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors.float(), dim=1)


def _mlp(inputs: int, hidden: int, outputs: int, normalised: bool) -> nn.Sequential:
    middle = [nn.BatchNorm1d(hidden)] if normalised else []
    return nn.Sequential(nn.Linear(inputs, hidden), *middle, nn.ReLU(inplace=True), nn.Linear(hidden, outputs))


def _averaged(network: nn.Module) -> list[Tensor]:
    return [tensor for tensor in (*network.parameters(), *network.buffers()) if tensor.is_floating_point()]


class Follower(nn.Module):
    """A moving average of a network's weights and of its BatchNorm statistics.

    It always normalises with those statistics and never with its batch's, so a key depends on its own shot alone.
    Nothing can then leak through BatchNorm, on any number of processes, and no images need shuffling between them.
    """

    def __init__(self, leader: nn.Module, momentum: float) -> None:
        super().__init__()
        self.network = copy.deepcopy(leader).requires_grad_(False).eval()
        self.momentum = momentum

    def train(self, mode: bool = True) -> "Follower":
        return self

    @torch.no_grad()
    def forward(self, shots: Tensor) -> Tensor:
        return _unit(self.network(shots))

    def begin(self, leader: nn.Module, shots: Tensor) -> None:
        """Gives layers that have no statistics yet those of the first batch; the average would take long to."""
        fresh = [
            layer
            for layer in leader.modules()
            if isinstance(layer, _BatchNorm) and (layer.running_var == 1).all()  # type: ignore[union-attr]
        ]
        if not fresh:
            return
        momenta = [layer.momentum for layer in fresh]
        for layer in fresh:
            layer.momentum = 1.0
        leader(shots)
        for layer, momentum in zip(fresh, momenta):
            layer.momentum = momentum
        average_statistics(leader)
        self.network.load_state_dict(leader.state_dict())

    @torch.no_grad()
    def follow(self, leader: nn.Module) -> None:
        torch._foreach_lerp_(_averaged(self.network), _averaged(leader), 1 - self.momentum)


class Objective(nn.Module):
    """An encoder with a projection, which together are `online`, and a loss. The encoder has an attribute `dim`."""

    normalises = True
    """Whether the projection has BatchNorm when `batch_norm` does not say."""
    follower: Follower

    def __init__(self, encoder: Any, hidden: int = 2048, dim: int = 2048, batch_norm: bool | None = None) -> None:
        super().__init__()
        normalised = self.normalises if batch_norm is None else batch_norm
        self.online = nn.Sequential(encoder, _mlp(encoder.dim, hidden, dim, normalised))
        if normalised:  # the projections then cannot all drift to one point
            self.online.append(nn.BatchNorm1d(dim, affine=False))

    def forward(self, query: Tensor, key: Tensor, choose: Choose) -> Tensor:
        """The loss of a batch's two uint8 views. `choose` makes pairs from `[batch, dim]` queries of length 1."""
        raise NotImplementedError

    def begin(self, query: Tensor) -> None:
        """Called with the first batch's query view, before the first step."""
        if hasattr(self, "follower"):
            self.follower.begin(self.online, query)

    def after_step(self) -> None:
        if hasattr(self, "follower"):
            self.follower.follow(self.online)


@register_objective("moco")
class MoCo(Objective):
    """InfoNCE against a queue of earlier keys (He et al., 2020)."""

    normalises = False
    queue: Tensor
    queue_shots: Tensor
    entered: Tensor

    def __init__(
        self,
        encoder: Any,
        hidden: int = 2048,
        dim: int = 2048,
        batch_norm: bool | None = None,
        temperature: float = 0.07,
        momentum: float = 0.999,
        queue: int = 65536,
        queue_keys: Literal["own", "mixed"] = "own",
    ) -> None:
        super().__init__(encoder, hidden, dim, batch_norm)
        self.follower = Follower(self.online, momentum)
        self.temperature, self.queue_keys = temperature, queue_keys
        # Kept in the type that it is multiplied in, or autocast would copy it at every step.
        device = default_device().type
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32
        self.register_buffer("queue", _unit(torch.randn(queue, dim)).to(dtype))
        self.register_buffer("queue_shots", torch.full((queue,), -1))
        self.register_buffer("entered", torch.tensor(0))
        self._waiting: list[tuple[Tensor, Tensor]] = []

    def forward(self, query: Tensor, key: Tensor, choose: Choose) -> Tensor:
        queries = _unit(self.online(query))
        pairs = choose(queries)
        keys = gather(self.follower(key))
        positives = pairs.positives_among(keys)
        # The queue changes only after the backward pass, which therefore needs no copy of it.
        self._waiting.append((keys if self.queue_keys == "own" else gather(positives), pairs.shots))
        return info_nce(queries, positives, self.queue, pairs.not_negative(self.queue_shots), self.temperature)

    @torch.no_grad()
    def after_step(self) -> None:
        super().after_step()
        keys, shots = (torch.cat(parts)[-len(self.queue) :] for parts in zip(*self._waiting))
        places = (self.entered + torch.arange(len(keys), device=keys.device)) % len(self.queue)
        self.queue[places], self.queue_shots[places] = keys.to(self.queue.dtype), shots
        self.entered += len(keys)
        self._waiting.clear()


@register_objective("simclr")
class SimCLR(Objective):
    """InfoNCE against both views of the rest of the batch (Chen et al., 2020)."""

    def __init__(
        self,
        encoder: Any,
        hidden: int = 2048,
        dim: int = 2048,
        batch_norm: bool | None = None,
        temperature: float = 0.07,
    ) -> None:
        super().__init__(encoder, hidden, dim, batch_norm)
        self.temperature = temperature
        self.shares_statistics = world_size() > 1 and default_device().type == "cuda"
        if self.shares_statistics:
            # Torch's own conversion drops the activations that timm keeps inside some BatchNorm layers.
            self.online = convert_sync_batchnorm(self.online)

    def forward(self, query: Tensor, key: Tensor, choose: Choose) -> Tensor:
        # One pass, so that batch statistics cannot tell the two views apart.
        first, second = _unit(self.online(torch.cat([query, key]))).chunk(2)
        pairs = choose(first)
        firsts, seconds = gather(first), gather(second)
        skip = pairs.not_negative(pairs.shots)
        if not self.shares_statistics:
            # CPUs cannot share BatchNorm statistics, which would give other processes' negatives away.
            skip |= ~torch.isin(pairs.shots, pairs.shots[pairs.rows])
        negatives, skip = torch.cat([firsts, seconds]), skip.repeat(1, 2)
        forwards = info_nce(first, pairs.positives_among(seconds), negatives, skip, self.temperature)
        backwards = info_nce(second, pairs.positives_among(firsts), negatives, skip, self.temperature)
        return (forwards + backwards) / 2


@register_objective("simsiam")
class SimSiam(Objective):
    """Each view predicts the other's positive, with no negatives (Chen and He, 2021)."""

    def __init__(self, encoder: Any, hidden: int = 2048, dim: int = 2048, batch_norm: bool | None = None) -> None:
        super().__init__(encoder, hidden, dim, batch_norm)
        self.predictor = _mlp(dim, max(hidden // _PREDICTOR_NARROWING, 1), dim, normalised=True)

    def keys(self, views: Tensor, projections: Tensor) -> Tensor:
        return _unit(projections.detach())

    def forward(self, query: Tensor, key: Tensor, choose: Choose) -> Tensor:
        views = torch.cat([query, key])
        projections = self.online(views)
        pairs = choose(_unit(projections[: len(query)]))
        first, second = self.keys(views, projections).chunk(2)
        predictions = _unit(self.predictor(projections))
        return cosine_loss(predictions, torch.cat([pairs.positives(second), pairs.positives(first)]))


@register_objective("byol")
class BYOL(SimSiam):
    """SimSiam's loss, with keys from a moving average of the network (Grill et al., 2020)."""

    def __init__(
        self, encoder: Any, hidden: int = 2048, dim: int = 2048, batch_norm: bool | None = None, momentum: float = 0.999
    ) -> None:
        super().__init__(encoder, hidden, dim, batch_norm)
        self.follower = Follower(self.online, momentum)

    def keys(self, views: Tensor, projections: Tensor) -> Tensor:
        return self.follower(views)
