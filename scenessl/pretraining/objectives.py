"""The self-supervised frameworks. Each takes any choice of positives."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.modules.batchnorm import _BatchNorm

from scenessl.encoder.network import Encoder
from scenessl.pretraining.config import ObjectiveConfig
from scenessl.pretraining.positives import Pairs
from scenessl.training.processes import average_statistics, gather, world_size

Choose = Callable[[Tensor], Pairs]


def _unit(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors.float(), dim=1)


def _mlp(inputs: int, hidden: int, outputs: int, normalised: bool) -> nn.Sequential:
    middle = [nn.BatchNorm1d(hidden)] if normalised else []
    return nn.Sequential(nn.Linear(inputs, hidden), *middle, nn.ReLU(inplace=True), nn.Linear(hidden, outputs))


def info_nce(queries: Tensor, positives: Tensor, negatives: Tensor, skip: Tensor, temperature: float) -> Tensor:
    """Cross-entropy of each query's positive against `[count, dim]` negatives, less those that `skip` marks."""
    positive = (queries * positives).sum(dim=1, keepdim=True)
    negative = (queries @ negatives.T).float().masked_fill(skip, -torch.inf)
    return -functional.log_softmax(torch.cat([positive, negative], dim=1) / temperature, dim=1)[:, 0].mean()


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
        if fresh:
            momenta = [layer.momentum for layer in fresh]
            for layer in fresh:
                layer.momentum = 1.0
            leader(shots)
            for layer, momentum in zip(fresh, momenta):
                layer.momentum = momentum
            average_statistics(leader)
            self.network.load_state_dict(leader.state_dict())

    def follow(self, leader: nn.Module) -> None:
        ours, theirs = (
            [tensor for tensor in (*network.parameters(), *network.buffers()) if tensor.is_floating_point()]
            for network in (self.network, leader)
        )
        torch._foreach_lerp_(ours, theirs, 1 - self.momentum)


class Objective(nn.Module):
    """`forward` takes the two views and a way to choose positives from the queries, and returns the loss."""

    follows = False

    def __init__(self, encoder: Encoder, config: ObjectiveConfig, shots: int) -> None:
        super().__init__()
        self.config = config
        normalised = config.name != "moco" if config.batch_norm is None else config.batch_norm
        self.online = nn.Sequential(encoder, _mlp(encoder.dim, config.hidden, config.dim, normalised))
        if normalised:  # the projections then cannot all drift to one point
            self.online.append(nn.BatchNorm1d(config.dim, affine=False))
        if self.follows:
            self.follower = Follower(self.online, config.momentum)

    def begin(self, queries: Tensor) -> None:
        if self.follows:
            self.follower.begin(self.online, queries)

    def after_step(self) -> None:
        if self.follows:
            self.follower.follow(self.online)


class MoCo(Objective):
    """InfoNCE against a queue of earlier keys (He et al., 2020)."""

    follows = True
    queue: Tensor
    queue_shots: Tensor
    entered: Tensor

    def __init__(self, encoder: Encoder, config: ObjectiveConfig, shots: int) -> None:
        super().__init__(encoder, config, shots)
        length = min(config.queue, shots)
        # Kept in the type that it is multiplied in, or autocast would copy it at every step.
        device = "cuda" if torch.cuda.is_available() else "cpu"
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32
        self.register_buffer("queue", _unit(torch.randn(length, config.dim)).to(dtype))
        self.register_buffer("queue_shots", torch.full((length,), -1))
        self.register_buffer("entered", torch.tensor(0))
        self._waiting: list[tuple[Tensor, Tensor]] = []

    def forward(self, query: Tensor, key: Tensor, choose: Choose) -> Tensor:
        keys = gather(self.follower(key))
        queries = _unit(self.online(query))
        pairs = choose(queries)
        positives = pairs.positives(keys)
        # The queue changes only after the backward pass, which therefore needs no copy of it.
        self._waiting.append((keys if self.config.queue_keys == "own" else gather(positives), pairs.shots))
        return info_nce(queries, positives, self.queue, pairs.not_negative(self.queue_shots), self.config.temperature)

    def after_step(self) -> None:
        super().after_step()
        keys, shots = (torch.cat(parts)[-len(self.queue) :] for parts in zip(*self._waiting))
        places = (self.entered + torch.arange(len(keys), device=keys.device)) % len(self.queue)
        self.queue[places], self.queue_shots[places] = keys.to(self.queue.dtype), shots
        self.entered += len(keys)
        self._waiting.clear()


class SimCLR(Objective):
    """InfoNCE against both views of the rest of the batch (Chen et al., 2020)."""

    def __init__(self, encoder: Encoder, config: ObjectiveConfig, shots: int) -> None:
        super().__init__(encoder, config, shots)
        self.shared_statistics = world_size() == 1 or torch.cuda.is_available()
        if world_size() > 1 and self.shared_statistics:
            self.online = nn.SyncBatchNorm.convert_sync_batchnorm(self.online)

    def forward(self, query: Tensor, key: Tensor, choose: Choose) -> Tensor:
        # One pass, so that batch statistics cannot tell the two views apart.
        first, second = _unit(self.online(torch.cat([query, key]))).chunk(2)
        pairs = choose(first)
        firsts, seconds = gather(first), gather(second)
        skip = pairs.not_negative(pairs.shots)
        if not self.shared_statistics:
            # Processors cannot share BatchNorm statistics, which would give other processes' negatives away.
            skip |= ~torch.isin(pairs.shots, pairs.shots[pairs.own])
        against = torch.cat([firsts, seconds]), skip.repeat(1, 2), self.config.temperature
        return (
            info_nce(first, pairs.positives(seconds), *against) + info_nce(second, pairs.positives(firsts), *against)
        ) / 2


class SimSiam(Objective):
    """Each view predicts the other's positive, with no negatives (Chen and He, 2021)."""

    def __init__(self, encoder: Encoder, config: ObjectiveConfig, shots: int) -> None:
        super().__init__(encoder, config, shots)
        self.predictor = _mlp(config.dim, max(config.hidden // 4, 1), config.dim, normalised=True)

    def forward(self, query: Tensor, key: Tensor, choose: Choose) -> Tensor:
        views = torch.cat([query, key])
        projected = self.online(views)
        pairs = choose(_unit(projected[: len(query)]))
        first, second = (self.follower(views) if self.follows else _unit(projected.detach())).chunk(2)
        targets = torch.cat([pairs.positives(gather(second)), pairs.positives(gather(first))])
        return 2 - 2 * (_unit(self.predictor(projected)) * targets).sum(dim=1).mean()


class BYOL(SimSiam):
    """The same, with targets from a moving average of the network (Grill et al., 2020)."""

    follows = True


OBJECTIVES: dict[str, type[Objective]] = {"moco": MoCo, "simclr": SimCLR, "byol": BYOL, "simsiam": SimSiam}
