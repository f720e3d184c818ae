"""NumPy files, whose sizes are checked before anything is unpacked. Pickled arrays are refused."""

import math
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from scenessl.core.errors import require

MAX_VALUES = 2**30
"""Five hours of 2,048 numbers a frame, at 29 frames a second."""
LONE = "features"
"""The name given to the one array of a `.npy` file."""


def _shape(path: Path, file: IO[bytes]) -> tuple[int, ...]:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    values = math.prod(max(side, 1) for side in shape) * max(dtype.itemsize // 8, 1)
    require(values <= MAX_VALUES, f"{path}: has an array of shape {shape}, past the limit of {MAX_VALUES:,} values")
    return shape


def array_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    with path.open("rb") as file:
        if path.suffix.lower() == ".npy":
            return {LONE: _shape(path, file)}
        with zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            return {name.removesuffix(".npy"): _shape(path, archive.open(name)) for name in names}


def read_arrays(path: Path, names: Collection[str]) -> dict[str, np.ndarray]:
    """Those of the named arrays that the file has."""
    found = [name for name in array_shapes(path) if name in names]
    if path.suffix.lower() == ".npy":
        return {name: np.load(path) for name in found}
    with np.load(path) as archive:
        return {name: archive[name] for name in found}
