"""Training a boundary head, as a task for the training loop."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scenessl.core.files import write_json
from scenessl.core.labels import BOUNDARY, UNKNOWN
from scenessl.metrics.counts import rates
from scenessl.metrics.scenes import Case, best_threshold, mean_average_precision
from scenessl.scenes.config import FinetuneConfig
from scenessl.scenes.heads import Head
from scenessl.scenes.windows import Film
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
            "protocol": "AP per video on the validation data, averaged",
            "validation": [film.name for film in self.validation],
        }

    def export(self, run: Path) -> None:
        write_json(run / "summary.json", self.summary())
        self.best.save(run / "head.safetensors")
