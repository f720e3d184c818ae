"""Pretraining as a task for the training loop: an objective, a choice of positives, and a watch on the encoder."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from scenessl.datasets.labels import SceneLabels
from scenessl.encoder.embedding import Embedder
from scenessl.encoder.network import Encoder, build_encoder
from scenessl.pretraining.clips import Clips
from scenessl.pretraining.config import PretrainConfig
from scenessl.pretraining.monitor import FIGURES, Probe, choose_probes, measure, verdict
from scenessl.pretraining.objectives import OBJECTIVES
from scenessl.pretraining.positives import Pairs, choose_pairs
from scenessl.runtime.files import PathLike, write_json
from scenessl.runtime.progress import log
from scenessl.store.frames import FrameStore
from scenessl.training.loop import fit, seeded
from scenessl.training.run import Run
from scenessl.training.task import Batch, Task


class Pretraining(Task):
    watched: Tensor

    def __init__(self, encoder: Encoder, config: PretrainConfig, shots: int, probes: list[Probe]) -> None:
        super().__init__()
        encoder.freeze(config.encoder.frozen)
        self.config, self.probes = config, probes
        self.objective = OBJECTIVES[config.objective.name](encoder, config.objective, shots)
        # The monitor's figures before training and at the last validation, kept here to survive a restart.
        self.register_buffer("watched", torch.full((2, len(FIGURES)), math.nan, dtype=torch.float64))

    @property
    def encoder(self) -> Encoder:
        return self.objective.online[0]  # type: ignore[return-value]

    def networks(self) -> list[torch.nn.Module]:
        return [module for module in self.modules() if isinstance(module, Encoder)]

    def begin(self, batch: Batch) -> None:
        self.objective.begin(batch["query"])

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        figures = {}
        positives = self.config.positives
        positives = replace(positives, name="self") if self.progress < positives.warmup else positives

        def choose(queries: Tensor) -> Pairs:
            queries = queries.detach()
            pairs = choose_pairs(queries, batch["shot"], batch["video"], positives)
            sizes = (pairs.partner[:, None] == pairs.partner).sum(dim=1)
            figures["projection_spread"] = queries.var(dim=0).sum().sqrt()
            figures["clusters"] = sizes.reciprocal().sum()
            figures["largest_cluster"] = sizes.max()
            figures["partner_nearby"] = (
                ((pairs.shots[pairs.partner] - batch["shot"]).abs() < self.config.clip_length).float().mean()
            )
            return pairs

        return {"loss": self.objective(batch["query"], batch["key"], choose)} | figures

    def after_step(self) -> None:
        self.objective.after_step()

    def validate(self, step: int) -> dict[str, float]:
        figures = measure(Embedder(self.encoder, self.config.precision), self.probes)
        self.watched[min(step, 1)] = torch.tensor([figures.get(name, math.nan) for name in FIGURES])
        return figures

    def summary(self) -> dict[str, Any]:
        known = self.watched.isfinite().all(dim=0).tolist()
        start, end = (
            {name: value for name, value, both in zip(FIGURES, row, known) if both} for row in self.watched.tolist()
        )
        return {"start": start, "end": end, "warning": verdict(start, end)}

    def export(self, run: Path) -> None:
        summary = self.summary()
        write_json(run / "summary.json", summary)
        self.encoder.save(run / "encoder.safetensors")
        if summary["warning"]:
            log.warning("%s: %s", run, summary["warning"])


def train_encoder(
    store: FrameStore, labels: SceneLabels | None, config: PretrainConfig, output: PathLike | None
) -> tuple[Path, dict[str, Any]]:
    shards, probes = store.shards(config.split), choose_probes(store, config.split, labels)
    with seeded(config.seed):
        encoder = build_encoder(config.encoder)
    clips = Clips(shards, config, encoder.card.size)
    run = Run(output, "pretrain", config, clips.fingerprint)
    task = fit(lambda: Pretraining(encoder, config, clips.samples, probes), clips, run)
    return run.folder, task.summary()
