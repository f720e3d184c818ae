"""Building and querying an index of generated, clustered features, beside FAISS's flat index.

    python -m tools.benchmarks.search [--films 1100] [--dim 512]

A film has 1,455 shots. A shot is the sum of one of 2,000 subjects that all films share, its film, its scene and noise.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import faiss
import numpy as np

import scenessl
from scenessl.core.features import unit_length
from tools.measuring import SCENESSL, machine, rate, table, timed

SHOTS, QUERIES, TOP = 1455, 200, 10


def write_films(folder: Path, films: int, dim: int) -> None:
    random = np.random.default_rng(0)
    subjects = random.standard_normal((2000, dim), np.float32)
    for film in range(films):
        scenes = np.cumsum(random.random(SHOTS) < 1 / 8)
        looks = subjects[random.integers(len(subjects), size=scenes[-1] + 1)]
        looks += 0.6 * random.standard_normal(looks.shape, np.float32) + 0.3 * random.standard_normal(dim, np.float32)
        np.save(
            folder / f"{film}.npy",
            (looks[scenes] + 0.7 * random.standard_normal((SHOTS, dim), np.float32)).astype(np.float16),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--films", type=int, default=1100)
    parser.add_argument("--dim", type=int, default=512)
    arguments = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        features = Path(scratch, "features")
        features.mkdir()
        write_films(features, arguments.films, arguments.dim)
        folder = Path(scratch, "index")
        seconds, megabytes = timed([*SCENESSL, "index", features, "--output", folder])
        cold = min(timed([*SCENESSL, "search", folder, "--shot", f"0:{shot}"])[0] for shot in range(3))
        torch = min(timed([sys.executable, "-c", "import torch"])[0] for _ in range(3))
        flat = faiss.IndexFlatIP(arguments.dim)
        flat.codes.resize(arguments.films * SHOTS * flat.code_size)  # so that growing never holds two copies
        flat.codes.resize(0)
        for film in range(arguments.films):
            flat.add(unit_length(np.load(features / f"{film}.npy")))
        rows = np.random.default_rng(1).choice(flat.ntotal, QUERIES, replace=False)
        vectors, names = flat.reconstruct_batch(rows), [f"{row // SHOTS}:{row % SHOTS}" for row in rows]
        index = scenessl.open_index(folder)
        found = np.reshape(
            [int(hit.video) * SHOTS + hit.shot for hit in scenessl.search(index, names, top=TOP)], (-1, TOP)
        )
        recall = np.mean(
            [np.isin(ours, true[1:]).mean() for ours, true in zip(found, flat.search(vectors, TOP + 1)[1])]
        )
        ours = 1000 / rate(lambda: [scenessl.search(index, name, top=TOP) for name in names], QUERIES, 1)
        theirs = 1000 / rate(lambda: flat.search(vectors[:1], TOP + 1), 1, 10)
        size = sum(path.stat().st_size for path in folder.iterdir()) / (flat.ntotal * flat.code_size)
        flat.reset()
        extra = (features / "0.npy").rename(Path(scratch, "extra.npy"))
        figures = {
            "shots, dimensions": f"{len(index):,}, {arguments.dim}",
            "one query, ms": ours,
            "one flat query, ms": theirs,
            "ratio": theirs / ours,
            "recall at 10": f"{recall:.3f}",
            "size over float32": f"{size:.3f}",
            "building, s": seconds,
            "building, peak MB": round(megabytes),
            "adding a film, s": timed([*SCENESSL, "index", extra, "--output", folder])[0],
            "`search --shot` from a cold start, s": cold,
            "`import torch`, s": torch,
        }
        table(["Figure", "Value"], figures.items())


if __name__ == "__main__":
    main()
