"""How often each selector's positives share the shot's scene, and how hard they are, on labelled features.

    python -m tools.studies.positives DATA_SET... [--plugin FILE] [--selectors NAME...]

A data set is a folder with features/ and labels/. The features stand in for an encoder's queries, and batches are drawn
as in pretraining. A partner counts by its weight in the positive, and a shot's own key does not count. A lower cosine
is a harder positive, which has more to teach.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

import scenessl
from scenessl.core.features import unit_length
from scenessl.core.labels import scene_numbers
from scenessl.datasets.labels import SceneLabels
from scenessl.pretraining import ClipSampler, Pairs
from scenessl.pretraining.config import SELECTORS
from tools.measuring import table

SHAPES = [(8, 16), (16, 4)]
"""Clips in a batch and shots in a clip: as one GPU sees them in `scrl`, and as in `demo`."""
EPOCHS = 3


@dataclass(frozen=True)
class Shots:
    vectors: Tensor
    videos: Tensor
    scenes: Tensor


def read_shots(data_sets: list[Path]) -> Shots:
    vectors, videos, scenes = [], [], []
    for folder in data_sets:
        labels = SceneLabels(folder / "labels")
        for path in sorted((folder / "features").glob("*.np[yz]")):
            features = scenessl.read_features(path)
            videos.append(np.full(len(features.vectors), len(videos)))
            vectors.append(unit_length(features.vectors))
            scenes.append(scene_numbers(labels.read(path.stem, features.timeline)[0]))
    return Shots(*(torch.from_numpy(np.concatenate(films)) for films in (vectors, videos, scenes)))


def batches(shots: Shots, clips: int, clip_length: int) -> Iterator[Tensor]:
    sampler = ClipSampler(shots.vectors, clip_length)
    for _ in range(EPOCHS):
        yield from map(torch.tensor, torch.utils.data.BatchSampler(sampler, clips * clip_length, drop_last=True))


def judge(name: str, shots: Shots, clips: int, clip_length: int) -> list[str]:
    """The share in the scene, the share in the film, the mean cosine, and the share of shots that have a partner."""
    torch.manual_seed(0)
    sums, weight, partnered = torch.zeros(3), 0.0, []
    for batch in batches(shots, clips, clip_length):
        vectors, videos, scenes = shots.vectors[batch], shots.videos[batch], shots.scenes[batch]
        weights = Pairs(SELECTORS[name], vectors, batch, videos).partner_weights().fill_diagonal_(0)
        same_film = videos[:, None] == videos
        same_scene = same_film & (scenes[:, None] == scenes)
        sums += torch.stack([(weights * values).sum() for values in (same_scene, same_film, vectors @ vectors.T)])
        weight += weights.sum().item()
        partnered += weights.any(dim=1).tolist()
    means = [f"{total / weight:.3f}" if weight else "" for total in sums.tolist()]
    return [*means, f"{np.mean(partnered):.2f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data_sets", type=Path, nargs="+")
    parser.add_argument("--plugin", action="append", default=[])
    parser.add_argument("--selectors", nargs="+")
    arguments = parser.parse_args()
    for plugin in arguments.plugin:
        scenessl.load_plugin(plugin)
    shots, names = read_shots(arguments.data_sets), arguments.selectors or SELECTORS.names()
    for clips, clip_length in SHAPES:
        header = [f"{clips} clips of {clip_length}", "Same scene", "Same film", "Mean cosine", "Shots with a partner"]
        table(header, ([name, *judge(name, shots, clips, clip_length)] for name in names))
