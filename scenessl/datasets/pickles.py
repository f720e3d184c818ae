"""The feature pickles of SCRL, VSMBD and MASRC, read without running any code that they name."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from scenessl.core.errors import InputError, reading, require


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
        if (found := _NAMES.get(f"{module.replace('._core', '.core')}.{name}")) is None:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}")
        return found


def read_feature_pickle(path: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray | None]]:
    """Each film's name, its `[shot, dim]` features, and its labels if the file has them."""
    with reading(path, "a pickle of features"), path.open("rb") as file:
        films = _Reader(file).load()
        require(isinstance(films, dict) and films, f"{path}: is not a dictionary of films")
        for name, shots in films.items():
            require(Path(name).name == name and name[0] != ".", f"{path}: {name!r} cannot be a film's name")
            if isinstance(shots, dict):
                if sorted(map(int, shots)) != list(range(len(shots))):
                    raise InputError(f"{path}: the shots of {name} are not numbered from 0 without gaps")
                yield name, np.stack([shots[key].values.ravel() for key in sorted(shots, key=int)]), None
            else:
                # SCRL never embeds a film's last shot, so the one before it stands in.
                vectors = np.stack([vector.values.ravel() for vector, _ in [*shots, shots[-1]]])
                yield name, vectors, np.array([int(getattr(label, "values", label)) for _, label in shots])
