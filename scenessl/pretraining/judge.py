"""The verdict on a run: whether its encoder got better on held-out shots, and which weights to hand back."""

import copy
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from scenessl.encoder.embedding import Embedder
from scenessl.encoder.network import Encoder
from scenessl.pretraining.config import PretrainConfig
from scenessl.pretraining.corpus import Corpus
from scenessl.pretraining.monitor import Figures, Measurement, measure
from scenessl.training.processes import gather

_STAND_INS = {"boundary_ap": "join_ap", "same_scene_precision": "neighbour_precision"}
"""The figures that an encoder is judged by, and what takes the place of each where there are no labels."""
_NOTICEABLE = 0.005
_COLLAPSE_FLOORS = {"spread": 1e-3, "effective_rank": 1.5}


def judged_by(figures: Figures) -> list[str]:
    """One figure for boundaries and one for retrieval, as far as the held-out shots allow."""
    preferred = (name if name in figures else stand_in for name, stand_in in _STAND_INS.items())
    return [name for name in preferred if name in figures]


def _collapse(start: Figures, end: Figures) -> str | None:
    for name, floor in _COLLAPSE_FLOORS.items():
        lost_most = end[name] < start[name] / 5
        sank_to_floor = end[name] < min(floor, start[name] / 2)
        if lost_most or sank_to_floor:
            return f"the encoder has collapsed: its {name} fell from {start[name]:.3g} to {end[name]:.3g}"
    return None


def verdict(start: Figures, end: Figures) -> str | None:
    """What is wrong with the trained encoder, if anything."""
    collapse = _collapse(start, end)
    if collapse:
        return collapse
    if not judged_by(end):
        return "the encoder was not judged, because too few shots were held out of training"
    for name in judged_by(end):
        if end[name] < start[name] - _NOTICEABLE:
            return f"the encoder is worse than it started: its {name} fell from {start[name]:.3f} to {end[name]:.3f}"
    return None


def is_new_best(start: Figures, best: Figures, candidate: Figures, shots: int) -> bool:
    """Whether it is no worse than the start by any figure, clearly better on average, and ahead of the best so far.

    The best of many validations always looks a little better than the start. So a gain must exceed the largest standard
    error that a share of this many held-out `shots` can have.
    """
    names = judged_by(candidate)
    if not names or _collapse(start, candidate) or any(candidate[name] < start[name] for name in names):
        return False

    def gain_over(other: Figures) -> float:
        return float(np.mean([candidate[name] - other[name] for name in names]))

    return gain_over(start) > 0.5 / math.sqrt(shots) and gain_over(best) > 0


class Judge(nn.Module):
    """A checkpoint holds the best weights but no figures: a run that goes on measures them again."""

    best_step: Tensor

    def __init__(self, encoder: Encoder, corpus: Corpus, config: PretrainConfig) -> None:
        super().__init__()
        self.corpus, self.precision = corpus, config.precision
        self.best: Encoder | None = None
        if config.keep == "best":
            self.best = copy.deepcopy(encoder).requires_grad_(False)
            self.register_buffer("best_step", torch.tensor(0))
        self._measured: dict[str, Measurement] = {}

    def _measure_once(self, moment: str, encoder: Encoder) -> Measurement:
        if moment not in self._measured:
            self._measured[moment] = measure(Embedder(encoder, self.precision), self.corpus)
        return self._measured[moment]

    def measure_start(self, encoder: Encoder) -> Figures:
        return self._measure_once("start", encoder).figures

    def _measure_best(self, best: Encoder) -> Measurement:
        return self._measure_once("best", best) if self.best_step else self._measured["start"]

    def validate(self, encoder: Encoder, step: int) -> Figures:
        self._measured.pop("end", None)
        latest = self._measure_once("end", encoder)
        if self.best is not None:
            start, best = self._measured["start"], self._measure_best(self.best)
            wins = is_new_best(start.figures, best.figures, latest.figures, sum(map(len, self.corpus.probes)))
            # The first process decides, in case the devices' arithmetic differs.
            if gather(self.best_step.new_tensor([wins]))[0]:
                self.best.load_state_dict(encoder.state_dict())
                self.best_step.fill_(step)
                self._measured["best"] = latest
        return latest.figures

    def conclude(self, encoder: Encoder) -> None:
        """Gives the encoder the weights that are kept."""
        self._measure_once("end", encoder)
        if self.best is not None:
            encoder.load_state_dict(self.best.state_dict())

    def summary(self) -> dict[str, Any]:
        """Once the run is concluded."""
        start, end = self._measured["start"], self._measured["end"]
        moments = {"start": start, "end": end}
        findings: dict[str, Any] = {"judged_by": judged_by(end.figures), "warning": verdict(start.figures, end.figures)}
        if self.best is not None:
            moments["kept"] = self._measure_best(self.best)
            cause = findings["warning"] or "training brought no clear gain on the held-out shots"
            findings["warning"] = None if self.best_step else f"{cause}; the starting encoder is kept"
            findings["kept_step"] = int(self.best_step)
        films = {}
        for probe in self.corpus.probes:
            figures = {moment: measured.films[probe.name] for moment, measured in moments.items()}
            films[probe.name] = {"shots": [probe.shots.start, probe.shots.stop]} | figures
        return {moment: measured.figures for moment, measured in moments.items()} | findings | {"films": films}
