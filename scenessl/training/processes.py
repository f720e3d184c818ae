"""The processes that train one model together."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from torch import Tensor, distributed

from scenessl.core.errors import TrainingError, first_line
from scenessl.encoder.devices import default_device
from scenessl.runtime.hardware import requested_threads
from scenessl.runtime.machine import cores

# A process that keeps a training step waiting for this long is taken for dead.
_STEP_PATIENCE = timedelta(minutes=10)
# Shares of a data set take unequal times to ingest or embed.
_STAGE_PATIENCE = timedelta(hours=6)


def start_accelerator() -> Accelerator:
    """Joins the launched processes. The device is `default_device`'s choice, and never accelerate's."""
    device = default_device()
    if device.type == "cuda":
        here, gpus = int(os.environ.get("LOCAL_WORLD_SIZE", 1)), torch.cuda.device_count()
        if here > gpus:
            raise TrainingError(f"{here} processes were launched on this machine, but it has GPUs for only {gpus}")
        torch.cuda.set_device(device)
    launched = int(os.environ.get("WORLD_SIZE", 1))
    # Left to itself on a machine with no GPU, accelerate gives each launched process a world of its own.
    joins_on_cpu = device.type == "cpu" and launched > 1
    # Buffers are kept equal by `average_statistics`; broadcasting them would send the whole queue at every step.
    parallel = DistributedDataParallelKwargs(broadcast_buffers=False, gradient_as_bucket_view=True)
    patience = InitProcessGroupKwargs(None, timeout=_STEP_PATIENCE)
    accelerator = Accelerator(cpu=joins_on_cpu, mixed_precision="no", kwargs_handlers=[parallel, patience])
    if launched > accelerator.num_processes:
        raise TrainingError(
            f"{launched} processes were launched, but each would train alone; "
            f"start them with 'accelerate launch --multi_gpu --num_processes {launched} -m scenessl ...'"
        )
    if joins_on_cpu:
        torch.set_num_threads(requested_threads() or cores())  # launchers allow one thread
    return accelerator


def world_size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor) -> Tensor:
        parts = [torch.empty_like(rows) for _ in range(world_size())]
        distributed.all_gather(parts, rows)
        return torch.cat(parts)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        gradient = gradient.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(gradient)
        return gradient.chunk(world_size())[rank()]


def gather(rows: Tensor) -> Tensor:
    """Every process's rows, in rank order. Unlike accelerate's, it passes gradients back."""
    return rows if world_size() == 1 else _Gather.apply(rows.contiguous())


@torch.no_grad()
def average_statistics(module: torch.nn.Module) -> None:
    """Gives every process the same running BatchNorm statistics, so that one checkpoint holds the whole state."""
    if world_size() == 1:
        return
    buffers = [buffer for name, buffer in module.named_buffers() if name.endswith(("running_mean", "running_var"))]
    if buffers:
        flat = torch.cat(buffers)
        distributed.all_reduce(flat)
        torch._foreach_copy_(buffers, flat.div_(world_size()).split([len(buffer) for buffer in buffers]))


@contextmanager
def together() -> Iterator[None]:
    """No process leaves the block until all have finished it."""
    if start_accelerator().num_processes == 1:
        yield
        return
    # Unlike NCCL, gloo waits on a socket, which closes at once if the process at its other end dies.
    group: Any = distributed.new_group(backend="gloo", timeout=_STAGE_PATIENCE)
    yield
    try:
        distributed.barrier(group)
    except RuntimeError as error:
        raise TrainingError(f"another of the launched processes has stopped: {first_line(error)}") from error
