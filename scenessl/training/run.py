"""A RUN folder: the resolved config, the log and the checkpoint."""

import json
import re
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import torch
import yaml

from scenessl.core.errors import MismatchError, require
from scenessl.encoder.weights import load_strictly, read_weights, write_weights
from scenessl.runtime.files import PathLike, append_text, digest, write_json, write_text
from scenessl.runtime.machine import launch
from scenessl.runtime.recipes import read_yaml
from scenessl.training.config import FREE_ON_RESUME, TrainingConfig


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _yaml(settings: dict[str, Any]) -> str:
    return yaml.safe_dump(settings, sort_keys=False)


def _logged_step(line: str) -> int | None:
    found = re.fullmatch(r'{"step": (\d+), "world_size": .*}', line)
    return int(found[1]) if found else None


class Run:
    def __init__(self, folder: PathLike | None, command: str, config: TrainingConfig, data: str) -> None:
        self.config = config
        settings = {key: value for key, value in _flat(asdict(config)).items() if key not in FREE_ON_RESUME}
        self.identity = {"command": command, "data": data} | json.loads(json.dumps(settings))
        # The default is named for what it trains, so the same command finds it again.
        self.folder = Path(folder or f"checkpoints/{command}-{digest(self.identity)[:8]}")
        self.checkpoint = self.folder / "checkpoint.safetensors"
        self.log = self.folder / "log.jsonl"

    def restore(self, task: torch.nn.Module, optimizer: torch.optim.Optimizer, scaler: torch.GradScaler) -> int:
        """Loads the checkpoint if there is one, and returns the steps taken so far."""
        if not self.checkpoint.exists():
            finished = sorted(self.folder.glob("*.safetensors"))
            require(not finished, f"{self.folder}: holds weights but no checkpoint to go on from; name another output")
            return 0
        tensors, card = read_weights(self.checkpoint, "checkpoint")
        for key, value in self.identity.items():
            if (saved := card["identity"].get(key, value)) != value:
                change = "other data" if key == "data" else f"{key} {saved}, not {value}"
                raise MismatchError(f"{self.folder}: was started with {change}; name another output for a new run")
        own = {name.removeprefix("task."): tensor for name, tensor in tensors.items() if name.startswith("task.")}
        load_strictly(task, own, self.checkpoint)
        parameters = optimizer.param_groups[0]["params"]
        for name, tensor in tensors.items():
            if name.startswith("optimizer."):
                _, index, key = name.split(".")
                parameter = parameters[int(index)]
                # Fused optimisers walk raw memory, so their state must be laid out like its parameter.
                fitted = torch.empty_like(parameter).copy_(tensor) if key != "step" else tensor.to(parameter.device)
                optimizer.state[parameter][key] = fitted.clone()
        if card["scaler"]:
            scaler.load_state_dict(card["scaler"])
        return card["step"]

    def save(
        self, step: int, task: torch.nn.Module, optimizer: torch.optim.Optimizer, scaler: torch.GradScaler
    ) -> None:
        tensors = {f"task.{name}": tensor for name, tensor in task.state_dict().items()}
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer.{index}.{key}": tensor for key, tensor in state.items()}
        card = {"step": step, "identity": self.identity, "scaler": scaler.state_dict()}
        write_weights(self.checkpoint, "checkpoint", tensors, card)

    def open(self, step: int) -> None:
        """Writes the config, and drops the log's lines for steps that will now be taken again."""
        path, settings = self.folder / "config.yaml", asdict(self.config)
        *lines, unfinished = (self.log.read_text(errors="replace") if self.log.exists() else "").split("\n")
        steps = list(map(_logged_step, lines))
        held = read_yaml(path) if path.exists() else None
        dumped = (
            isinstance(held, dict)
            and {own.name for own in fields(TrainingConfig)} <= set(held)
            and path.read_text() == _yaml(held)
        )
        foreign = {
            path: path.exists() and not dumped and held != settings,
            self.log: not step and (None in steps or unfinished[:1] not in "{"),
            self.folder / "summary.json": not step and (self.folder / "summary.json").exists(),
        }
        for file, theirs in foreign.items():
            require(not theirs, f"{file}: was not written by scenessl, or has been edited; move it out of the RUN")
        if held != settings:
            write_text(path, _yaml(settings))
        write_text(self.log, "".join(f"{line}\n" for line, own in zip(lines, steps) if own and own <= step))

    def summarise(self, summary: dict[str, Any]) -> None:
        if launch()[0] == 0:
            write_json(self.folder / "summary.json", summary)

    def record(self, figures: dict[str, Any]) -> None:
        append_text(self.log, json.dumps(figures) + "\n")
