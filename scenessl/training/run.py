"""A RUN folder: the resolved config, the log and the checkpoint."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scenessl.core.errors import MismatchError, require
from scenessl.runtime.files import PathLike, append_text, digest, write_json, write_text
from scenessl.runtime.machine import launch
from scenessl.runtime.recipes import read_yaml
from scenessl.training.config import TrainingConfig
from scenessl.training.settings import Settings, binding, discreet, flatten, former_values

if TYPE_CHECKING:
    from scenessl.training.trainer import Trainer

CHECKPOINT = "checkpoint.safetensors"
DEFAULT_PARENT = Path("checkpoints")
_IN_EVERY_CONFIG = {"steps", "epochs", "batch", "optimizer", "log_every", "save_every"}


def default_folder(identity: Settings) -> Path:
    """Named for what it trains, so that the same command finds it again."""
    return DEFAULT_PARENT / f"{identity['command']}-{digest(identity)[:8]}"


def refuse_changes(folder: Path, began: Settings, wanted: Settings) -> None:
    began = discreet(began)
    for name, value in discreet(binding(wanted)).items():
        if began.get(name, value) != value:
            change = "other data" if name == "data" else f"{name} {began[name]}, not {value}"
            raise MismatchError(f"{folder}: was started with {change}; name another output for a new run")


def _as_yaml(settings: dict[str, Any]) -> str:
    import yaml

    return yaml.safe_dump(settings, sort_keys=False)


def _logged_step(line: str) -> int | None:
    found = re.fullmatch(r'{"step": (\d+), "world_size": .*}', line)
    return int(found[1]) if found else None


def _require_ours(path: Path, is_ours: bool) -> None:
    require(is_ours, f"{path}: was not written by scenessl, or has been edited; move it out of the RUN")


class Run:
    def __init__(
        self,
        folder: PathLike | None,
        command: str,
        config: Any,
        data: str,
        request: dict[str, Any] | None = None,
    ) -> None:
        """`data` is their fingerprint. `request` is how a command came by its config; see resuming.py."""
        self.config, self.request = config, request
        self.identity = {"command": command, "data": data} | discreet(binding(flatten(config)))
        self.folder = Path(folder or default_folder(self.identity))
        self.checkpoint = self.folder / CHECKPOINT
        self.log = self.folder / "log.jsonl"

    @property
    def has_checkpoint(self) -> bool:
        return self.checkpoint.exists()

    def stage(self, name: str, config: TrainingConfig | None = None, data: str | None = None) -> "Run":
        """The RUN, inside this one, of a stage that comes before this one's training."""
        return Run(self.folder / name, name, config or self.config, data or self.identity["data"], self.request)

    def restore(self, trainer: "Trainer") -> int:
        """Loads the checkpoint if there is one, and returns the steps taken so far."""
        from scenessl.encoder.weights import read_weights

        if not self.has_checkpoint:
            has_weights = any(self.folder.glob("*.safetensors"))
            require(
                not has_weights, f"{self.folder}: holds weights but no checkpoint to go on from; name another output"
            )
            return 0
        tensors, card = read_weights(self.checkpoint, "checkpoint")
        refuse_changes(self.folder, former_values(self.config) | card["identity"], self.identity)
        trainer.load_state(tensors, self.checkpoint)
        if card["scaler"]:
            trainer.scaler.load_state_dict(card["scaler"])
        return card["step"]

    def save(self, step: int, trainer: "Trainer") -> None:
        from scenessl.encoder.weights import write_weights

        card = {"step": step, "identity": self.identity, "request": self.request, "scaler": trainer.scaler.state_dict()}
        write_weights(self.checkpoint, "checkpoint", trainer.state(), card)

    def open(self, step: int) -> None:
        """Writes the config, and drops the log's lines for steps that will now be taken again."""
        kept_lines = self._lines_until(step)
        summary = self.folder / "summary.json"
        _require_ours(summary, step > 0 or not summary.exists())
        self._write_config()
        write_text(self.log, "".join(f"{line}\n" for line in kept_lines))

    def _lines_until(self, step: int) -> list[str]:
        text = self.log.read_text(errors="replace") if self.log.exists() else ""
        *lines, unfinished = text.split("\n")
        steps = [_logged_step(line) for line in lines]
        looks_like_ours = None not in steps and unfinished[:1] in ("", "{")
        _require_ours(self.log, step > 0 or looks_like_ours)
        return [line for line, logged in zip(lines, steps) if logged and logged <= step]

    def _write_config(self) -> None:
        path, settings = self.folder / "config.yaml", asdict(self.config)
        if path.exists():
            held = read_yaml(path)
            if held == settings:
                return
            is_complete = isinstance(held, dict) and set(held) >= _IN_EVERY_CONFIG
            _require_ours(path, is_complete and path.read_text() == _as_yaml(held))
        write_text(path, _as_yaml(settings))

    def summarise(self, summary: dict[str, Any]) -> None:
        rank, _ = launch()
        if rank == 0:
            write_json(self.folder / "summary.json", summary)

    def record(self, figures: dict[str, Any]) -> None:
        append_text(self.log, json.dumps(figures) + "\n")
