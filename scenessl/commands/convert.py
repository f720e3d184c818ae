"""`convert`: taking in what the papers' own code left."""

from pathlib import Path
from typing import Any

import numpy as np

from scenessl.core.errors import InputError, expect, require
from scenessl.runtime.files import PathLike, Paths, as_list, atomic, existing, json_text, locked, write_text
from scenessl.runtime.ledger import Ledger
from scenessl.store.features import read_features

_PICKLE_SUFFIXES = (".pkl", ".pickle")
_SPLITS = ("train", "val", "test")


def convert(inputs: Paths, output: PathLike) -> dict[str, Any]:
    """Convert a released SCRL or BaSSL encoder, or feature pickles, without running any pickled code.

    Args:
        inputs: One checkpoint (.pth.tar or .ckpt), or the .pkl feature files of SCRL, VSMBD or MASRC.
        output: A new folder: a RUN for a checkpoint, or one that holds features/ and any labels/ for pickles.
    """
    paths = [existing(path) for path in as_list(inputs)]
    folder = Path(output)
    if all(path.suffix.lower() in _PICKLE_SUFFIXES for path in paths):
        with locked(folder), locked(folder / "features"):
            return _convert_pickles(paths, folder)
    expect(len(paths) == 1, "give one checkpoint, or only feature pickles")
    return _convert_checkpoint(paths[0], folder)


def _convert_checkpoint(path: Path, folder: Path) -> dict[str, Any]:
    from scenessl.encoder.network import load_encoder
    from scenessl.encoder.released import read_released

    encoder = read_released(path)
    target = folder / "encoder.safetensors"
    with locked(folder):
        if not target.exists():
            encoder.save(target)
        elif load_encoder(target).space().fingerprint != encoder.space().fingerprint:
            raise InputError(f"{target}: exists already, with other weights; name another output")
    return {"run": str(folder), "fusion": encoder.card.fusion, "dim": encoder.dim}


def _convert_pickles(paths: list[Path], folder: Path) -> dict[str, Any]:
    from scenessl.datasets.pickles import read_feature_pickle

    # The papers name each pickle for the split that it holds.
    films_by_pickle: dict[str, list[str]] = {}
    for path in paths:
        films = films_by_pickle.setdefault(path.stem.lower(), [])
        for film, vectors, labels in read_feature_pickle(path):
            _write_features(folder / "features" / f"{film}.npz", vectors)
            if labels is not None:
                _write_labels(folder / "labels" / f"{film}.txt", labels)
            films.append(film)
    for split, films in films_by_pickle.items():
        if split in _SPLITS:
            Ledger(folder).write(folder / f"split.{split}.json", json_text({split: films}))
    return {"features": str(folder / "features"), "films": sum(len(films) for films in films_by_pickle.values())}


def _write_features(target: Path, vectors: np.ndarray) -> None:
    if target.exists():
        is_same = np.array_equal(read_features(target).vectors, vectors.astype(np.float32))
        require(is_same, f"{target}: holds other features; convert each feature set to an output of its own")
    with atomic(target) as temporary, temporary.open("wb") as file:
        np.savez(file, features=vectors)


def _write_labels(target: Path, labels: np.ndarray) -> None:
    """Labels that are there already may have been corrected, so they stay."""
    if not target.exists():
        write_text(target, "".join(f"{shot:04} {label}\n" for shot, label in enumerate(labels)))
