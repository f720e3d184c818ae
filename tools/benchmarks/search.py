"""Building and querying an index of generated, clustered features, beside FAISS's flat index.

    python -m tools.benchmarks.search [--films 1100] [--dim 512]

A film has 1,455 shots. A shot is the sum of one of 2,000 subjects that all films share, its film, its scene and noise.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import scenessl
from scenessl.core.features import unit_length
from scenessl.retrieval.passes import Loader
from scenessl.retrieval.structures import build_exact
from tools.measuring import SCENESSL, cost_of, machine, rate, table

SHOTS, SHOTS_IN_A_SCENE, SUBJECTS = 1455, 8, 2000
SCENE_SPREAD, FILM_SPREAD, SHOT_SPREAD = 0.6, 0.3, 0.7
QUERIES, TOP, COLD_STARTS = 200, 10, 3


def write_films(folder: Path, films: int, dim: int) -> None:
    random = np.random.default_rng(0)
    subjects = random.standard_normal((SUBJECTS, dim), np.float32)
    for film in range(films):
        scenes = np.cumsum(random.random(SHOTS) < 1 / SHOTS_IN_A_SCENE)
        looks = subjects[random.integers(SUBJECTS, size=scenes[-1] + 1)]
        looks += SCENE_SPREAD * random.standard_normal(looks.shape, np.float32)
        looks += FILM_SPREAD * random.standard_normal(dim, np.float32)
        shots = looks[scenes] + SHOT_SPREAD * random.standard_normal((SHOTS, dim), np.float32)
        np.save(folder / f"{film}.npy", shots.astype(np.float16))


def query_figures(folder: Path, flat: Any) -> Iterator[tuple[str, object]]:
    index = scenessl.open_index(folder)
    rows = np.random.default_rng(1).choice(flat.ntotal, QUERIES, replace=False)
    names = [f"{row // SHOTS}:{row % SHOTS}" for row in rows]
    vectors = flat.reconstruct_batch(rows)
    yield "One query, in ms", 1000 / rate(lambda: [index.search(name, top=TOP) for name in names], QUERIES, 1)
    yield "The same on FAISS's flat index", 1000 / rate(lambda: flat.search(vectors[:1], TOP + 1), 1, 10)

    found = np.reshape([int(hit.video) * SHOTS + hit.shot for hit in index.search(names, top=TOP)], (-1, TOP))
    _, true = flat.search(vectors, TOP + 1)
    recall = np.mean([np.isin(ours, theirs[1:]) for ours, theirs in zip(found, true)])
    yield f"Share of the {TOP} true neighbours that is found", f"{recall:.3f}"
    size = sum(path.stat().st_size for path in folder.iterdir())
    yield "Size, as a share of the flat index's", f"{size / (flat.ntotal * flat.code_size):.2f}"


def figures(scratch: Path, films: int, dim: int) -> Iterator[tuple[str, object]]:
    features, folder = scratch / "features", scratch / "index"
    features.mkdir()
    write_films(features, films, dim)
    yield "Shots, and dimensions", f"{films * SHOTS:,}, {dim}"
    building = cost_of([*SCENESSL, "index", features, "--output", folder])
    yield "Building, in seconds", building.seconds
    yield "Building, in CPU seconds", building.cpu_seconds
    yield "Building, peak MB", round(building.megabytes)

    def loader(film: int) -> Loader:
        return lambda: unit_length(np.load(features / f"{film}.npy"))

    yield from query_figures(folder, build_exact(dim, [loader(film) for film in range(films)], films * SHOTS))
    cold = min(cost_of([*SCENESSL, "search", folder, "--shot", f"0:{shot}"]) for shot in range(COLD_STARTS))
    yield "`search --shot` from a cold start, in seconds", cold.seconds
    yield (
        "Importing PyTorch, in seconds",
        min(cost_of([sys.executable, "-c", "import torch"]) for _ in range(COLD_STARTS)).seconds,
    )
    extra = (features / "0.npy").rename(scratch / "extra.npy")
    yield "Adding a film, in seconds", cost_of([*SCENESSL, "index", extra, "--output", folder]).seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--films", type=int, default=1100)
    parser.add_argument("--dim", type=int, default=512)
    options = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        table(["Figure", "Value"], figures(Path(scratch), options.films, options.dim))


if __name__ == "__main__":
    main()
