"""What a RUN folder says of itself, finished or not. Reading it needs no PyTorch."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from scenessl.core.errors import reading, require
from scenessl.runtime.files import PathLike, existing, within_limit
from scenessl.runtime.recipes import read_yaml
from scenessl.runtime.shapes import load_json, parse_json, shaped
from scenessl.training.settings import Settings, discreet, flatten

Figures = dict[str, float]


class Origin(TypedDict):
    """How a RUN's encoder came about. The store may have changed since, and the RUN may have gone on."""

    steps: int
    trained_on: list[str]
    """The films of which any shot was trained on."""
    held_out: dict[str, str]
    """By film, the fingerprint of the shots that it was judged on."""


def numbers(values: dict[str, Any]) -> Figures:
    """Those of the values that can be drawn."""
    return {name: value for name, value in values.items() if type(value) in (int, float) and abs(value) < math.inf}


def _of_kept_weights(film: dict[str, Any]) -> dict[str, Any]:
    """Pretraining records a film's figures at several moments, and the other trainers just once."""
    return film.get("kept", film.get("end", film))


@dataclass(frozen=True)
class Record:
    folder: Path
    settings: Settings
    log: list[Figures]
    summary: dict[str, Any]
    """Empty until the run has ended."""

    @property
    def has_encoder(self) -> bool:
        return (self.folder / "encoder.safetensors").exists()

    @property
    def origin(self) -> Origin | None:
        """None for a converted encoder, and for one of release 0.2.0."""
        return self.summary.get("origin")

    def curves(self) -> dict[str, list[tuple[float, float]]]:
        """Each logged figure's steps and values."""
        start = numbers(self._section("start")) | {"step": 0}
        curves: dict[str, list[tuple[float, float]]] = {}
        for line in [*self.log, start]:
            for name, value in line.items():
                if name not in ("step", "world_size"):
                    curves.setdefault(name, []).append((line["step"], value))
        return {name: sorted(points) for name, points in curves.items()}

    def figures(self) -> Figures:
        """The summary's numbers, under dotted names."""
        shown = {name: value for name, value in self.summary.items() if name not in ("films", "origin")}
        return numbers(flatten(shown))

    def film_figures(self) -> dict[str, Figures]:
        """Each held-out film's, for the weights that were kept."""
        return {film: numbers(_of_kept_weights(entry)) for film, entry in self._section("films").items()}

    def held_out_shots(self) -> dict[str, range]:
        return {film: range(*entry["shots"]) for film, entry in self._section("films").items() if "shots" in entry}

    def judged_on(self) -> Any:
        """Equal for runs whose own figures are of the same data. Empty if the run does not say."""
        return self.origin["held_out"] if self.origin else self.summary.get("validation")

    def place_of(self, name: str) -> Path | None:
        """The `store` or the `labels` that the run was given, if they are still there."""
        route = self.summary.get(name)
        if isinstance(route, str) and (self.folder / route).exists():
            return (self.folder / route).resolve()
        return None

    def _section(self, name: str) -> dict[str, Any]:
        return self.summary.get(name, {})


def _read_log(path: Path) -> list[Figures]:
    with reading(path, "a RUN's log"):
        *lines, _unfinished = within_limit(path).read_bytes().split(b"\n")
        logged = [numbers(parse_json(line, dict[str, Any])) for line in lines if line.strip()]
    require(all("step" in line for line in logged), f"{path}: has a line with no step")
    return logged


def _read_summary(path: Path) -> dict[str, Any]:
    summary = load_json(path, "a RUN's summary", dict[str, Any])
    with reading(path, "a RUN's summary"):
        shaped(summary.get("start", {}), dict[str, Any])
        if "origin" in summary:
            shaped(summary["origin"], Origin)
        for entry in shaped(summary.get("films", {}), dict[str, dict[str, Any]]).values():
            shaped(_of_kept_weights(entry), dict[str, Any])
            shaped(entry.get("shots", (0, 0)), tuple[int, int])
    return summary


def _read_settings(path: Path) -> Settings:
    with reading(path, "a RUN's config"):
        return discreet(flatten(shaped(read_yaml(path), dict[str, Any])))


def read_record(run: PathLike) -> Record:
    """An encoder made by `convert` is a RUN with weights and nothing else."""
    folder = existing(run)
    config, log, summary = folder / "config.yaml", folder / "log.jsonl", folder / "summary.json"
    is_run = log.is_file() or (folder / "encoder.safetensors").is_file()
    require(is_run, f"{folder}: is not a RUN folder, since it has neither log.jsonl nor encoder.safetensors")
    return Record(
        folder,
        _read_settings(config) if config.exists() else {},
        _read_log(log) if log.exists() else [],
        _read_summary(summary) if summary.exists() else {},
    )
