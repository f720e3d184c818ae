"""Whether `adapt` helps on a film that it has never seen, with each labelled film held out in turn.

    python -m tools.studies.adapt STORE LABELS WORK [--together NAME NAME]... [--set SETTING=VALUE...]

STORE holds all the footage, and LABELS the scenes of some of it. For each labelled film, `adapt` trains on the rest,
with no labels, and chooses its best encoder on shots that it holds out of those. The film then scores the starting
encoder, the one that was kept, and the last one. `--together` names videos that are cut from one film.
"""

import argparse
import shutil
from collections.abc import Iterator
from pathlib import Path

import scenessl
from scenessl.core.features import unit_length
from scenessl.datasets.labels import SceneLabels
from scenessl.encoder.embedding import Embedder
from scenessl.encoder.network import Encoder, build_encoder
from scenessl.encoder.weights import read_weights
from scenessl.pretraining.monitor import film_figures
from scenessl.runtime.recipes import resolve
from scenessl.store.frames import FrameStore
from tools.measuring import table

FIGURES = ("boundary_ap", "same_scene_precision")
ONLINE_BACKBONE = "task.objective.online.0.backbone."


def last_encoder(run: Path) -> Encoder:
    encoder = scenessl.load_encoder(run)
    tensors, _ = read_weights(run, "checkpoint")
    encoder.backbone.load_state_dict({name: tensors[ONLINE_BACKBONE + name] for name in encoder.backbone.state_dict()})
    return encoder


def rows(store: Path, labels: SceneLabels, work: Path, together: list[list[str]], settings: dict) -> Iterator[list]:
    config = resolve(scenessl.PretrainConfig, "pretrain", "adapt", settings)
    shards = {shard.name: shard for shard in FrameStore(store).shards()}
    for name in labels.select(shards):
        unseen = next((names for names in together if name in names), [name])
        fold = work / name
        if not (fold / "store").exists():
            FrameStore(shutil.copytree(store, fold / "store")).add_splits({"test": unseen})
        trained = scenessl.pretrain(fold / "store", fold / "run", config="adapt", **settings)
        cuts = labels.read(name, shards[name].timeline)[0]
        encoders = build_encoder(config.encoder), scenessl.load_encoder(trained.run), last_encoder(trained.run)
        scores = [film_figures(unit_length(Embedder(encoder).shard(shards[name])), cuts) for encoder in encoders]
        cells = [", ".join(f"{100 * figures[figure]:.1f}" for figures in scores) for figure in FIGURES]
        other_shots = sum(len(shard) for shard in shards.values() if shard.name not in unseen)
        yield [name, len(cuts) + 1, int((cuts == 1).sum()), other_shots, trained.summary["kept_step"], *cells]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for folder in ("store", "labels", "work"):
        parser.add_argument(folder, type=Path)
    parser.add_argument("--together", nargs="+", action="append", default=[])
    parser.add_argument("--set", nargs="+", default=[])
    arguments = parser.parse_args()
    settings = dict(setting.split("=", 1) for setting in arguments.set)
    header = ["Film", "Shots", "Boundaries", "Other shots", "Step kept"]
    header += [f"{figure}: start, kept, last" for figure in FIGURES]
    table(header, rows(arguments.store, SceneLabels(arguments.labels), arguments.work, arguments.together, settings))
