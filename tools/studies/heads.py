"""Cross-validates every head by film: each film in turn is scored by a head that never saw it.

    python -m tools.studies.heads DATA [--rows NAME...] [--seeds 0 1 2]

DATA holds features/ and labels/. The published heads are trained at a quarter of their width and for a few hundred
steps, which suits a few thousand cuts; like ours, each keeps the step that is best on held-out validation data.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import scenessl
from tools.measuring import table

_SMALL: dict[str, Any] = {"head.width": 0.25, "steps": 200}
ROWS: dict[str, dict[str, Any]] = {
    "relational": {},
    "relational, 1 film": {"films": 1},
    "relational, 2 films": {"films": 2},
    "relational, 4 films": {"films": 4},
    "relational after splices": {"pretext": "splice", "pretext_steps": 150},
    "relational after pseudo-boundaries": {"pretext": "pseudo", "pretext_steps": 150},
    "MLP": {"config": "shotcol", "batch": 64, "optimizer.rate": 1e-3, **_SMALL},
    "BiLSTM": {"config": "scrl", **_SMALL},
    "transformer": {"config": "bassl", "batch": 32, "optimizer.rate": 3e-4, **_SMALL},
}


def rows(data: Path, names: list[str], seeds: list[int], work: Path) -> Iterator[tuple[object, ...]]:
    files = sorted((data / "features").glob("*.npz"))

    def scores(folder: Path) -> list[float]:
        found = scenessl.evaluate("scenes", folder, data / "labels")
        return [100 * found["ap_per_video"], 100 * found["f1_per_video"]]

    scenessl.segment(files, work / "none")
    yield "no head", *(f"{score:.1f}" for score in scores(work / "none")), "-", "-"
    for name in names:
        by_seed, start, settings = [], time.perf_counter(), dict(ROWS[name])
        films = settings.pop("films", len(files))
        for seed in seeds:
            folder = work / f"{name} {seed}"
            for fold, held in enumerate(files):
                others = np.random.default_rng([seed, fold]).permutation(files[:fold] + files[fold + 1 :])[:films]
                head = scenessl.finetune(
                    list(others), data / "labels", work / "runs" / f"{folder.name} {fold}", seed=seed, **settings
                )
                scenessl.segment(held, folder, head=head.run)
            by_seed.append(scores(folder))
        seconds = (time.perf_counter() - start) / len(files) / len(seeds)
        means = (f"{score:.1f}" for score in np.mean(by_seed, axis=0))
        yield name, *means, ", ".join(f"{ap:.1f}" for ap, _ in by_seed), f"{seconds:.0f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Head", "AP per film", "F1 per film", "AP by seed", "Seconds a fold"]
        table(header, rows(arguments.data, arguments.rows, arguments.seeds, Path(scratch)))
