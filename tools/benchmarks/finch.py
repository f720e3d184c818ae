"""Times TW-FINCH beside a version with the full matrix of distances, as the authors' code has.

    python -m tools.benchmarks.finch VIDEO

The features are a 24 x 14 thumbnail of every frame. Each row of the table is a process of its own.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tools.measuring import machine, table

CLUSTERS = 17


def dense(vectors: np.ndarray) -> list[int]:
    """The levels alone, in float32, without the authors' product of link matrices or their merging down to K."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components
    from sklearn.metrics import pairwise_distances

    count = len(vectors)
    rows = means = np.column_stack([vectors, np.arange(1, count + 1, dtype=np.float32) / count])
    labels, sizes = np.arange(count), []
    while len(means) > 1:
        distances = pairwise_distances(means[:, :-1], metric="cosine")
        distances *= np.abs(means[:, -1:] - means[:, -1])
        np.fill_diagonal(distances, np.inf)
        links = csr_array((np.ones(len(means)), (np.arange(len(means)), distances.argmin(axis=1))), distances.shape)
        labels = connected_components(links, False)[1][labels]
        members = csr_array((np.ones(count, np.float32), (labels, np.arange(count))))
        means = (members @ rows) / members.sum(axis=1)[:, None]
        sizes.append(len(means))
    return sizes[:-1]


def ours(vectors: np.ndarray) -> list[int]:
    from scenessl.actions.finch import Hierarchy

    hierarchy = Hierarchy(vectors)
    hierarchy.cut(CLUSTERS)
    return [int(level.max()) + 1 for level in hierarchy.levels]


def measure(method: str, path: str) -> None:
    vectors, work = np.load(path), globals()[method]
    work(vectors[:200])
    seconds = []
    for _ in range(3):
        start, sizes = time.perf_counter(), work(vectors)
        seconds.append(time.perf_counter() - start)
    print(np.median(seconds), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, *sizes[:3])


def write_inputs(video: str, folder: str) -> None:
    import av

    with av.open(video) as container:
        frames = (frame.reformat(24, 14, "rgb24", interpolation="AREA") for frame in container.decode(video=0))
        film = np.array([frame.to_ndarray().ravel() for frame in frames], np.float32)
    noise = np.random.default_rng(0).standard_normal((100_000, film.shape[1]), np.float32)
    np.save(f"{folder}/film.npy", film)
    np.save(f"{folder}/repeated.npy", np.resize(film, noise.shape) + noise)
    np.save(f"{folder}/noise.npy", noise)
    np.save(f"{folder}/still.npy", np.resize(film[len(film) // 2], noise.shape))


def apart(*call: str) -> list[str]:
    return subprocess.run(
        [sys.executable, "-m", __spec__.name, *call], stdout=subprocess.PIPE, text=True, check=True
    ).stdout.split()


def main(video: str) -> None:
    cases = [
        ("The film", "dense", "film"),
        ("The film", "ours", "film"),
        ("100,000 frames: the film repeated, with generated noise", "ours", "repeated"),
        ("100,000 frames of generated noise", "ours", "noise"),
        ("100,000 copies of one frame", "ours", "still"),
    ]
    with tempfile.TemporaryDirectory() as folder:
        apart("write_inputs", video, folder)

        def row(title: str, method: str, name: str) -> list[object]:
            seconds, megabytes, *sizes = apart("measure", method, str(Path(folder) / f"{name}.npy"))
            return [title, method, float(seconds), round(float(megabytes)), ", ".join(sizes)]

        print(machine())
        table(["Input", "Version", "Seconds", "Peak MB", "First levels"], (row(*case) for case in cases))


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else globals()[sys.argv[1]](*sys.argv[2:])
