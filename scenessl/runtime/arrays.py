"""NumPy files, whose sizes are checked before anything is unpacked. Pickled arrays are refused."""

import math
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from scenessl.core.errors import expect, reading, require

MAX_VALUES = 2**30
"""Five hours of 2,048 numbers a frame, at 29 frames a second."""
LONE = "features"
"""The name given to the one array of a `.npy` file."""
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError)
"""What a damaged archive raises. A flag that asks for a password, or an unknown method, gives `RuntimeError`."""
_NUMPY_ERRORS = (ValueError, SyntaxError, TokenError, *ZIP_ERRORS)


def _shape(path: Path, file: IO[bytes]) -> tuple[int, ...]:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    values = math.prod(max(side, 1) for side in shape) * max(dtype.itemsize // 8, 1)
    require(values <= MAX_VALUES, f"{path}: has an array of shape {shape}, past the limit of {MAX_VALUES:,} values")
    return shape


@contextmanager
def _members(path: Path) -> Iterator[dict[str, Callable[[], IO[bytes]]]]:
    """For each array's name, what opens it at its start."""
    with reading(path, "NumPy arrays", *_NUMPY_ERRORS), path.open("rb") as file:

        def rewound() -> IO[bytes]:
            file.seek(0)
            return file

        if path.suffix.lower() == ".npy":
            yield {LONE: rewound}
        else:
            with zipfile.ZipFile(file) as archive:
                names = [name for name in archive.namelist() if name.endswith(".npy")]
                yield {name.removesuffix(".npy"): partial(archive.open, name) for name in names}


def array_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    with _members(path) as members:
        return {name: _shape(path, open_member()) for name, open_member in members.items()}


def read_arrays(path: Path, names: Collection[str]) -> dict[str, np.ndarray]:
    """Those of the named arrays that the file has."""
    arrays = {}
    with _members(path) as members:
        for name in names:
            if name in members:
                _shape(path, members[name]())  # which refuses one that is too large
                arrays[name] = npy.read_array(members[name]())
    return arrays


def numeric(name: str, array: np.ndarray, *dimensions: int) -> np.ndarray:
    """Checks that an array from a file holds real numbers, and has one of these numbers of dimensions."""
    is_right = array.dtype.kind in "fiub" and array.ndim in dimensions
    expect(is_right, f"'{name}' cannot be {array.dtype} of shape {array.shape}")
    return array


def scalar(name: str, array: np.ndarray) -> float:
    """The one finite number in an array from a file."""
    value = float(numeric(name, array.squeeze(), 0))
    expect(math.isfinite(value), f"'{name}' cannot be {value}")
    return value
