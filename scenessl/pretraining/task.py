"""Pretraining as a task for the training loop: an objective, a choice of positives, and a watch on the encoder."""

from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from scenessl.core.labels import settle
from scenessl.encoder.network import Encoder, build_encoder
from scenessl.pretraining.clips import Clips
from scenessl.pretraining.config import OBJECTIVES, SELECTORS, PretrainConfig
from scenessl.pretraining.corpus import Corpus, make_corpus
from scenessl.pretraining.dataset import ShotDataset
from scenessl.pretraining.judge import Judge
from scenessl.pretraining.objectives import Objective
from scenessl.pretraining.positives import Pairs
from scenessl.pretraining.selectors import itself
from scenessl.runtime.files import PathLike
from scenessl.runtime.progress import log
from scenessl.runtime.recipes import resolve
from scenessl.training.loop import fit, seeded
from scenessl.training.processes import gather
from scenessl.training.run import Run, is_first_process
from scenessl.training.task import Batch, Task

_USED_BY_THE_TASK = ("name", "settings", "warmup", "scope")


class Pretraining(Task):
    scenes: Tensor | None
    labelled_weight: Tensor

    def __init__(self, encoder: Encoder, config: PretrainConfig, corpus: Corpus) -> None:
        super().__init__()
        self.config = config
        self.selector = SELECTORS.bind(config.positives.name, config.positives)
        # A queue longer than the data would hold nothing but older copies.
        settings = replace(config.objective, queue=min(config.objective.queue, len(corpus.training)))
        self.objective: Objective = OBJECTIVES.bind(settings.name, settings)(encoder)
        encoder.freeze(config.encoder.frozen)  # only now, since an objective may replace BatchNorm layers
        self.judge = Judge(encoder, corpus, config)
        scenes = corpus.training_scenes()
        self.register_buffer("scenes", None if scenes is None else torch.from_numpy(scenes), persistent=False)
        self.register_buffer("labelled_weight", torch.zeros(2), persistent=False)
        self.register_load_state_dict_pre_hook(_before_resuming)

    @property
    def encoder(self) -> Encoder:
        return self.objective.online[0]  # type: ignore[return-value]

    def networks(self) -> list[nn.Module]:
        return [module for module in self.objective.modules() if isinstance(module, Encoder)]

    def train(self, mode: bool = True) -> "Pretraining":
        super().train(mode)
        if self.config.freeze_statistics:
            for layer in self.encoder.modules():
                if isinstance(layer, _BatchNorm):
                    layer.eval()
        return self

    def begin(self, batch: Batch) -> None:
        self.objective.begin(batch["query"])

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        positives = self.config.positives
        selector = itself if self.progress < positives.warmup else self.selector
        made = []

        def choose(queries: Tensor) -> Pairs:
            made.append(Pairs(selector, queries, batch["shot"], batch["video"], positives.scope == "all"))
            return made[-1]

        figures = {"loss": self.objective(batch["query"], batch["key"], choose)}
        if made:
            figures |= self._figures(made[0])
            self._count_same_scene(made[0])
        return figures

    def _figures(self, pairs: Pairs) -> dict[str, Tensor]:
        chief_partners = pairs.partner_weights().argmax(dim=1)
        sizes = (chief_partners[:, None] == chief_partners).sum(dim=1)
        apart = (pairs.shots[chief_partners] - pairs.shots[pairs.rows]).abs()
        return {
            "projection_spread": pairs.queries.var(dim=0).sum().sqrt(),
            "clusters": sizes.reciprocal().sum(),
            "largest_cluster": sizes.max(),
            "partner_nearby": (apart < self.config.clip_length).float().mean(),
        }

    def _count_same_scene(self, pairs: Pairs) -> None:
        """Adds up the weight of labelled shots' partners: of those in the shot's scene, and of all."""
        if self.scenes is None:
            return
        scenes = self.scenes[pairs.shots]
        is_labelled = scenes[pairs.rows, None] >= 0
        is_another_shot = pairs.shots[pairs.rows, None] != pairs.shots
        weights = pairs.partner_weights() * (is_labelled & is_another_shot)
        in_scene = weights * (scenes[pairs.rows, None] == scenes)
        self.labelled_weight += torch.stack([in_scene.sum(), weights.sum()])

    def after_step(self) -> None:
        self.objective.after_step()

    def validate(self, step: int) -> dict[str, float]:
        if step == 0:
            return self.judge.measure_start(self.encoder)
        figures = self.judge.validate(self.encoder, step)
        in_scene, in_all = gather(self.labelled_weight[None]).sum(dim=0).tolist()
        self.labelled_weight.zero_()
        return figures | {"same_scene_share": in_scene / in_all} if in_all else figures

    def end(self) -> None:
        self.judge.conclude(self.encoder)

    def summary(self) -> dict[str, Any]:
        return self.judge.summary()

    def export(self, run: Path) -> None:
        self.encoder.save(run / "encoder.safetensors")


def _before_resuming(task: Pretraining, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    task.judge.measure_start(task.encoder)  # while it still has its starting weights
    state.pop(f"{prefix}watched", None)  # the figures that 0.2.0 kept, which were measured on other shots


class Pretrained(NamedTuple):
    encoder: Encoder
    summary: dict[str, Any]


def _warn_of_unused_settings(config: PretrainConfig, encoder: Encoder) -> None:
    """The RUN records them all the same, so a comparison would seem to show what they do."""
    for group, registry in (("objective", OBJECTIVES), ("positives", SELECTORS)):
        section = getattr(config, group)
        used = {*registry.bind(section.name, section).keywords, *_USED_BY_THE_TASK}
        changed = [setting.name for setting in fields(section) if getattr(section, setting.name) != setting.default]
        unused = [f"{group}.{name}" for name in changed if name not in used]
        if unused:
            log.warning("the %s %s makes no use of %s", registry.kind, section.name, ", ".join(unused))
    for name in ("fusion", "size", "framing"):
        kept, asked = getattr(encoder.card, name), getattr(config.encoder, name)
        if kept != asked:
            log.warning("encoder.%s is %s, but a RUN's encoder keeps its %s, which is %s", name, asked, name, kept)


def fit_encoder(corpus: Corpus, config: PretrainConfig, run: Run | None = None) -> Pretrained:
    with seeded(config.seed):
        encoder = build_encoder(config.encoder)
    if is_first_process():
        _warn_of_unused_settings(config, encoder)
    clips = Clips(corpus.training, config, encoder.card.size)
    task = fit(lambda: Pretraining(encoder, config, corpus), clips, config, run)
    summary = task.summary()
    if summary["warning"] and is_first_process():
        log.warning("%s%s", f"{run.folder}: " if run else "", summary["warning"])
    return Pretrained(task.encoder, summary)


def train_encoder(
    shots: ShotDataset,
    config: PretrainConfig | PathLike | None = None,
    validation: ShotDataset | None = None,
    labels: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Pretrained:
    """Pretrains as `pretrain` does, but writes no file, and returns the encoder with the run's summary.

    Args:
        shots: What to train on. The config decides their size and augmentation.
        config: The settings or a recipe's name, which keywords override.
        validation: Films to judge the encoder on. Without them, some of `shots` are held out.
        labels: For any of the films, a 1 for each cut that ends a scene and a 0 for each other. Never trained on.
    """
    resolved = resolve(PretrainConfig, "pretrain", config, settings)
    cut_labels = {name: settle(np.asarray(cuts), "boundary") for name, cuts in (labels or {}).items()}
    return fit_encoder(make_corpus(shots, validation, cut_labels, resolved.held_out), resolved)
