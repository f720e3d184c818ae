import math
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from scenessl.encoder.network import build_encoder
from scenessl.pretraining import Follower, Pairs, Positives, ShotDataset, info_nce, nearest
from scenessl.pretraining.clips import Clips, shot_order
from scenessl.pretraining.config import OBJECTIVES, PretrainConfig
from scenessl.pretraining.corpus import Corpus
from scenessl.pretraining.task import Pretraining
from scenessl.runtime.recipes import resolve

SMOKE = resolve(PretrainConfig, "pretrain", "smoke", {})
TWENTY_SHOTS = Corpus(ShotDataset({"film": np.zeros((20, 3, 8, 8, 3), np.uint8)}), [], {})


def task_and_batch(size=8, config=SMOKE, **sections):
    torch.manual_seed(0)
    sections = {"encoder": {"size": 32}} | sections
    config = replace(config, **{name: replace(getattr(config, name), **changes) for name, changes in sections.items()})
    task = Pretraining(build_encoder(config.encoder), config, TWENTY_SHOTS)
    dimming = torch.randint(1, 5, (size, 1, 1, 1, 3), dtype=torch.uint8)
    views = torch.randint(0, 256, (2, size, 3, 32, 32, 3), dtype=torch.uint8) // dimming
    batch = {"query": views[0], "key": views[1], "shot": torch.arange(size), "video": torch.zeros(size, dtype=int)}
    with torch.no_grad():
        task.train().begin(batch)
    return task, batch


def choosing(positives, batch):
    return lambda queries: Pairs(lambda *_: positives, queries, batch["shot"], batch["video"])


def test_info_nce_worked_by_hand():
    query, positive = torch.tensor([[1.0, 0]]), torch.tensor([[0.6, 0.8]])
    negatives, skip = torch.tensor([[0.0, 1], [-1, 0], [1, 0]]), torch.tensor([[False, False, True]])
    expected = -math.log(math.exp(1.2) / (math.exp(1.2) + 1 + math.exp(-2)))
    assert info_nce(query, positive, negatives, skip, 0.5).item() == pytest.approx(expected)


@pytest.mark.parametrize(("queue_keys", "entering"), [("own", [[0.6, 0.8], [0, 1]]), ("mixed", [[0.15, 0.95], [0, 1]])])
def test_moco_worked_by_hand(queue_keys, entering):
    """Shot 1 is both shots' partner, and has an old key in the queue, so (-1, 0) is the only negative."""
    moco = OBJECTIVES["moco"](linear([1.0, 0], [0, 1.0]), 4, 2, temperature=0.5, queue=2, queue_keys=queue_keys)
    moco.online, moco.follower = torch.nn.Identity(), Follower(linear([1.0, 0], [0, -1.0]), momentum=1)
    moco.queue, moco.queue_shots = torch.tensor([[-1.0, 0], [0, 1]]), torch.tensor([7, 1])
    query, key = torch.tensor([[2.0, 0], [0, 3]]), torch.tensor([[3.0, -4], [0, -5]])
    batch = {"shot": torch.arange(2), "video": torch.zeros(2)}
    loss = moco(query, key, choosing(Positives(torch.tensor([1, 1]), own_weight=0.25), batch))
    margins = np.array([0.15 - -1, 1 - 0])  # each query's cosine with its positive, less that with the negative
    assert loss.item() == pytest.approx(np.log1p(np.exp(-margins / 0.5)).mean())
    moco.online = moco.follower.network
    moco.after_step()
    torch.testing.assert_close(moco.queue, torch.tensor(entering))


def linear(*rows):
    layer = torch.nn.Linear(2, 2, bias=False)
    layer.weight.data = torch.tensor(rows)
    layer.dim = 2
    return layer


@pytest.mark.parametrize(
    ("name", "cosines"),
    [("simsiam", [0.8, 0.6, 0.8, 0]), ("byol", [-0.8, 0.6, 0.8, 0])],
)
def test_byol_and_simsiam_worked_by_hand(name, cosines):
    """The predictor swaps x and y. Shot 0 is both shots' positive, so SimSiam's targets are its views (.6, .8) and
    (1, 0). BYOL's come from a follower that negates y."""
    objective = OBJECTIVES[name](linear([1.0, 0], [0, 1.0]), hidden=4, dim=2)
    objective.online, objective.predictor = torch.nn.Identity(), linear([0, 1.0], [1.0, 0])
    if name == "byol":
        objective.follower.network = linear([1.0, 0], [0, -1.0])
    views = torch.tensor([[[2.0, 0], [0, 3]], [[3, 4], [-5, 0]]], requires_grad=True)
    batch = {"shot": torch.arange(2), "video": torch.zeros(2)}
    loss = objective(*views, choosing(torch.tensor([0, 0]), batch))
    assert loss.item() == pytest.approx(2 - 2 * np.mean(cosines))
    # The view (2, 0) predicts (0, 1). Its gradient is that prediction's alone, and none from being a target.
    loss.backward()
    torch.testing.assert_close(views.grad[0, 0], torch.tensor([0, -2 / 4 * 0.6 / 2]))


