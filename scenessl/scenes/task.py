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
from scenessl.metrics.scenes import ScoredCuts, best_threshold, mean_average_precision, mean_f1
from scenessl.runtime.files import write_json
from scenessl.runtime.progress import log
from scenessl.scenes import label_free
from scenessl.scenes.config import FinetuneConfig
from scenessl.scenes.head import Head
from scenessl.scenes.windows import HeadInputs
from scenessl.training.task import Batch, Task

# With this many validation boundaries, the threshold that suits them counts as much as the usual one.
_BOUNDARIES_TO_TRUST = 20
_LEAST_CHANCE = 1e-6
_NOTABLE_AP = 0.005


def _against_labels(film: HeadInputs, scores: np.ndarray) -> list[ScoredCuts]:
    """One for each annotator."""
    return [ScoredCuts(scores, scores > 0.5, labels) for labels in film.labels]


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
        self, head: Head, config: FinetuneConfig, cuts: int, validation: list[HeadInputs], to_beat: list[np.ndarray]
    ) -> None:
        """`to_beat` holds the label-free scores of the validation films."""
        super().__init__(head, config, cuts)
        self.validation, self.to_beat = validation, to_beat
        self.best = copy.deepcopy(head).requires_grad_(False)
        # What chose the best head, its step, and its AP.
        self.register_buffer("best_figures", torch.tensor([-1, 0, 0], dtype=torch.float64))

    def _scored(self, film_scores: list[np.ndarray]) -> list[ScoredCuts]:
        """One for each annotator of each validation film."""
        scored = []
        for film, scores in zip(self.validation, film_scores):
            scored += _against_labels(film, scores)
        return scored

    def _threshold(self, films: list[ScoredCuts]) -> float:
        """Between the one that suits the validation films and the usual one, as far as there are boundaries to tell."""
        truth = np.concatenate([film.truth for film in films])
        suited = best_threshold(truth, np.concatenate([film.known(film.scores) for film in films]))
        suited_log_odds = logit(np.clip(suited, _LEAST_CHANCE, 1 - _LEAST_CHANCE))
        usual_log_odds = logit(label_free.THRESHOLD) + np.log(self.config.boundary_weight)
        trust = truth.sum() / (truth.sum() + _BOUNDARIES_TO_TRUST)
        return float(expit(trust * suited_log_odds + (1 - trust) * usual_log_odds))

    def validate(self, step: int) -> dict[str, float]:
        all_log_odds = [self.head.log_odds(film.inputs) for film in self.validation]
        if not np.isfinite(np.concatenate(all_log_odds)).all():
            return {}
        pairs = zip(self.validation, all_log_odds)
        films = self._scored([expit(film.cards.attach(log_odds)) for film, log_odds in pairs])
        ap, f1 = mean_average_precision(films) or 0.0, mean_f1(films)
        merit = {"ap": ap, "f1": f1, "last": step}[self.config.choose_by]
        # A tie goes to the later head: a few easy validation cuts are soon all ranked right.
        if merit >= self.best_figures[0]:
            self.best.load_state_dict(self.head.state_dict())
            self.best.threshold.fill_(self._threshold(films))
            self.best_figures.copy_(torch.tensor([merit, step, ap], dtype=torch.float64))
        return {"validation_ap": ap, "validation_f1": f1}

    def summary(self) -> dict[str, Any]:
        _, step, ap = self.best_figures.tolist()
        scores = {"validation_ap": ap, "label_free_ap": mean_average_precision(self._scored(self.to_beat))}
        return {
            "step": int(step),
            "threshold": float(self.best.threshold),
            **scores,
            "protocol": dict.fromkeys(scores, "mean over videos, on the validation data that chose the step"),
            "validation": [film.name for film in self.validation],
        }

    def _by_film(self) -> dict[str, dict[str, float]]:
        """The best head's AP on each validation film that has a boundary."""
        self.best.eval()
        films = {}
        for film in self.validation:
            scores = expit(film.cards.attach(self.best.log_odds(film.inputs)))
            ap = mean_average_precision(_against_labels(film, scores))
            if ap is not None:
                films[film.name] = {"ap": ap}
        return films

    def export(self, run: Path) -> None:
        summary = self.summary()
        write_json(run / "summary.json", summary | {"films": self._by_film()})
        if summary["validation_ap"] < summary["label_free_ap"] - _NOTABLE_AP:
            log.warning("%s: on the validation data this head does worse than segmenting with no head at all", run)
        self.best.save(run / "head.safetensors")
