"""What each part of pretraining is worth, on generated films that the encoder has never seen.

    python -m tools.studies.pretraining WORK [--seeds 0 1 2] [--variants NAME...] [--split val]

Every variant is the `demo` recipe with one change, trained on 40 generated films and scored on 8 others by same-scene
precision at 5. The recipe was tuned on 8 further films, which `--split val` scores. Runs are kept in WORK, so the
command can be run again, or several times at once with different seeds once the corpus exists.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

import scenessl
from scenessl.core.labels import scene_numbers
from scenessl.datasets.labels import SceneLabels
from scenessl.encoder.embedding import Embedder
from scenessl.encoder.network import build_encoder, load_encoder
from scenessl.metrics.retrieval import retrieval_metrics
from scenessl.runtime.images import decode_jpeg
from scenessl.runtime.recipes import resolve
from scenessl.store.frames import FrameStore, Shard
from scenessl.training.loop import seeded
from tools.generated_movienet import write_movienet
from tools.measuring import table

LONG_QUEUE = {
    "positives.name": "soft_centre",
    "positives.warmup": 0.4,
    "objective.queue": 1024,
    "objective.momentum": 0.97,
    "optimizer.rate": 0.005,
    "optimizer.schedule": "cosine",
}
"""A second setting of the `demo` recipe, tuned for SCRL's soft centres, in which SCRL's other parts are compared."""
LONG_QUEUE_CHANGES: dict[str, dict[str, object]] = {
    "soft centre": {},
    "soft scene": {"positives.name": "soft_scene"},
    "self": {"positives.name": "self"},
    "random neighbour": {"positives.name": "random"},
    "nearest neighbour": {"positives.name": "nearest"},
    "centre": {"positives.name": "centre"},
    "no warm-up of positives": {"positives.warmup": 0},
    "asymmetric augmentation": {"augmentation.asymmetric": True},
    "clips of 16": {"clip_length": 16},
    "no clip shuffling": {"clip_shuffling": False},
    "SimCLR": {"objective.name": "simclr"},
    "BYOL": {"objective.name": "byol"},
    "SimSiam": {"objective.name": "simsiam"},
}
VARIANTS: dict[str, dict[str, object]] = {
    "soft scene": {},
    "soft scene, half the steps": {"steps": 450},
    "self": {"positives.name": "self"},
    "random neighbour": {"positives.name": "random"},
    "nearest neighbour": {"positives.name": "nearest"},
    "centre": {"positives.name": "centre"},
    "soft centre": {"positives.name": "soft_centre"},
} | {f"long queue, {name}": LONG_QUEUE | change for name, change in LONG_QUEUE_CHANGES.items()}


def histograms(shard: Shard) -> np.ndarray:
    """Square roots of 16 x 4 x 4 HSV counts, whose cosine is the Bhattacharyya coefficient."""
    shots = (np.concatenate([decode_jpeg(jpeg) for jpeg in jpegs]) for jpegs in shard.jpegs(0, len(shard)))
    hsv = (cv2.cvtColor(shot, cv2.COLOR_RGB2HSV_FULL) for shot in shots)
    return np.sqrt([cv2.calcHist([shot], [0, 1, 2], None, [16, 4, 4], [0, 256] * 3).ravel() for shot in hsv])


def rows(work: Path, variants: list[str], seeds: list[int], split: str) -> Iterator[tuple[str, ...]]:
    if not (work / "store").exists():
        write_movienet(work / "corpus", quirks=False)
        scenessl.ingest(work / "corpus", work / "store")
    shards, labels = FrameStore(work / "store").shards(split), SceneLabels(work / "corpus")

    def precision(embed: Callable[[Shard], np.ndarray]) -> float:
        films = ((embed(shard), scene_numbers(labels.read(shard.name, shard.timeline)[0])) for shard in shards)
        return 100 * (retrieval_metrics(films)["precision_at_5"] or 0)

    def row(name: str, scores: list[float]) -> tuple[str, ...]:
        return name, f"{np.mean(scores):.1f}", ", ".join(f"{score:.1f}" for score in scores)

    def untrained(seed: int) -> float:
        config = resolve(scenessl.PretrainConfig, "pretrain", "demo", {})
        with seeded(seed):
            return precision(Embedder(build_encoder(config.encoder)).shard)

    def trained(name: str, seed: int) -> float:
        folder = work / "runs" / f"{name} {seed}"
        scenessl.pretrain(work / "store", folder, work / "corpus", "demo", seed=seed, **VARIANTS[name])
        return precision(Embedder(load_encoder(folder)).shard)

    yield row("colour histogram", [precision(histograms)])
    yield row("random start", list(map(untrained, seeds)))
    yield from (row(name, [trained(name, seed) for seed in seeds]) for name in variants)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--split", choices=["test", "val"], default="test")
    arguments = parser.parse_args()
    scored = rows(arguments.work, arguments.variants, arguments.seeds, arguments.split)
    table(["Variant", "Precision at 5", "By seed"], scored)
