"""`pretrain`: from a store to an encoder."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scenessl.commands.outcomes import Trained
from scenessl.core.errors import InputError
from scenessl.pretraining.config import PretrainConfig
from scenessl.runtime.files import PathLike, split_of
from scenessl.runtime.routes import harmless_route
from scenessl.store.frames import FrameStore, Shard
from scenessl.training.records import Origin
from scenessl.training.resuming import find_run

if TYPE_CHECKING:
    from scenessl.pretraining.corpus import Corpus


def _read_corpus(folder: PathLike, labels: PathLike | None, config: PretrainConfig) -> "Corpus":
    from scenessl.datasets.labels import SceneLabels

    store = FrameStore(folder)
    scene_labels = SceneLabels(labels) if labels else None

    from scenessl.pretraining.corpus import make_corpus
    from scenessl.pretraining.dataset import ShotDataset

    shots = ShotDataset(store, config.split)
    validation = None
    if config.split == "train" and any(split_of(path.stem, store.splits) == "val" for path in store.paths()):
        validation = ShotDataset(store, "val")
    cut_labels = {}
    if scene_labels:
        paths = {path.stem: path for path in store.paths()}
        for name in scene_labels.select([*shots.names, *(validation.names if validation else [])]):
            # A shard of its own, so that the timelines of a large store do not stay in memory.
            cut_labels[name] = scene_labels.read(name, Shard(paths[name]).timeline)[0]
    return make_corpus(shots, validation, cut_labels, config.held_out)


def _origin(corpus: "Corpus", steps: int) -> Origin:
    held_out = {probe.name: probe.fingerprint() for probe in corpus.probes}
    return {"steps": steps, "trained_on": sorted(set(corpus.training.names)), "held_out": held_out}


def pretrain(
    store: PathLike,
    output: PathLike | None = None,
    labels: PathLike | None = None,
    config: PretrainConfig | PathLike | None = None,
    force: bool = False,
    **settings: Any,
) -> Trained:
    """Pretrain a shot encoder without labels, alone or under `accelerate launch`.

    Args:
        store: A store made by `ingest`.
        output: The RUN folder. By default one under checkpoints/.
        labels: Scene labels, used only to judge the encoder and its positives, and never trained on.
        config: A YAML file, or the name of a shipped recipe.
        force: Start the RUN again from its first step, in place of whatever it holds.
    """
    prepare = partial(_read_corpus, store, labels)
    run, corpus = find_run(PretrainConfig, "pretrain", config, settings, output, prepare, force)
    start = Path(run.config.encoder.backbone)
    if force and start.exists() and start.resolve().is_relative_to(run.folder.resolve()):
        raise InputError(f"{run.folder}: holds the encoder to start from, which would be lost; name another output")

    from scenessl.pretraining.task import fit_encoder

    summary = fit_encoder(corpus, run.config, run).summary
    inputs = {"store": store, "labels": labels}
    routes = {name: harmless_route(Path(path), run.folder) for name, path in inputs.items() if path}
    found = {name: route for name, route in routes.items() if route}
    run.summarise(summary | found | {"origin": _origin(corpus, run.step)})
    del summary["films"]  # too many figures to print; `compare` shows them
    return Trained(run.folder, summary)
