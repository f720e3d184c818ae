"""Taking optimiser steps, and the state that they leave."""

import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

from scenessl.encoder.devices import autocast, compute_dtype, default_device
from scenessl.encoder.weights import Tensors, load_strictly
from scenessl.runtime.machine import keep_freed_memory
from scenessl.training.config import TrainingConfig
from scenessl.training.loading import load_steps
from scenessl.training.optimizing import MovingAverage, build_optimizer, parameters_of
from scenessl.training.plan import learning_rate, make_plan
from scenessl.training.processes import average_statistics, start_accelerator
from scenessl.training.task import Batches, Task


def _under(prefix: str, tensors: Tensors) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


class Means:
    """Of figures that stay on the device. Each is taken over the times that it was given, which need not be all."""

    def __init__(self) -> None:
        self._sums: dict[str, Any] = defaultdict(float)
        self._counts: Counter[str] = Counter()

    def add(self, figures: dict[str, Tensor]) -> None:
        for name, value in figures.items():
            self._sums[name] += value.detach().float()
            self._counts[name] += 1

    def result(self) -> dict[str, Tensor]:
        return {name: total / self._counts[name] for name, total in self._sums.items()}


class Trainer:
    def __init__(self, build: Callable[[], Task], data: Batches, config: TrainingConfig) -> None:
        keep_freed_memory()
        self.config, self.data = config, data
        self.accelerator = start_accelerator()
        self.device = default_device()
        self.dtype = compute_dtype(self.device, config.precision)
        self.plan = make_plan(config, self.accelerator.num_processes, data.samples, data.most)
        with autocast(self.device, self.dtype):  # so that a task can keep large buffers in the compute type
            self.task = build().to(self.device)
        with warnings.catch_warnings():
            # accelerate cannot yet pass the argument that torch would rather have.
            warnings.filterwarnings("ignore", "`broadcast_buffers` is deprecated")
            self.model = self.accelerator.prepare_model(self.task, device_placement=False)
        if config.compile:
            for module in self.task.networks():
                module.compile()
        self.optimizer = build_optimizer(self.task, config.optimizer)
        self.trained = parameters_of(self.optimizer)
        self.scaler = torch.GradScaler(self.device.type, enabled=self.dtype == torch.float16)
        decay = config.optimizer.average
        self.average = MovingAverage(self.trained, decay) if decay else None

    def batches(self, start: int) -> Iterator[list[Any]]:
        """This process's parts of each step from `start` on."""
        return load_steps(self.data, self.plan, self.config, self.accelerator.process_index, self.device, start)

    def step(self, step: int, parts: list[Any]) -> dict[str, Tensor]:
        """Takes the step that follows `step` finished ones. The figures stay on the device."""
        # Dropout and the like then depend on the step alone, and no generator's state needs saving.
        share = self.accelerator.process_index % self.plan.shares
        torch.manual_seed(int(np.random.SeedSequence([self.config.seed, step, share]).generate_state(1)[0]))
        self.task.train()
        self.task.progress = step / self.plan.steps
        if step == 0:
            with torch.no_grad(), autocast(self.device, self.dtype):
                self.task.begin(parts[0])
        figures = self._find_gradients(parts)
        self._update_weights(step)
        average_statistics(self.task)
        with torch.no_grad():
            self.task.after_step()
        if self.average:
            self.average.update(step)
        return figures

    def _find_gradients(self, parts: list[Any]) -> dict[str, Tensor]:
        figures = Means()
        for turn, part in enumerate(parts, 1):
            with nullcontext() if turn == len(parts) else self.accelerator.no_sync(self.model):
                with autocast(self.device, self.dtype):
                    outputs = self.model(part)
                if not isinstance(outputs, dict) or "loss" not in outputs:
                    raise TypeError(f'{type(self.task).__name__}.forward must return a dict that holds "loss"')
                self.scaler.scale(outputs["loss"] / len(parts)).backward()
            figures.add(outputs)
        return figures.result()

    def _update_weights(self, step: int) -> None:
        rate = learning_rate(self.config.optimizer, self.plan, step)
        for group in self.optimizer.param_groups:
            group["lr"] = rate * group.get("lr_scale", 1)
        if self.config.optimizer.clip:
            self.scaler.unscale_(self.optimizer)
            torch.nn.utils.clip_grad_norm_(self.trained, self.config.optimizer.clip)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()

    @torch.no_grad()
    def validate(self, step: int) -> dict[str, float]:
        self.task.eval()
        with self.average.applied() if self.average else nullcontext():
            return {name: float(value) for name, value in self.task.validate(step).items()}

    def end(self) -> None:
        if self.average:
            self.average.apply()
        self.task.eval()
        self.task.end()

    @torch.no_grad()
    def healthy(self, loss: float) -> bool:
        norms = torch.stack(torch._foreach_norm(self.trained))
        return math.isfinite(loss) and bool(norms.isfinite().all())

    def state(self) -> dict[str, Tensor]:
        tensors = {f"task.{name}": tensor for name, tensor in self.task.state_dict().items()}
        for index, parameter in enumerate(self.trained):
            for key, tensor in self.optimizer.state.get(parameter, {}).items():
                tensors[f"optimizer.{index}.{key}"] = tensor
            if self.average:
                tensors[f"average.{index}"] = self.average.averaged[index]
        return tensors

    def load_state(self, tensors: Tensors, origin: object) -> None:
        load_strictly(self.task, _under("task.", tensors), origin)
        for name, tensor in _under("optimizer.", tensors).items():
            index, key = name.split(".")
            parameter = self.trained[int(index)]
            if key == "step":
                self.optimizer.state[parameter][key] = tensor.to(parameter.device, copy=True)
            else:
                # Fused optimisers walk raw memory, so their state must be laid out like its parameter.
                self.optimizer.state[parameter][key] = torch.empty_like(parameter).copy_(tensor)
        if self.average:
            for index, tensor in _under("average.", tensors).items():
                self.average.averaged[int(index)].copy_(tensor)
