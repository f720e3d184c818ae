"""Scores TW-FINCH's own choice of K beside the true K, by the mean over videos of MoF.

    python -m tools.studies.action_count BREAKFAST FOLDER...

BREAKFAST has features/ACTIVITY/NAME.txt and groundTruth/NAME. Each FOLDER has .npz files of `features` and `labels`.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import scenessl
from scenessl.metrics import score_segmentation
from tools.measuring import table

Sequence = tuple[np.ndarray, np.ndarray]
FIXED_K = 7  # the best single K for Breakfast, Weizmann and MAD together


def breakfast(root: Path) -> Iterator[Sequence]:
    for path in sorted(root.glob("features/*/*.txt")):
        yield np.loadtxt(path), np.array((root / "groundTruth" / path.stem).read_text().split())


def archives(folder: Path) -> Iterator[Sequence]:
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as arrays:
            yield arrays["features"].astype(np.float32), arrays["labels"].ravel()


def row(name: str, sequences: list[Sequence], step: int) -> list[object]:
    scores = []
    for features, labels in sequences:
        features, labels = features[::step], labels[::step]
        counts = (None, len(set(labels)), FIXED_K)
        found = [scenessl.twfinch(features, count) for count in counts]
        scores.append([100 * score_segmentation(clusters, labels, "video")["mof"] for clusters in found])
    return [name, step, *np.mean(scores, axis=0).tolist()]


if __name__ == "__main__":
    root, *folders = map(Path, sys.argv[1:])
    data_sets = {root.name: list(breakfast(root))} | {folder.name: list(archives(folder)) for folder in folders}
    rows = (row(name, sequences, step) for step in (1, 4) for name, sequences in data_sets.items())
    table(["Data", "Frames to a row", "No K", "True K", f"Always {FIXED_K}"], rows)