@pytest.mark.parametrize("objective", ["moco", "simclr", "byol", "simsiam"])
@pytest.mark.parametrize("positives", ["self", "random", "nearest", "centre", "soft_centre", "soft_scene"])
def test_every_objective_trains_every_weight_with_every_positive(objective, positives):
    task, batch = task_and_batch(objective={"name": objective}, positives={"name": positives})
    loss = task(batch)["loss"]
    loss.backward()
    assert loss.isfinite()
    assert all(weight.grad is not None for weight in task.parameters() if weight.requires_grad)
    assert task.encoder.backbone.conv1[0].weight.grad.abs().sum() > 0


@pytest.mark.parametrize("objective", ["moco", "simclr", "byol", "simsiam"])
@pytest.mark.parametrize("selector", [nearest, lambda *_: torch.eye(8)], ids=["on the device", "on the host"])
def test_a_step_keeps_to_its_device_and_never_waits_for_a_value(monkeypatch, objective, selector):
    """The meta device stands in for a GPU: its tensors do not mix with the CPU's, and have no values to ask for."""
    task, batch = task_and_batch(objective={"name": objective})
    task.selector, task.scenes = selector, torch.arange(20)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # which knows no meta device
    figures = task.to("meta")({name: tensor.to("meta") for name, tensor in batch.items()})
    task.after_step()
    assert all(figure.is_meta for figure in figures.values())


def test_simclr_never_counts_a_positive_as_a_negative():
    task, batch = task_and_batch(objective={"name": "simclr", "temperature": 0.3})
    partner = [1, 1, 1, 4, 4, 5, 7, 7]
    loss = task.objective(batch["query"], batch["key"], choosing(Positives(torch.tensor(partner), 0.5), batch))
    views = functional.normalize(task.objective.online(torch.cat([batch["query"], batch["key"]]))).view(2, 8, -1)
    terms = []
    for side in (0, 1):
        for i, query in enumerate(views[side]):
            positive = (views[1 - side, i] + views[1 - side, partner[i]]) / 2
            others = [views[s, j] for s in (0, 1) for j in range(8) if j not in (i, partner[i])]
            terms.append(-(torch.stack([positive, *others]) @ query / 0.3).log_softmax(0)[0])
    assert loss.item() == pytest.approx(torch.stack(terms).mean().item(), rel=1e-4)


def test_a_key_does_not_depend_on_the_rest_of_its_batch():
    task, batch = task_and_batch()
    follower = task.train().objective.follower
    torch.testing.assert_close(follower(batch["key"])[:2], follower(batch["key"][:2]), atol=1e-5, rtol=0)
    online = task.objective.online
    assert not torch.allclose(online(batch["key"])[:2], online(batch["key"][:2]), atol=1e-3)


def test_the_queue_wraps_and_the_key_encoder_follows():
    task, batch = task_and_batch(objective={"momentum": 0.75})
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
    task, batch = task_and_batch(positives={"name": "self"})
    task.objective.queue_shots[:] = 0
    batch = batch | {"shot": batch["shot"] * 0}
    assert task(batch)["loss"] == 0


def test_positives_warm_up_as_the_shot_itself():
    task, batch = task_and_batch(positives={"warmup": 0.5})
    assert task(batch)["clusters"] == 8
    task.progress = 0.5
    assert task(batch)["clusters"].round() == 2


@given(st.integers(2, 300), st.integers(1, 20), st.integers(0, 5))
def test_an_epoch_holds_every_shot_once_in_whole_clips(shots, length, epoch):
    order = shot_order(shots, length, 0, epoch, np.arange(shots))
    assert sorted(order) == list(range(shots))
    within = np.arange(1, shots) % length != 0
    assert (np.diff(order)[within] % shots == 1).all()


def test_only_the_key_view_changes_colour_unless_the_views_are_symmetric():
    red = ShotDataset({"film": np.full((16, 3, 8, 8, 3), (200, 0, 0), np.uint8)})
    for asymmetric in (True, False):
        config = replace(SMOKE, augmentation=replace(SMOKE.augmentation, asymmetric=asymmetric))
        batch = Clips(red, config, 8).load(0, 16, slice(0, 16), 0)
        assert [bool((batch[view] == (200, 0, 0)).all()) for view in ("query", "key")] == [asymmetric, False]


def test_a_batch_is_the_same_however_it_is_shared_and_shuffling_can_be_turned_off(movienet):
    shots = ShotDataset(movienet.store)
    clips = Clips(shots, SMOKE, 32)
    whole, half = clips.load(3, 16, slice(0, 16), 0), clips.load(3, 16, slice(8, 16), 0)
    for name in whole:
        np.testing.assert_array_equal(whole[name][8:], half[name])
    assert (np.diff(whole["shot"]) % clips.samples != 1).sum() >= 2
    run = Clips(shots, replace(SMOKE, clip_shuffling=False), 32).load(3, 16, slice(0, 16), 0)
    assert (np.diff(run["shot"]) % clips.samples == 1).all()
