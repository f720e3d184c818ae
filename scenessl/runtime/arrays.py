"""NumPy files, whose sizes are checked before anything is unpacked. Pickled arrays are refused."""

import math
import zipfile
import zlib
from collections.abc import Collection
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


def array_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    with reading(path, "NumPy arrays", *_NUMPY_ERRORS), path.open("rb") as file:
        if path.suffix.lower() == ".npy":
            return {LONE: _shape(path, file)}
        with zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            return {name.removesuffix(".npy"): _shape(path, archive.open(name)) for name in names}


def read_arrays(path: Path, names: Collection[str]) -> dict[str, np.ndarray]:
    """Those of the named arrays that the file has."""
    found = [name for name in array_shapes(path) if name in names]
    with reading(path, "NumPy arrays", *_NUMPY_ERRORS):
        if path.suffix.lower() == ".npy":
            return {name: np.load(path) for name in found}
        with np.load(path) as archive:
            return {name: archive[name] for name in found}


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
