"""TW-FINCH's distance between rows: (1 - cosine) x |time difference|."""

import numpy as np

STEP = 2.0**-40
"""What 1 - cosine is rounded to, about 12 decimal places."""


def unit_scales(rows: np.ndarray) -> np.ndarray:
    """What gives each row the length 1. A row of zeros is left alone."""
    lengths = np.sqrt(np.vecdot(rows, rows))
    return 1 / np.where(lengths > 0, lengths, 1)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """In float64, since in float32 the cosines of a still picture's frames are rounding noise."""
    rows = vectors.astype(np.float64)
    return rows * unit_scales(rows)[:, None]


def unlikeness(cosines: np.ndarray, floors: np.ndarray | float = 0) -> np.ndarray:
    """1 - cosine, rounded so that equal pairs tie whatever order they were summed in."""
    return np.maximum(np.rint((1 - cosines) / STEP) * STEP, floors)


def residues(vectors: np.ndarray) -> np.ndarray:
    """The distance that a float32 matrix product finds between each row and a copy of it: 0, or about 1e-7."""
    rows = vectors.astype(np.float32)
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(1e-30)[:, None]
    total = np.zeros(len(rows), np.float32)
    for column in rows.T:
        total = (total + column.astype(np.float64) ** 2).astype(np.float32)
    return (1 - total.astype(np.float64)).clip(0)
