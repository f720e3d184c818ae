"""A RUN folder: the resolved config, the log and the checkpoint."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scenessl.core.errors import MismatchError, require
from scenessl.encoder.cards import read_card
from scenessl.runtime.files import PathLike, append_text, digest, write_json, write_text
from scenessl.runtime.machine import launch
from scenessl.runtime.progress import log
from scenessl.runtime.recipes import read_yaml
from scenessl.runtime.registry import plugin_digests
from scenessl.training.config import TrainingConfig
from scenessl.training.settings import Settings, binding, discreet, flatten, former_values

if TYPE_CHECKING:
    from scenessl.training.trainer import Trainer

CHECKPOINT = "checkpoint.safetensors"
DEFAULT_PARENT = Path("checkpoints")
_ADVICE = "name another output, or give --force to start again"
_RESULTS = ("encoder.safetensors", "head.safetensors", "locator.safetensors", "summary.json")
_IN_EVERY_CONFIG = {"steps", "epochs", "batch", "optimizer", "log_every", "save_every"}


def default_folder(identity: Settings) -> Path:
    """Named for what it trains, so that the same command finds it again."""
    return DEFAULT_PARENT / f"{identity['command']}-{digest(identity)[:8]}"


def refuse_changes(folder: Path, began: Settings, wanted: Settings) -> None:
    began = discreet(began)
    for name, value in discreet(binding(wanted)).items():
        if began.get(name, value) != value:
            change = "other data" if name == "data" else f"{name} {began[name]}, not {value}"
            raise MismatchError(f"{folder}: was started with {change}; {_ADVICE}")


def _as_yaml(settings: dict[str, Any]) -> str:
    import yaml

    return yaml.safe_dump(settings, sort_keys=False)


def _logged_step(line: str) -> int | None:
    found = re.fullmatch(r'{"step": (\d+), "world_size": .*}', line)
    return int(found[1]) if found else None


def is_first_process() -> bool:
    rank, _ = launch()
    return rank == 0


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
        force: bool = False,
    ) -> None:
        """`data` is their fingerprint. `request` is how a command came by its config; see resuming.py."""
        self.config, self.request, self.force = config, request, force
        self.identity = {"command": command, "data": data} | discreet(binding(flatten(config)))
        self.folder = Path(folder or default_folder(self.identity))
        self.checkpoint = self.folder / CHECKPOINT
        self.log = self.folder / "log.jsonl"
        self.step = 0
        """That of the checkpoint, once it has been restored or saved."""
        self._plugins = plugin_digests(config)

    @property
    def has_checkpoint(self) -> bool:
        """Whether there is one to go on from."""
        return self.checkpoint.exists() and not self.force

    def stage(self, name: str, config: TrainingConfig | None = None, data: str | None = None) -> "Run":
        """The RUN, inside this one, of a stage that comes before this one's training."""
        data = data or self.identity["data"]
        return Run(self.folder / name, name, config or self.config, data, self.request, self.force)

    def restore(self, trainer: "Trainer") -> int:
        """Loads the checkpoint if there is one, and returns the steps taken so far."""
        from scenessl.encoder.weights import read_weights

        if not self.checkpoint.exists():
            has_weights = any(self.folder.glob("*.safetensors"))
            require(
                not has_weights, f"{self.folder}: holds weights but no checkpoint to go on from; name another output"
            )
            return 0
        if self.force:
            card, _ = read_card(self.checkpoint, "checkpoint")
            command = card["identity"]["command"]
            require(command == self.identity["command"], f"{self.folder}: is a RUN of {command}; name another output")
            return 0
        tensors, card = read_weights(self.checkpoint, "checkpoint")
        refuse_changes(self.folder, former_values(self.config) | card["identity"], self.identity)
        self._check_rest(card, trainer.plan.steps)
        trainer.load_state(tensors, self.checkpoint)
        if card["scaler"]:
            trainer.scaler.load_state_dict(card["scaler"])
        self.step = card["step"]
        return self.step

    def _check_rest(self, card: dict[str, Any], steps: int) -> None:
        """A RUN with no step left hands back the weights that it has, so they must be the ones asked for."""
        if card["step"] > steps:
            raise MismatchError(f"{self.folder}: has already taken {card['step']} steps, not {steps}; {_ADVICE}")
        for part, code in card.get("plugins", {}).items():
            if self._plugins.get(part, code) == code:
                continue
            change = f"{self.folder}: was trained with other code for {part}"
            if card["step"] == steps:
                raise MismatchError(f"{change}; {_ADVICE}")
            if is_first_process():
                log.warning("%s, and goes on with the new code; --force would start again", change)

    def save(self, step: int, trainer: "Trainer") -> None:
        from scenessl.encoder.weights import write_weights

        card = {"step": step, "identity": self.identity, "request": self.request, "scaler": trainer.scaler.state_dict()}
        write_weights(self.checkpoint, "checkpoint", trainer.state(), card | {"plugins": self._plugins})
        self.step = step

    def open(self, step: int) -> None:
        """Writes the config, and drops the log's lines for steps that will now be taken again."""
        if self.force and self.checkpoint.exists():
            self._clear()
        kept_lines = self._lines_until(step)
        summary = self.folder / "summary.json"
        _require_ours(summary, step > 0 or not summary.exists())
        self._write_config()
        write_text(self.log, "".join(f"{line}\n" for line in kept_lines))

    def _clear(self) -> None:
        """The checkpoint goes last, since it is what shows that the other files are ours."""
        self._write_config()  # which refuses a file of the user's, before anything is lost
        results = [self.folder / name for name in _RESULTS]
        for path in [*results, *self.folder.glob("tensorboard/events.out.tfevents.*"), self.log, self.checkpoint]:
            path.unlink(missing_ok=True)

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
        if is_first_process():
            write_json(self.folder / "summary.json", summary)

    def record(self, figures: dict[str, Any]) -> None:
        append_text(self.log, json.dumps(figures) + "\n")
