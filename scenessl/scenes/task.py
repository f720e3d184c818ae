"""Training a boundary head, as a task for the training loop."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import expit, logit
from torch import Tensor
from torch.nn import functional

from scenessl.core.labels import BOUNDARY, UNKNOWN
from scenessl.metrics.scenes import Case, best_threshold, mean_average_precision, mean_f1
from scenessl.runtime.files import write_json
from scenessl.runtime.progress import log
from scenessl.scenes import label_free
from scenessl.scenes.config import FinetuneConfig
from scenessl.scenes.head import Head
from scenessl.scenes.windows import Film
from scenessl.training.task import Batch, Task

# With this many validation boundaries, the threshold that suits them counts as much as the usual one.
_BOUNDARIES_TO_TRUST = 20


class HeadTraining(Task):
    def __init__(self, head: Head, config: FinetuneConfig, cuts: int) -> None:
        super().__init__()
        self.head, self.config, self.cuts = head, config, max(cuts, 1)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        logits = self.head(batch["inputs"].float())[:, self.head.trained]
        boundary, known = batch["labels"] == BOUNDARY, batch["labels"] != UNKNOWN
        weights = known * torch.where(boundary, self.config.boundary_weight, 1.0)
        losses = functional.binary_cross_entropy_with_logits(logits, boundary.float(), weights, reduction="sum")
        return {"loss": losses / weights.sum().clamp(min=1) + self.head.penalty() / self.cuts}


class Finetuning(HeadTraining):
    """Keeps a copy of the head as it was at its best on the validation films. It never sees a test film."""

    best_figures: Tensor

    def __init__(
        self, head: Head, config: FinetuneConfig, cuts: int, validation: list[Film], to_beat: list[np.ndarray]
    ) -> None:
        super().__init__(head, config, cuts)
        self.validation, self.to_beat = validation, to_beat
        self.best = copy.deepcopy(head).requires_grad_(False)
        # What chose the best head, its step, and its AP.
        self.register_buffer("best_figures", torch.tensor([-1, 0, 0], dtype=torch.float64))

    def _cases(self, scores: list[np.ndarray]) -> list[Case]:
        return [Case(own, own > 0.5, labels) for film, own in zip(self.validation, scores) for labels in film.labels]

    def _threshold(self, cases: list[Case]) -> float:
        truth = np.concatenate([case.truth for case in cases])
        found = best_threshold(truth, np.concatenate([case.known(case.scores) for case in cases]))
        usual = logit(label_free.THRESHOLD) + np.log(self.config.boundary_weight)
        trust = truth.sum() / (truth.sum() + _BOUNDARIES_TO_TRUST)
        return float(expit(trust * logit(np.clip(found, 1e-6, 1 - 1e-6)) + (1 - trust) * usual))

    def validate(self, step: int) -> dict[str, float]:
        cases = self._cases([self.head.scores(film.inputs) for film in self.validation])
        if not all(np.isfinite(case.scores).all() for case in cases):
            return {}
        ap, f1 = mean_average_precision(cases) or 0.0, mean_f1(cases)
        # A tie goes to the later head: a few easy validation cuts are soon all ranked right.
        if (merit := {"ap": ap, "f1": f1, "last": step}[self.config.choose_by]) >= self.best_figures[0]:
            self.best.load_state_dict(self.head.state_dict())
            self.best.threshold.fill_(self._threshold(cases))
            self.best_figures.copy_(torch.tensor([merit, step, ap], dtype=torch.float64))
        return {"validation_ap": ap, "validation_f1": f1}

    def summary(self) -> dict[str, Any]:
        _, step, ap = self.best_figures.tolist()
        scores = {"validation_ap": ap, "label_free_ap": mean_average_precision(self._cases(self.to_beat))}
        return {
            "step": int(step),
            "threshold": float(self.best.threshold),
            **scores,
            "protocol": dict.fromkeys(scores, "mean over videos, on the validation data that chose the step"),
            "validation": [film.name for film in self.validation],
        }

    def export(self, run: Path) -> None:
        write_json(run / "summary.json", summary := self.summary())
        if summary["validation_ap"] < summary["label_free_ap"] - 0.005:
            log.warning("%s: on the validation data this head does worse than segmenting with no head at all", run)
        self.best.save(run / "head.safetensors")
