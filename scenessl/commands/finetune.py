"""`finetune`: from features and labels to a boundary head."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scenessl.commands.outcomes import Trained
from scenessl.core.errors import require
from scenessl.core.features import Features
from scenessl.core.wording import counted
from scenessl.runtime.files import PathLike, Paths, digest, signature
from scenessl.runtime.progress import log
from scenessl.scenes.config import FinetuneConfig
from scenessl.store.features import read_sets

if TYPE_CHECKING:
    from scenessl.datasets.annotations import Annotation
    from scenessl.datasets.labels import SceneLabels
    from scenessl.scenes.finetuning import LabelledFilm


def _read(name: str, paths: Sequence[Path], labels: "SceneLabels") -> list[Features]:
    return [replace(features, timeline=labels.timed(name, features.timeline)) for features in read_sets(paths)]


def _is_a_guess(annotation: "Annotation") -> bool:
    """Whether labels are only a result that nobody has corrected or marked as reviewed."""
    from scenessl.datasets.annotations import ResultScenes

    return isinstance(annotation, ResultScenes) and not (annotation.result.corrected or annotation.result.reviewed)


def _labelled_films(files: dict[str, list[Path]], labels: "SceneLabels") -> list["LabelledFilm"]:
    """Every labelled film outside the test split. Labels are fitted to the features' shots, whatever their own.

    `review` corrects results where they lie, so the few that a person has seen are usually among many guesses.
    """
    names = [name for name in labels.select(files) if labels.split_of(name) != "test"]
    require(names, f"{labels.path}: every labelled input is in the test split")

    from scenessl.scenes.finetuning import LabelledFilm
    from scenessl.scenes.head import Layout

    films, guessed = [], []
    for name in names:
        read = partial(_read, name, files[name], labels)
        sets = read()
        cut_labels = labels.read(name, sets[0].timeline)
        signatures = [signature(path) for path in files[name]]
        film = LabelledFilm(name, read, Layout.of(sets), cut_labels, labels.split_of(name) == "val", signatures)
        if all(map(_is_a_guess, labels.annotations(name, sets[0].timeline))):
            guessed.append(film)
        else:
            films.append(film)
    if not films:
        log.warning("%s: no result is corrected or reviewed, so the head can only learn to repeat them", labels.path)
        return guessed
    if guessed:
        log.info("leaving out %s that nobody has corrected or reviewed", counted(len(guessed), "result"))
    return films


def finetune(
    features: Paths,
    labels: PathLike,
    output: PathLike | None = None,
    config: FinetuneConfig | PathLike | None = None,
    force: bool = False,
    **settings: Any,
) -> Trained:
    """Train a scene boundary head on features and labels.

    Args:
        features: Feature files, or folders of them. Several folders of the same films are read as feature sets.
        labels: A data set's root, a folder of label files or results, or one such file. Of results, only the
            corrected or reviewed ones count.
        output: The RUN folder. By default one under checkpoints/.
        config: A YAML file, or the name of a shipped recipe.
        force: Start the RUN again from its first step, in place of whatever it holds.
    """
    from scenessl.commands.inputs import find_sets
    from scenessl.datasets.labels import SceneLabels
    from scenessl.scenes.finetuning import Finetuner, for_pretext
    from scenessl.training.resuming import find_run

    files = {item.name: [item.path, *item.others] for item in find_sets(features)}

    def prepare(config: FinetuneConfig) -> Finetuner:
        return Finetuner(_labelled_films(files, SceneLabels(labels, config.uncertain)), config, labels)

    run, finetuner = find_run(FinetuneConfig, "finetune", config, settings, output, prepare, force)
    if run.config.pretext != "none" and not run.has_checkpoint:
        # The pretext needs no labels, so it takes every input outside the validation and test splits.
        scene_labels = SceneLabels(labels)
        names = [name for name in files if scene_labels.split_of(name) == "train"]
        data = digest([[signature(path) for path in files[name]] for name in names])
        stage = run.stage("pretext", for_pretext(run.config), data)
        finetuner.warm_up([partial(_read, name, files[name], scene_labels) for name in names], stage.config, stage)
    return Trained(run.folder, finetuner.train(run.config, run).summary())
