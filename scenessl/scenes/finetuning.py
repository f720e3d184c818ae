"""From feature files and labels to a trained head."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from scenessl.core.errors import require
from scenessl.core.features import Features
from scenessl.core.labels import BOUNDARY
from scenessl.core.wording import counted
from scenessl.datasets.labels import SceneLabels
from scenessl.runtime.files import PathLike, digest, signature
from scenessl.runtime.progress import log, progress
from scenessl.scenes.config import HEADS, FinetuneConfig
from scenessl.scenes.head import Head
from scenessl.scenes.label_free import label_free_scores
from scenessl.scenes.pretext import PRETEXTS
from scenessl.scenes.task import Finetuning, HeadTraining
from scenessl.scenes.windows import Film, Windows, hold_out
from scenessl.store.features import read_sets
from scenessl.training.loop import fit, seeded
from scenessl.training.run import Run

Files = dict[str, list[Path]]
"""Each film's file in every feature set."""


def _read(files: Files, names: list[str], head: Head, labels: SceneLabels) -> Iterator[tuple[str, list[Features]]]:
    with progress("reading features", len(names)) as report:
        for done, name in enumerate(names, 1):
            sets = read_sets(files[name])
            head.check([features.space for features in sets], "the first film", files[name][0])
            yield name, [replace(features, timeline=labels.timed(name, features.timeline)) for features in sets]
            report(done)


def _pretrain(head: Head, files: Files, labels: SceneLabels, config: FinetuneConfig, folder: Path) -> None:
    """On every input outside the validation and test splits, labelled or not."""
    names, random = [name for name in files if labels.split_of(name) == "train"], np.random.default_rng(config.seed)
    made = ((name, *PRETEXTS[config.pretext](sets, random)) for name, sets in _read(files, names, head, labels))
    films = [Film(name, head.inputs(sets), own) for name, sets, own in made]
    windows = Windows(films, head, False, digest([list(map(signature, files[name])) for name in names]))
    config = replace(config, steps=config.pretext_steps or config.steps)
    fit(lambda: HeadTraining(head, config, windows.cuts), windows, Run(folder, "pretext", config, windows.fingerprint))


def train_head(
    files: Files, labels: SceneLabels, config: FinetuneConfig, output: PathLike | None
) -> tuple[Path, dict[str, Any]]:
    """Trains on every labelled film that is in no validation or test split."""
    names = [name for name in labels.select(files) if labels.split_of(name) != "test"]
    require(names, f"{labels.path}: every labelled input is in the test split")
    with seeded(config.seed):
        head = HEADS[config.head.name](config.head, [features.space for features in read_sets(files[names[0]])])
    films = [
        Film(name, head.inputs(sets), labels.read(name, sets[0].timeline))
        for name, sets in _read(files, names, head, labels)
    ]
    validation = [film for film in films if labels.split_of(film.name) == "val"]
    training = [film for film in films if film not in validation]
    if not validation:
        training, validation = hold_out(films, config.seed)
    for part, use in ((training, "train"), (validation, "validate")):
        require(
            any((film.labels == BOUNDARY).any() for film in part),
            f"{labels.path}: leaves no scene boundary to {use} on; label more scenes",
        )
    how = "the val split" if labels.split_of(validation[0].name) == "val" else "a fifth that is held out"
    log.info("training on %s and validating on %s", counted(len(training), "film"), how)
    to_beat = [label_free_scores(*sets) for _, sets in _read(files, [film.name for film in validation], head, labels)]
    content = [(list(map(signature, files[film.name])), film.labels.tolist()) for film in (*training, *validation)]
    windows = Windows(training, head, config.scene_shuffling, digest(content, len(training)))
    run = Run(output, "finetune", config, windows.fingerprint)
    if config.pretext != "none" and not run.checkpoint.exists():
        _pretrain(head, files, labels, config, run.folder / "pretext")
    return run.folder, fit(lambda: Finetuning(head, config, windows.cuts, validation, to_beat), windows, run).summary()
