"""Taking in what the papers' own code left, and running a paper's whole recipe."""

from pathlib import Path
from typing import Any, Literal

from scenessl.api.evaluation import evaluate
from scenessl.api.trainers import finetune, pretrain
from scenessl.api.videos import embed, ingest, segment
from scenessl.core.errors import InputError, require
from scenessl.core.files import PathLike, Paths, as_list, atomic, existing, json_text, locked, write_text
from scenessl.core.ledger import Ledger
from scenessl.encoder.config import DEFAULT_ENCODER


def convert(inputs: Paths, output: PathLike) -> dict[str, Any]:
    """Convert a released SCRL or BaSSL encoder, or feature pickles, without running any pickled code.

    Args:
        inputs: One checkpoint (.pth.tar or .ckpt), or the .pkl feature files of SCRL, VSMBD or MASRC.
        output: A new folder: a RUN for a checkpoint, or one that holds features/ and any labels/ for pickles.
    """
    paths, folder = list(map(existing, as_list(inputs))), Path(output)
    if all(path.suffix.lower() in (".pkl", ".pickle") for path in paths):
        with locked(folder), locked(folder / "features"):
            return _convert_pickles(paths, folder)
    target = folder / "encoder.safetensors"
    require(len(paths) == 1, "give one checkpoint, or only feature pickles")

    from scenessl.encoder.network import load_encoder
    from scenessl.encoder.released import read_released

    encoder = read_released(paths[0])
    with locked(folder):
        if not target.exists():
            encoder.save(target)
        elif load_encoder(target).space().fingerprint != encoder.space().fingerprint:
            raise InputError(f"{target}: exists already, with other weights; name another output")
    return {"run": str(folder), "fusion": encoder.card.fusion, "dim": encoder.dim}


def _convert_pickles(paths: list[Path], folder: Path) -> dict[str, Any]:
    import numpy as np

    from scenessl.datasets.pickles import read_feature_pickle
    from scenessl.store.features import read_features

    splits: dict[str, list[str]] = {}
    for path in paths:
        for name, vectors, labels in read_feature_pickle(path):
            target = folder / "features" / f"{name}.npz"
            require(
                not target.exists() or np.array_equal(read_features(target).vectors, vectors.astype(np.float32)),
                f"{target}: holds other features; convert each feature set to an output of its own",
            )
            with atomic(target) as temporary, temporary.open("wb") as file:
                np.savez(file, features=vectors)
            if labels is not None and not (labelled := folder / "labels" / f"{name}.txt").exists():
                write_text(labelled, "".join(f"{shot:04} {label}\n" for shot, label in enumerate(labels)))
            splits.setdefault(path.stem.lower(), []).append(name)
    for split in {"train", "val", "test"}.intersection(splits):
        Ledger(folder).write(folder / f"split.{split}.json", json_text({split: splits[split]}))
    return {"features": str(folder / "features"), "films": sum(map(len, splits.values()))}


def reproduce(
    recipe: Literal["scrl", "shotcol", "best"],
    movienet: PathLike,
    output: PathLike,
    labels: PathLike | None = None,
    pretraining: PathLike | None = None,
    finetuning: PathLike | None = None,
) -> dict[str, Any]:
    """Take a MovieNet download to test scores by one recipe. Run again, it goes on at the stage where it stopped.

    Args:
        recipe: SCRL's, ShotCoL's, or our best guess: the relational head on SCRL's and DINOv2's features together.
        movienet: The download's root.
        output: The folder for every stage's output. Recipes that share it share their store and encoders.
        labels: scene318's root, if it is not under the download's.
        pretraining: A YAML file to use in place of the recipe's own for pretraining.
        finetuning: The same, for the head.
    """
    from scenessl.datasets.labels import SceneLabels

    folder, labels, paper = Path(output), labels or movienet, "scrl" if recipe == "best" else recipe
    require("test" in SceneLabels(labels).splits, f"{labels}: has no test split to score")

    from scenessl.training.processes import together

    with together():
        ingest(movienet, folder / "store")
    encoder = pretrain(folder / "store", folder / f"encoder-{paper}", config=pretraining or paper).run
    features = [folder / f"features-{name}" for name in ([paper, "dinov2"] if recipe == "best" else [paper])]
    with together():
        for own, maker in zip(features, (str(encoder), DEFAULT_ENCODER)):
            embed(folder / "store", own, maker)
    head = finetune(features, labels, folder / f"head-{recipe}", finetuning or (None if recipe == "best" else paper))
    with together():
        segment(features, folder / f"scenes-{recipe}", head=head.run)
    scores = evaluate("scenes", folder / f"scenes-{recipe}", labels, split="test")
    Ledger(folder).write(folder / f"scores-{recipe}.json", json_text(scores))
    return scores
