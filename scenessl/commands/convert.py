"""`convert`: taking in what the papers' own code left."""

from pathlib import Path
from typing import Any

from scenessl.core.errors import InputError, require
from scenessl.runtime.files import PathLike, Paths, as_list, atomic, existing, json_text, locked, write_text
from scenessl.runtime.ledger import Ledger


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
