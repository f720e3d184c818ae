"""Batches made of clips, so that a shot's neighbours in time are beside it to be chosen as positives."""

from collections.abc import Iterator, Sized
from dataclasses import asdict
from functools import lru_cache
from random import Random

import cv2
import numpy as np
from torch.utils.data import Sampler

from scenessl.core.errors import require
from scenessl.pretraining.augmentation import TwoViews
from scenessl.pretraining.config import PretrainConfig
from scenessl.pretraining.dataset import ShotDataset
from scenessl.store.frames import KEYFRAMES
from scenessl.training.task import Batches


@lru_cache(maxsize=1)
def _epoch(shots: int, length: int, seed: int, epoch: int) -> tuple[np.ndarray, int]:
    random = np.random.default_rng([seed, epoch])
    # The short clip at the end stays last, so that every other clip starts at a multiple of the length.
    return np.append(random.permutation(shots // length), shots // length), int(random.integers(shots))


def shot_order(shots: int, length: int, seed: int, epoch: int, places: np.ndarray) -> np.ndarray:
    """The shots at `places` in an epoch: all the shots, cut into clips from a random start, with the clips shuffled.

    Clips take no notice of scenes, and their edges move every epoch.
    """
    clips, start = _epoch(shots, length, seed, epoch)
    return (start + clips[places // length] * length + places % length) % shots


class ClipSampler(Sampler[int]):
    """SCRL's clip shuffling, as a `DataLoader`'s sampler. Each pass over it is a new epoch."""

    def __init__(self, dataset: Sized, clip_length: int = 16, seed: int = 0) -> None:
        self.shots, self.clip_length, self.seed = len(dataset), clip_length, seed
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.shots

    def __iter__(self) -> Iterator[int]:
        order = shot_order(self.shots, self.clip_length, self.seed, self.epoch, np.arange(self.shots))
        self.epoch += 1
        yield from order.tolist()


class Clips(Batches):
    """Two views of each shot, with its number in the data set and the number of its video."""

    def __init__(self, dataset: ShotDataset, config: PretrainConfig, size: int) -> None:
        require(len(dataset) > 1, f"{dataset.names[0]}: one shot is too few to pretrain on; ingest with --max_shot")
        self.dataset = dataset
        self.clip_length = config.clip_length if config.clip_shuffling else None
        self.two_views = TwoViews(size, **asdict(config.augmentation))
        self.samples = self.most = len(dataset)

    def load(self, step: int, batch: int, part: slice, seed: int) -> dict[str, np.ndarray]:
        cv2.setNumThreads(0)  # the images are too small to gain from threads, which would fight torch's
        epoch, turn = divmod(step, self.samples // batch)
        places = turn * batch + np.arange(batch)[part]
        shots = shot_order(self.samples, self.clip_length or len(places), seed, epoch, places)
        size = self.two_views.size
        views = np.empty((2, len(shots), KEYFRAMES, size, size, 3), np.uint8)
        for row, keyframes in enumerate(self.dataset.keyframes(shots)):
            self.two_views.fill(views[:, row], keyframes, Random(f"{seed} {epoch} {shots[row]}"))
        return {"query": views[0], "key": views[1], "shot": shots, "video": self.dataset.videos(shots)}
