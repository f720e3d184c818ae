"""Training a boundary head, as a task for the training loop."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scenessl.core.errors import require
from scenessl.core.files import PathLike, digest, signature, write_json
from scenessl.core.labels import BOUNDARY, UNKNOWN
from scenessl.core.progress import log, progress
from scenessl.datasets.labels import SceneLabels
from scenessl.metrics.counts import rates
from scenessl.metrics.scenes import Case, best_threshold, mean_average_precision
from scenessl.scenes.config import FinetuneConfig
from scenessl.scenes.heads import HEADS, Head
from scenessl.scenes.label_free import label_free_scores
from scenessl.scenes.windows import Film, Windows, hold_out
from scenessl.store.features import read_alike
from scenessl.training.loop import fit, seeded
from scenessl.training.run import Run
from scenessl.training.task import Batch, Task


def _cases(films: list[Film], scores: list[np.ndarray]) -> list[Case]:
    return [Case(own, own > 0.5, labels) for film, own in zip(films, scores) for labels in film.labels]


class Finetuning(Task):
    """Keeps a copy of the head as it was at its best on the validation films. It never sees a test film."""

    best_figures: Tensor

    def __init__(self, head: Head, config: FinetuneConfig, validation: list[Film]) -> None:
        super().__init__()
        self.head, self.config, self.validation = head, config, validation
        self.best = copy.deepcopy(head).requires_grad_(False)
        # What chose the best head, its step, and its AP.
        self.register_buffer("best_figures", torch.tensor([-1, 0, 0], dtype=torch.float64))

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        logits = self.head(batch["inputs"].float())[:, self.head.trained]
        boundary, known = batch["labels"] == BOUNDARY, batch["labels"] != UNKNOWN
        weights = known * torch.where(boundary, self.config.boundary_weight, 1.0)
        losses = functional.binary_cross_entropy_with_logits(logits, boundary.float(), weights, reduction="sum")
        return {"loss": losses / weights.sum().clamp(min=1)}

    def validate(self, step: int) -> dict[str, float]:
        cases = _cases(self.validation, [self.head.scores(film.inputs) for film in self.validation])
        ap = mean_average_precision(cases) or 0.0
        counts = [(case.truth, case.known(case.predicted)) for case in cases]
        f1 = float(np.mean([rates((true & found).sum(), found.sum(), true.sum())["f1"] for true, found in counts]))
        merit = {"ap": ap, "f1": f1, "last": step}[self.config.choose_by]
        if merit > self.best_figures[0]:
            self.best.load_state_dict(self.head.state_dict())
            truth, scores = (np.concatenate(parts) for parts in zip(*((c.truth, c.known(c.scores)) for c in cases)))
            self.best.threshold.fill_(best_threshold(truth, scores))
            self.best_figures.copy_(torch.tensor([merit, step, ap], dtype=torch.float64))
        return {"validation_ap": ap, "validation_f1": f1}

    def summary(self) -> dict[str, Any]:
        _, step, ap = self.best_figures.tolist()
        label_free = mean_average_precision(_cases(self.validation, [film.label_free for film in self.validation]))
        return {
            "step": int(step),
            "threshold": float(self.best.threshold),
            "validation_ap": ap,
            "label_free_ap": label_free,
            "protocol": dict.fromkeys(["validation_ap", "label_free_ap"], "mean over videos, on the validation data"),
            "validation": [film.name for film in self.validation],
        }

    def export(self, run: Path) -> None:
        write_json(run / "summary.json", summary := self.summary())
        if summary["validation_ap"] < summary["label_free_ap"] - 0.005:
            log.warning("%s: on the validation data this head does worse than segmenting with no head at all", run)
        self.best.save(run / "head.safetensors")


def train_head(
    paths: dict[str, Path], labels: SceneLabels, config: FinetuneConfig, output: PathLike | None
) -> tuple[Path, dict[str, Any]]:
    """Trains on every labelled film that is in no validation or test split."""
    tests = labels.splits.get("test", [])
    names = [name for name in labels.select(paths) if name not in tests]
    require(names, f"{labels.path}: every labelled input is in the test split")
    head, films = None, []
    with progress("reading", len(names)) as report:
        for name, features in zip(names, read_alike(paths[name] for name in names)):
            with seeded(config.seed):
                head = head or HEADS[config.head.name](config.head, features.space)
            own = labels.read(name, features.timeline)
            features = replace(features, timeline=labels.timed(name, features.timeline))
            films.append(Film(name, head.inputs(features), own, label_free_scores(features)))
            report(len(films))
    assert head
    validation = [film for film in films if film.name in labels.splits.get("val", [])]
    training = [film for film in films if film not in validation]
    if not validation:
        training, validation = hold_out(films, config.seed)
    for part, use in ((training, "train"), (validation, "validate")):
        require(
            any((film.labels == BOUNDARY).any() for film in part),
            f"{labels.path}: leaves no scene boundary to {use} on; label more scenes",
        )
    content = [(signature(paths[film.name]), film.labels.tolist()) for film in (*training, *validation)]
    windows = Windows(training, head, config.scene_shuffling, digest(content, len(training)))
    run = Run(output, "finetune", config, windows.fingerprint)
    return run.folder, fit(lambda: Finetuning(head, config, validation), windows, run).summary()
