import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import sigmoid_focal_loss

import scenessl
from scenessl.actions.actionformer import distance_iou_loss, focal_loss, targets
from scenessl.actions.corpus import build_corpus
from scenessl.actions.crops import Crops
from scenessl.actions.locator import build_locator
from scenessl.actions.proposals import soften
from scenessl.actions.pyramid import LocalAttention, pyramid_points
from scenessl.core.spans import overlaps


def test_an_action_goes_to_the_central_points_of_the_level_that_suits_its_length():
    centres, strides = pyramid_points(32, 4)
    ranges, classes = torch.tensor([[[10.0, 20], [10, 20], [26, 28], [0, 32]]]), torch.tensor([[0, 1, 1, -1]])
    named, distances = targets(centres, strides, ranges, classes, 2)
    chosen = named[0].any(dim=1)
    assert centres[chosen].tolist() == [26.5, 27.5, 13, 15, 17, 18]
    assert strides[chosen].tolist() == [1, 1, 2, 2, 2, 4]
    assert named[0, chosen].tolist() == [[0, 1]] * 2 + [[1, 1]] * 4
    assert distances[0, chosen].tolist() == [[0.5, 1.5], [1.5, 0.5], [3, 7], [5, 5], [7, 3], [8, 2]]


@given(st.floats(0, 50), st.floats(1.01, 200))
def test_every_action_longer_than_a_step_has_a_point(start, length):
    centres, strides = pyramid_points(256, 6)
    assert targets(centres, strides, torch.tensor([[[start, start + length]]]), torch.tensor([[0]]), 1)[0].any()


def test_the_focal_loss_is_torchvisions():
    logits, named = torch.linspace(-6, 6, 20), (torch.arange(20) % 2).float()
    assert torch.allclose(focal_loss(logits, named), sigmoid_focal_loss(logits, named), atol=1e-6)


def test_the_distance_iou_loss_by_hand():
    found, wanted = torch.tensor([1.0, 3]), torch.tensor([2.0, 1])
    assert distance_iou_loss(found, wanted) == pytest.approx(1 - 2 / 5 + (1.5 / 5) ** 2)


def test_local_attention_is_full_attention_under_a_band():
    torch.manual_seed(0)
    layer, values = LocalAttention(8, 5), torch.randn(2, 9, 8)
    queries, keys, contents = layer.project(values).reshape(2, 9, 3, 4, 2).permute(2, 0, 3, 1, 4)
    band = (torch.arange(9)[:, None] - torch.arange(9)).abs() <= 2
    full = torch.nn.functional.scaled_dot_product_attention(queries, keys, contents, band)
    assert torch.allclose(layer(values), layer.output(full.transpose(1, 2).flatten(2)), atol=1e-5)


@pytest.mark.parametrize(("count", "span"), [(0, 1), (40, 5), (1500, 900)])
def test_soft_suppression_is_that_of_brute_force(count, span):
    random = np.random.default_rng(count)
    ranges, scores = (random.random((count, 2)) * [span, 2]).cumsum(axis=1), random.random(count)
    waiting, wanted = scores.copy(), {}
    while waiting.max(initial=0) >= 0.1:
        best = waiting.argmax()
        wanted[best], waiting[best] = waiting[best], 0
        waiting *= np.exp(-(overlaps(ranges[[best]], ranges)[0] ** 2) / 0.5)
    assert dict(zip(*soften(ranges, scores, 0.5, 0.1))) == pytest.approx(wanted)


def test_the_rows_of_an_action_that_a_crop_barely_reaches_are_still_present():
    vectors = np.zeros((600, 1))
    vectors[200:400] = 1
    video = scenessl.TrainingVideo(scenessl.Features.of(vectors, 1), ["a"], [(200, 400)])
    batch = Crops(build_corpus([video], [], None), 1, 128).load(0, 64, slice(0, 64), 0)
    assert (batch["present"] != batch["vectors"]).sum(axis=1).max() <= 1


def measured(method, lengths):
    """An untrained locator that has measured a video with actions of these lengths, by class; and that video."""
    labels = [label for label in lengths for _ in lengths[label]]
    seconds = [(0, length) for label in lengths for length in lengths[label]]
    video = scenessl.TrainingVideo(scenessl.Features.of(np.ones((4000, 1)), 0.25), labels, seconds)
    corpus = build_corpus([video], [], None)
    torch.manual_seed(0)
    locator = build_locator(method, scenessl.LocatorCard(corpus.classes, corpus.space), {})
    locator.measure(corpus)
    return locator, video.features


def test_a_rare_class_of_short_actions_is_not_stepped_over():
    lengths = {"rare": [2], "usual": [32] * 99}
    assert measured("actionformer", lengths)[0].card.sizes["step"] == 0.25
    assert measured("scnn", lengths)[0].card.sizes["lengths"][0] == 2


@pytest.mark.parametrize(("longest", "step", "levels"), [(16, 0.25, 6), (200, 0.25, 8), (512, 0.5, 8)])
def test_the_pyramid_grows_until_a_point_sees_the_whole_of_a_long_action(longest, step, levels):
    locator, features = measured("actionformer", {"short": [1] * 99, "long": [longest]})
    assert (locator.card.sizes["step"], locator.card.sizes["levels"]) == (step, levels)
    assert locator(features.vectors[None])[1].max() == 2 ** (levels - 1)


def test_unsure_detections_are_kept_in_proportion_to_the_videos_length():
    locator, _ = measured("actionformer", {"a": [2]})
    torch.nn.init.constant_(locator.pyramid.class_output.bias, -3)
    locator.pyramid.class_output.weight.data *= 0.1
    video = scenessl.Features.of(np.random.default_rng(0).normal(size=(1000, 1)), 0.25)
    assert 100 < len(locator.eval().locate(video)) <= 250


def test_a_crops_labels_follow_its_rows_through_stretching_and_joining():
    videos = []
    for number, (start, end, rows) in enumerate([(10, 30, 50), (20, 35, 70)]):
        vectors = np.zeros((rows, 2))
        vectors[start:end, number] = 1
        videos.append(scenessl.TrainingVideo(scenessl.Features.of(vectors, 0.5), "ab"[number], [(start / 2, end / 2)]))
    crops = Crops(build_corpus(videos, [], None), 0.5, 128, stretch=1.5)
    batch = crops.load(0, 32, slice(0, 32), 0)
    assert batch["vectors"][batch["present"] > 0].mean() > 0.95
    assert batch["present"][batch["vectors"] > 0].mean() > 0.9
    assert (crops.load(0, 32, slice(8, 16), 0)["vectors"] == batch["vectors"][8:16]).all()
