"""What a selector chooses, and how its choice reaches an objective on any number of processes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from scenessl.core.errors import require
from scenessl.training.processes import gather, rank, world_size

_ROUNDING = 0.02
"""How far from 1 weights may sum, if they have only 16 bits."""


@dataclass(frozen=True)
class Positives:
    """Each shot's positive, in terms of the rows of its batch."""

    partners: Tensor
    """`[batch]` row numbers, or `[batch, batch]` weights whose rows sum to 1."""
    own_weight: float = 0.0
    """The share that a shot's own key has in its positive. Its partners have the rest."""

    def mix(self, keys: Tensor) -> Tensor:
        """`[batch, dim]`. The mix is not renormalised, so its similarity is the mix of its keys' similarities."""
        return _mix(self.partners, self.own_weight, keys, keys)

    def weights(self) -> Tensor:
        """`[batch, batch]`: the share of each key in each positive."""
        return self.mix(torch.eye(len(self.partners), device=self.partners.device))

    def not_negative(self) -> Tensor:
        """`[batch, batch]`: each shot itself and its partners, as the `skip` of a loss against the batch's own keys."""
        return (self.weights() > 0).fill_diagonal_(True)


def _mix(partners: Tensor, own_weight: float, shots_keys: Tensor, all_keys: Tensor) -> Tensor:
    with torch.autocast(all_keys.device.type, enabled=False):
        mixed = all_keys[partners] if partners.ndim == 1 else partners.to(all_keys.dtype) @ all_keys
        return torch.lerp(mixed, shots_keys, own_weight)


Selector = Callable[[Tensor, Tensor, Tensor], Positives | Tensor]
"""From a batch's unit queries, its shots' numbers and their videos' numbers, to `Positives` or just their partners."""
AnySelector = TypeVar("AnySelector", bound=Callable)


def on_host(selector: AnySelector) -> AnySelector:
    """Marks a selector that works on the CPU. It is given CPU tensors, and runs while a GPU encodes the keys."""
    selector.on_host = True  # type: ignore[attr-defined]
    return selector


def _is_on_host(selector: Selector) -> bool:
    unbound = getattr(selector, "func", selector)
    return getattr(unbound, "on_host", False)


def _checked(chosen: Positives | Tensor, batch: int) -> Positives:
    positives = chosen if isinstance(chosen, Positives) else Positives(torch.as_tensor(chosen))
    partners = positives.partners
    is_rows = partners.shape == (batch,) and partners.dtype in (torch.int32, torch.int64)
    is_weights = partners.shape == (batch, batch) and partners.is_floating_point()
    require(
        is_rows or is_weights,
        f"the selector gave {partners.dtype} {list(partners.shape)}, "
        f"where [{batch}] row numbers or [{batch}, {batch}] weights are needed",
    )
    if is_rows:
        is_wrong, fault = (partners < 0) | (partners >= batch), f"a row number that is not from 0 to {batch - 1}"
    else:
        # NaN passes, since it comes from an encoder that has diverged, which the loop reports.
        is_wrong = (partners < 0).any(dim=1) | ((partners.sum(dim=1) - 1).abs() > _ROUNDING)
        fault = "a row of weights that has a negative one, or does not sum to 1"
    message = f"the selector gave {fault}; a shot that has no partner should be its own"
    if partners.is_cpu:
        require(not is_wrong.any(), message)
    else:
        torch._assert_async(~is_wrong.any(), message)  # asking for the answer would make the host wait for the GPU
    return positives


class Pairs:
    """This process's positives, among the shots of all processes.

    The selector runs only when its choice is first needed. An objective that makes its pairs as soon as it has the
    queries, and then encodes the keys, so leaves a GPU with work to do while a selector runs on the CPU.
    """

    def __init__(
        self, selector: Selector, queries: Tensor, shots: Tensor, videos: Tensor, across_processes: bool = False
    ) -> None:
        self.queries = queries.detach()
        self.shots = gather(shots)
        """The number of the shot in each gathered row."""
        self._first = rank() * len(queries)
        self.rows = self._first + torch.arange(len(queries), device=queries.device)
        """This process's own, among the gathered rows."""
        self._selector, self._across_processes = selector, across_processes
        self._given = [self.queries, shots, videos]
        if across_processes:
            self._given = [gather(self.queries), self.shots, gather(videos)]
        self._copied = None
        if queries.is_cuda and _is_on_host(selector):
            self._given = [tensor.to("cpu", non_blocking=True) for tensor in self._given]
            self._copied = torch.cuda.Event()
            self._copied.record()

    @cached_property
    def _chosen(self) -> tuple[Tensor, float]:
        """The partners of this process's shots, in gathered rows, and the weight of the shots' own keys."""
        device, batch = self.queries.device, len(self.queries)
        if self._copied:
            self._copied.synchronize()  # waits for the queries alone, not for whatever the GPU was given since
        with torch.no_grad(), torch.autocast(device.type, enabled=False):
            positives = _checked(self._selector(*self._given), len(self._given[0]))
        partners = positives.partners
        if self._copied:
            partners = partners.cpu().pin_memory()  # or the copy back would wait for the GPU to finish
        partners = partners.to(device, non_blocking=True)
        if self._across_processes:
            partners = partners[self.rows]
        elif partners.ndim == 1:
            partners = self._first + partners
        else:
            partners = functional.pad(partners, (self._first, world_size() * batch - self._first - batch))
        return partners, positives.own_weight

    def positives(self, keys: Tensor) -> Tensor:
        """`[batch, dim]`, from this process's keys. Gradients flow back to the keys of every process."""
        return self.positives_among(gather(keys))

    def positives_among(self, gathered_keys: Tensor) -> Tensor:
        partners, own_weight = self._chosen
        return _mix(partners, own_weight, gathered_keys[self.rows], gathered_keys)

    def partner_weights(self) -> Tensor:
        """`[batch, gathered]`, without the weight of a shot's own key."""
        partners, _ = self._chosen
        if partners.ndim == 2:
            return partners
        return (partners[:, None] == torch.arange(len(self.shots), device=partners.device)).float()

    def not_negative(self, candidates: Tensor) -> Tensor:
        """`[batch, candidate]`: where a would-be negative, given as a shot's number, is the shot or its partner."""
        related = self.partner_weights() + (self.shots[self.rows, None] == self.shots)
        # A queue is far longer than a batch, so its shots are looked up in the batch rather than compared with it.
        ordered, order = self.shots.sort()
        places = torch.searchsorted(ordered, candidates).clamp(max=len(ordered) - 1)
        return (related > 0)[:, order[places]] & (ordered[places] == candidates)
