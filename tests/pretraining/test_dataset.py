import pickle

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import scenessl
from scenessl.pretraining import ClipSampler, ShotDataset, TwoViews
from scenessl.runtime.images import decode_jpeg, resize
from scenessl.store.frames import FrameStore


def numbered(first, count):
    """A film in which every pixel holds its shot's number."""
    return np.arange(first, first + count, dtype=np.uint8).reshape(-1, 1, 1, 1, 1) + np.zeros((3, 6, 8, 3), np.uint8)


def test_an_ordinary_loader_batches_films_of_different_widths_with_workers(movienet):
    shards, dataset = FrameStore(movienet.store).shards(), scenessl.ShotDataset(movienet.store, size=16)
    (batch,) = DataLoader(dataset, batch_size=len(dataset), num_workers=1)
    assert batch["frames"].shape == (sum(map(len, shards)), 3, 16, 16, 3)
    assert batch["video"].bincount().tolist() == list(map(len, shards))
    stored = decode_jpeg(shards[2].jpegs(5, 6)[0][1])
    np.testing.assert_array_equal(batch["frames"][len(shards[0]) + len(shards[1]) + 5, 1], resize(stored, 16, 16))
    assert ShotDataset(movienet.store, "val").names == movienet.splits["val"]


def test_a_spawned_worker_is_sent_no_pictures(movienet):
    dataset = ShotDataset(movienet.store, transform=TwoViews(16))
    dataset[0]
    sent = pickle.dumps(dataset)
    assert len(sent) < 1000 * len(dataset.names)
    assert pickle.loads(sent)[-1]["frames"].shape == (2, 3, 16, 16, 3)


def test_films_in_memory_are_numbered_in_turn_and_iteration_ends():
    items = list(ShotDataset({"a": numbered(0, 3), "b": numbered(3, 2)}, size=4))
    found = [(item["frames"].unique().item(), item["shot"], item["video"]) for item in items]
    assert found == [(0, 0, 0), (1, 1, 0), (2, 2, 0), (3, 3, 1), (4, 4, 1)]


@pytest.mark.parametrize("film", [numbered(0, 3) / 255, numbered(0, 3)[:, 0], numbered(0, 0)])
def test_an_array_that_is_not_a_film_is_refused_by_name(film):
    with pytest.raises(scenessl.InputError, match=r"holiday: is .* must be uint8"):
        ShotDataset({"holiday": film})


def test_the_sampler_gives_every_shot_in_clips_and_a_new_order_each_epoch():
    sampler = ClipSampler(range(40), clip_length=4)
    first, second = list(sampler), list(sampler)
    assert sorted(first) == sorted(second) == list(range(40))
    assert first != second
    assert (np.diff(np.reshape(first, (10, 4))) % 40 == 1).all()
    sampler.set_epoch(0)
    assert list(sampler) == first


def test_two_views_follow_torchs_seed_and_only_the_key_changes_colour():
    red = np.zeros((3, 20, 30, 3), np.uint8) + np.uint8([200, 0, 0])
    two_views = TwoViews(8, grey=1.0)
    torch.manual_seed(0)
    query, key = two_views(red)
    assert (query == torch.tensor([200, 0, 0])).all()
    assert (key == key[..., :1]).all()
    torch.manual_seed(0)
    assert torch.equal(two_views(torch.from_numpy(red))[1], key)
