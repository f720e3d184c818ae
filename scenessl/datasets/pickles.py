"""The feature pickles of SCRL, VSMBD and MASRC, read without running any code that they name."""

import pickle
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from scenessl.core.errors import expect, reading, require
from scenessl.runtime.shapes import Whole, shaped


class _Type:
    """Stands in for a NumPy dtype, and takes only plain numbers."""

    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(code)
        if self.dtype.kind not in "fiub":
            raise pickle.UnpicklingError(f"it holds an array of {code}, not of numbers")

    def __setstate__(self, state: tuple) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    """Stands in for a NumPy array, whose own unpickling trusts the sizes and pointers that it is given."""

    def __init__(self, *_: object) -> None:
        self.values = np.zeros(0)

    def __setstate__(self, state: tuple) -> None:
        _, shape, kind, by_column, data = state
        self.values = _from_buffer(data, kind, shape, "F" if by_column else "C").values


def _from_buffer(data: bytes, kind: _Type, shape: Any = (), order: Any = "C") -> _Array:
    array = _Array()
    array.values = np.frombuffer(data, kind.dtype).reshape(shape, order=order)
    return array


_NAMES = {
    "numpy.dtype": _Type,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": lambda kind, data: _from_buffer(data, kind),
    "numpy.core.numeric._frombuffer": _from_buffer,
    "collections.OrderedDict": dict,
    "_codecs.encode": lambda text, _: text.encode("latin1"),
}


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = _NAMES.get(f"{module.replace('._core', '.core')}.{name}")
        if found is None:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}")
        return found


def read_feature_pickle(path: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray | None]]:
    """Each film's name, its `[shot, dim]` features, and its labels if the file has them."""
    # A pickle is a program for the unpickler, so a damaged one can make it raise anything.
    with reading(path, "a pickle of features", Exception), path.open("rb") as file:
        films = _Reader(file).load()
    require(isinstance(films, dict) and films, f"{path}: is not a dictionary of films")
    for name, shots in films.items():
        is_file_name = isinstance(name, str) and re.fullmatch(r"[^./\\\0][^/\\\0]*", name)
        require(is_file_name, f"{path}: {name!r} cannot be a film's name")
        with reading(path, f"the features of {name}"):
            vectors, labels = (_by_number(shots), None) if isinstance(shots, dict) else _with_labels(shots)
        yield name, vectors, labels


def _matrix(vectors: list[Any]) -> np.ndarray:
    expect(vectors and all(isinstance(vector, _Array) for vector in vectors), "expected an array for each shot")
    expect(len({vector.values.size for vector in vectors}) == 1, "its shots' arrays differ in size")
    return np.stack([vector.values.ravel() for vector in vectors])


def _by_number(shots: dict[Any, Any]) -> np.ndarray:
    """VSMBD's and MASRC's form."""
    numbered = {int(key): vector for key, vector in shots.items() if re.fullmatch(r"\d{1,9}", str(key))}
    expect(sorted(numbered) == list(range(len(shots))), "its shots are not numbered from 0 without gaps")
    return _matrix([numbered[shot] for shot in range(len(shots))])


def _with_labels(shots: Any) -> tuple[np.ndarray, np.ndarray]:
    """SCRL's form. It never embeds a film's last shot, so the one before it stands in."""
    pairs = shaped(shots, list[tuple[Any, Any]])
    vectors = _matrix([vector for vector, _ in pairs + pairs[-1:]])
    labels = [label.values.squeeze().tolist() if isinstance(label, _Array) else label for _, label in pairs]
    return vectors, np.array(shaped(labels, list[Whole], strict=False))
