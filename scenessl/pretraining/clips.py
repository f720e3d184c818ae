"""Batches of shots for pretraining, made of clips."""

from functools import lru_cache
from random import Random

import cv2
import numpy as np

from scenessl.core.errors import require
from scenessl.pretraining.augmentation import apply, draw
from scenessl.pretraining.config import PretrainConfig
from scenessl.runtime.files import digest
from scenessl.runtime.images import decode_jpeg, resize
from scenessl.store.frames import KEYFRAMES, Shard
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


class Clips(Batches):
    """Two views of each shot, with its number among all the store's shots and the number of its video."""

    def __init__(self, shards: list[Shard], config: PretrainConfig, size: int) -> None:
        self.shards, self.config, self.size = shards, config, size
        self.firsts = np.cumsum([0, *map(len, shards)])
        self.samples = self.most = int(self.firsts[-1])
        require(self.samples > 1, f"{shards[0].path}: one shot is too few to pretrain on; ingest with --max_shot")
        self.fingerprint = digest([shard.fingerprint for shard in shards])

    def load(self, step: int, batch: int, part: slice, seed: int) -> dict[str, np.ndarray]:
        cv2.setNumThreads(0)  # the images are too small to gain from threads, which would fight torch's
        config = self.config
        epoch, turn = divmod(step, self.samples // batch)
        places = turn * batch + np.arange(batch)[part]
        length = config.clip_length if config.clip_shuffling else len(places)
        shots = shot_order(self.samples, length, seed, epoch, places)
        videos = np.searchsorted(self.firsts, shots, "right") - 1
        views = np.empty((2, len(shots), KEYFRAMES, self.size, self.size, 3), np.uint8)
        runs = np.flatnonzero((np.diff(shots) != 1) | (np.diff(videos) != 0)) + 1
        for rows in np.split(np.arange(len(shots)), runs):
            shard, first = self.shards[videos[rows[0]]], int(shots[rows[0]] - self.firsts[videos[rows[0]]])
            for row, jpegs in zip(rows, shard.jpegs(first, first + len(rows))):
                frames = [decode_jpeg(jpeg, shard.path) for jpeg in jpegs]
                height, width, _ = frames[0].shape
                frames = [frame if frame.shape == frames[0].shape else resize(frame, width, height) for frame in frames]
                random = Random(f"{seed} {epoch} {shots[row]}")
                for view, colour in zip(views[:, row], (not config.augmentation.asymmetric, True)):
                    apply(frames, draw(random, height, width, config.augmentation, colour), view)
        return {"query": views[0], "key": views[1], "shot": shots, "video": videos}
