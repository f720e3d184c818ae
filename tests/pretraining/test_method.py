import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from scenessl.encoder.network import build_encoder
from scenessl.pretraining.clips import Clips, shot_order
from scenessl.pretraining.config import SELECTORS, PositivesConfig, PretrainConfig
from scenessl.pretraining.objectives import OBJECTIVES, info_nce
from scenessl.pretraining.positives import Pairs, choose_pairs
from scenessl.pretraining.task import Pretraining
from scenessl.runtime.recipes import resolve
from scenessl.store.frames import FrameStore


def smoke(**settings):
    return resolve(PretrainConfig, "pretrain", "smoke", settings)


def task_and_batch(size=8, **settings):
    torch.manual_seed(0)
    config = smoke(**settings)
    task = Pretraining(build_encoder(config.encoder), config, 20, [])
    views = torch.randint(0, 256, (2, size, 3, 32, 32, 3), dtype=torch.uint8) // torch.randint(
        1, 5, (size, 1, 1, 1, 3), dtype=torch.uint8
    )
    batch = {"query": views[0], "key": views[1], "shot": torch.arange(size), "video": torch.zeros(size, dtype=int)}
    with torch.no_grad():
        task.train().begin(batch)
    return task, batch


def pairs_for(queries, videos=None, **config):
    shots = torch.arange(len(queries))
    return choose_pairs(
        functional.normalize(queries), shots, shots * 0 if videos is None else videos, PositivesConfig(**config)
    )


def test_info_nce_worked_by_hand():
    query, positive = torch.tensor([[1.0, 0]]), torch.tensor([[0.6, 0.8]])
    negatives, skip = torch.tensor([[0.0, 1], [-1, 0], [1, 0]]), torch.tensor([[False, False, True]])
    expected = -math.log(math.exp(1.2) / (math.exp(1.2) + 1 + math.exp(-2)))
    assert info_nce(query, positive, negatives, skip, 0.5).item() == pytest.approx(expected)


def test_a_soft_centre_mixes_the_own_key_with_the_middle_member_of_a_planted_cluster():
    angles = torch.tensor([0.0, 0.1, 0.25, 3.0, 3.2, 3.15])
    pairs = pairs_for(torch.stack([angles.cos(), angles.sin()], 1), clusters=2, own_weight=0.25)
    assert pairs.partner.tolist() == [1, 1, 1, 5, 5, 5]
    assert pairs.positives(torch.eye(6))[0].tolist() == [0.25, 0.75, 0, 0, 0, 0]


@pytest.mark.parametrize(("shots", "clusters"), [(2, 1), (16, 3), (128, 24)])
def test_the_cluster_count_follows_the_batch(shots, clusters):
    torch.manual_seed(0)
    assert len(pairs_for(torch.randn(shots, 16)).partner.unique()) == clusters


def test_identical_or_broken_queries_do_not_stop_the_clustering():
    assert len(pairs_for(torch.ones(16, 4), clusters=99).partner) == 16
    assert len(pairs_for(torch.full((16, 4), torch.nan)).partner) == 16


def test_neighbours_are_near_and_in_the_same_video():
    torch.manual_seed(0)
    queries, videos = functional.normalize(torch.randn(21, 4)), torch.arange(21) // 10
    allowed = [[j for j in range(21) if 0 < abs(i - j) <= 3 and videos[i] == videos[j]] or [i] for i in range(21)]
    nearest = [max(own, key=lambda j, i=i: queries[i] @ queries[j]) for i, own in enumerate(allowed)]
    assert pairs_for(queries, videos, name="nearest", window=3).partner.tolist() == nearest
    draws = torch.stack([pairs_for(queries, videos, name="random", window=3).partner for _ in range(100)])
    assert [column.unique().tolist() for column in draws.T] == allowed


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("positives", SELECTORS)
def test_every_objective_trains_every_weight_with_every_positive(objective, positives):
    task, batch = task_and_batch(**{"objective.name": objective, "positives.name": positives})
    (loss := task(batch)["loss"]).backward()
    assert loss.isfinite()
    assert all(weight.grad is not None for weight in task.parameters() if weight.requires_grad)
    assert task.encoder.backbone.conv1[0].weight.grad.abs().sum() > 0


