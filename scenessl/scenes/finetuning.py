"""From features and labels to a trained head."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scenessl.core.errors import expect, require
from scenessl.core.features import Features
from scenessl.core.labels import BOUNDARY, UNCERTAIN, UNKNOWN, settle
from scenessl.core.wording import counted
from scenessl.runtime.files import PathLike, digest
from scenessl.runtime.progress import log, progress
from scenessl.runtime.recipes import resolve
from scenessl.scenes.cards import Cards
from scenessl.scenes.config import FinetuneConfig
from scenessl.scenes.head import Head, Layout, build_head
from scenessl.scenes.label_free import as_sets, boundary_scores
from scenessl.scenes.pretext import PRETEXTS
from scenessl.scenes.task import Finetuning, HeadTraining
from scenessl.scenes.windows import HeadInputs, Windows, hold_out
from scenessl.training.loop import fit, seeded
from scenessl.training.run import Run

ReadSets = Callable[[], Sequence[Features]]
"""Gives a film's features in every set. Films are asked for one at a time, so they need not all fit in memory."""


@dataclass(frozen=True, eq=False)
class LabelledFilm:
    name: str
    read: ReadSets
    layout: Layout
    labels: np.ndarray
    """`[annotator, cut]`."""
    validates: bool = False
    identity: object = None
    """JSON that changes when the features do, so that a RUN can refuse to go on with others."""


class Finetuner:
    """A new head with its training and validation data. Where no film validates, a fifth is held out."""

    def __init__(self, films: Sequence[LabelledFilm], config: FinetuneConfig, labels_name: object = "labels") -> None:
        with seeded(config.seed):
            self.head = build_head(config.head, Layout.shared({film.name: film.layout for film in films}))
        require(
            self.head.reads_shots_alone or not config.scene_shuffling,
            f"scene_shuffling needs a head that reads each shot's own features, which the {config.head.name} head "
            "does not",
        )
        training: list[HeadInputs] = []
        self._validation: list[HeadInputs] = []
        with progress("reading features", len(films)) as report:
            for done, film in enumerate(films, 1):
                part = self._validation if film.validates else training
                sets = self.head.layout.view(film.read(), "the first film", film.name)
                part.append(HeadInputs(film.name, self.head.inputs(sets), film.labels, Cards.of(sets[0])))
                report(done)
        self._validation_name = "the val split" if self._validation else "a fifth that is held out"
        if not self._validation:
            training, self._validation = hold_out(training, config.seed)
        for part, use in ((training, "train"), (self._validation, "validate")):
            has_boundary = any((film.labels == BOUNDARY).any() for film in part)
            require(has_boundary, f"{labels_name}: leaves no scene boundary to {use} on; label more scenes")

        by_name = {film.name: film for film in films}
        self._to_beat = [boundary_scores(*by_name[film.name].read()) for film in self._validation]
        content = [(by_name[film.name].identity, film.labels.tolist()) for film in (*training, *self._validation)]
        self.fingerprint = digest(content, len(training))
        self._windows = Windows(training, self.head, config.scene_shuffling, self.fingerprint)

    def warm_up(self, unlabelled: Sequence[ReadSets], config: FinetuneConfig, run: Run | None = None) -> None:
        """Trains on the boundaries that `config.pretext` makes up."""
        random = np.random.default_rng(config.seed)
        films = []
        for number, read in enumerate(unlabelled):
            given = read()
            viewed = self.head.layout.view(given, "the first film", given[0].timeline.source.path)
            sets, labels = PRETEXTS[config.pretext](viewed, random)
            films.append(HeadInputs(str(number), self.head.inputs(sets), labels))
        windows = Windows(films, self.head, scene_shuffling=False)
        fit(HeadTraining(self.head, config, windows.cuts), windows, config, run)

    def train(self, config: FinetuneConfig, run: Run | None = None) -> Finetuning:
        log.info(
            "training on %s and validating on %s", counted(len(self._windows.films), "film"), self._validation_name
        )
        task = Finetuning(self.head, config, self._windows.cuts, self._validation, self._to_beat)
        return fit(task, self._windows, config, run)


def for_pretext(config: FinetuneConfig) -> FinetuneConfig:
    return replace(config, steps=config.pretext_steps or config.steps)


def _in_memory(name: str, features: Any, labels: Any, config: FinetuneConfig) -> LabelledFilm:
    sets = as_sets(features if isinstance(features, tuple) else [features])
    cuts = len(sets[0].timeline) - 1
    labels = np.atleast_2d(np.asarray(labels))
    expect(labels.shape[1:] == (cuts,), f"{name}: has {cuts} cuts, but its labels have the shape {labels.shape}")
    expect(np.isin(labels, (0, BOUNDARY, UNCERTAIN, UNKNOWN)).all(), f"{name}: its labels must be 0 or 1")
    return LabelledFilm(name, lambda: sets, Layout.of(sets), settle(labels.astype(np.int64), config.uncertain))


def train_head(
    features: Sequence[Any], labels: Sequence[Any], config: FinetuneConfig | PathLike | None = None, **settings: Any
) -> Head:
    """Trains a boundary head in memory, as `finetune` does, and writes no file.

    Args:
        features: For each film, its `Features` or a `[shot, dim]` array; or a tuple of those, one for each feature set.
        labels: For each film, whether a scene ends at the cut after each shot but the last.
        config: A YAML file, or the name of a shipped recipe. Keywords override it, as in `head={"name": "mlp"}`.
    """
    config = resolve(FinetuneConfig, "finetune", config, settings)
    expect(len(features) == len(labels) > 0, f"there are labels for {len(labels)} films, and {len(features)} films")
    films = [_in_memory(f"film {number}", *film, config) for number, film in enumerate(zip(features, labels))]
    finetuner = Finetuner(films, config)
    if config.pretext != "none":
        finetuner.warm_up([film.read for film in films], for_pretext(config))
    return finetuner.train(config).best.eval()