def test_simclr_never_counts_a_positive_as_a_negative():
    task, batch = task_and_batch(**{"objective.name": "simclr"})
    partner = [1, 1, 1, 4, 4, 5, 7, 7]
    loss = task.objective(
        batch["query"], batch["key"], lambda _: Pairs(torch.arange(8), torch.tensor(partner), 0.5, batch["shot"])
    )
    views = functional.normalize(task.objective.online(torch.cat([batch["query"], batch["key"]]))).view(2, 8, -1)
    terms = []
    for side in (0, 1):
        for i, query in enumerate(views[side]):
            positive = (views[1 - side, i] + views[1 - side, partner[i]]) / 2
            others = [views[s, j] for s in (0, 1) for j in range(8) if j not in (i, partner[i])]
            terms.append(-(torch.stack([positive, *others]) @ query / 0.07).log_softmax(0)[0])
    assert loss.item() == pytest.approx(torch.stack(terms).mean().item(), rel=1e-4)


def test_a_key_does_not_depend_on_the_rest_of_its_batch():
    task, batch = task_and_batch()
    follower = task.train().objective.follower
    torch.testing.assert_close(follower(batch["key"])[:2], follower(batch["key"][:2]), atol=1e-5, rtol=0)
    online = task.objective.online
    assert not torch.allclose(online(batch["key"])[:2], online(batch["key"][:2]), atol=1e-3)


def test_the_queue_wraps_and_the_key_encoder_follows():
    task, batch = task_and_batch(**{"objective.momentum": 0.75})
    moco = task.objective
    for step in range(3):
        keys = moco.follower(batch["key"])
        task(batch | {"shot": batch["shot"] + 8 * step})
        before = moco.follower.network[1][0].bias.clone()
        with torch.no_grad():
            moco.online[1][0].bias += 1
            task.after_step()
    assert moco.queue_shots.tolist() == [20, 21, 22, 23, *range(4, 20)]
    torch.testing.assert_close(moco.queue[[16, 17, 18, 19, 0, 1, 2, 3]], keys)
    torch.testing.assert_close(moco.follower.network[1][0].bias, 0.75 * before + 0.25 * moco.online[1][0].bias)


def test_a_shots_old_key_is_not_its_negative():
    task, batch = task_and_batch(**{"positives.name": "self"})
    task.objective.queue_shots[:] = 0
    batch = batch | {"shot": batch["shot"] * 0}
    assert task(batch)["loss"] == 0


def test_positives_warm_up_as_the_shot_itself():
    task, batch = task_and_batch(**{"positives.warmup": 0.5})
    assert task(batch)["clusters"] == 8
    task.progress = 0.5
    assert task(batch)["clusters"].round() == 2


@given(st.integers(2, 300), st.integers(1, 20), st.integers(0, 5))
def test_an_epoch_holds_every_shot_once_in_whole_clips(shots, length, epoch):
    order = shot_order(shots, length, 0, epoch, np.arange(shots))
    assert sorted(order) == list(range(shots))
    within = np.arange(1, shots) % length != 0
    assert (np.diff(order)[within] % shots == 1).all()


def test_a_batch_is_the_same_however_it_is_shared_and_shuffling_can_be_turned_off(movienet):
    shards = FrameStore(movienet.store).shards()
    clips = Clips(shards, smoke(), 32)
    whole, half = clips.load(3, 16, slice(0, 16), 0), clips.load(3, 16, slice(8, 16), 0)
    for name in whole:
        np.testing.assert_array_equal(whole[name][8:], half[name])
    assert (np.diff(whole["shot"]) % clips.samples != 1).sum() >= 2
    run = Clips(shards, replace(smoke(), clip_shuffling=False), 32).load(3, 16, slice(0, 16), 0)
    assert (np.diff(run["shot"]) % clips.samples == 1).all()
