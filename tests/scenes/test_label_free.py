from itertools import combinations, pairwise, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import scenessl
from scenessl.core.features import Features, Space
from scenessl.core.timeline import Timeline
from scenessl.scenes.division import divide
from scenessl.scenes.label_free import boundary_scores
from scenessl.scenes.likeness import Setting, boundary_log_odds, crossing_links
from scenessl.scenes.relations import BAND, Relations


def similarities(vectors, whitening):
    return Relations(vectors).band(whitening)


def dense(band):
    matrix = np.zeros((len(band), len(band) + BAND + 1))
    for shot, row in enumerate(band):
        matrix[shot, shot + 1 : shot + 1 + BAND] = row
    return matrix[:, : len(band)] + matrix[:, : len(band)].T


@pytest.mark.parametrize(("count", "dim"), [(20, 50), (300, 8)])
def test_similarities_are_cosines_standardised_by_both_shots(count, dim):
    vectors = np.random.default_rng(0).normal(1, 1, (count, dim))
    points = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    points -= points.mean(axis=0)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    cosines = np.where(np.eye(count), np.nan, points @ points.T)
    scores = np.nan_to_num((cosines - np.nanmean(cosines, axis=0)) / np.nanstd(cosines, axis=0))
    near = np.abs(np.subtract(*np.indices(cosines.shape))) <= BAND
    np.testing.assert_allclose(dense(similarities(vectors, 0)), near * (scores + scores.T) / 2, atol=2e-3)


@given(st.integers(3, 8), st.integers(0, 99))
def test_the_posterior_sums_over_every_division(count, seed):
    random, setting = np.random.default_rng(seed), Setting()
    band, weights, prior = (
        similarities(random.normal(size=(count, 5)), 0),
        random.uniform(0.5, 2, count),
        random.normal(size=count - 1),
    )
    pairs = dense(band) * weights * weights[:, None]
    divisions = np.array(list(product([0, 1], repeat=count - 1)))
    chances = [
        np.exp(
            cuts @ prior
            + sum(
                setting.cohesion * pairs[a:b, a:b].sum() / weights[a:b].sum()
                for a, b in pairwise([0, *np.flatnonzero(cuts) + 1, count])
            )
        )
        for cuts in divisions
    ]
    found = 1 / (1 + np.exp(-boundary_log_odds(band, weights, prior, setting)))
    np.testing.assert_allclose(found, np.average(divisions, 0, chances), atol=1e-3)


def test_crossing_links_against_a_dense_graph():
    band, setting = similarities(np.random.default_rng(0).normal(size=(30, 5)), 0), Setting()
    apart = np.abs(np.subtract(*np.indices((30, 30))))
    links = np.exp(setting.link_sharpness * dense(band) - apart / setting.link_reach) * (apart > 0)
    links /= links.sum(axis=1, keepdims=True)
    expected = [(links + links.T)[:cut, cut:].sum() for cut in range(1, 30)]
    np.testing.assert_allclose(np.exp(crossing_links(band, setting)) - 0.02, expected, atol=1e-6)


@pytest.mark.parametrize("lengths", [[8, 5, 12, 6, 9, 7], [10, 10], [30, 4, 25]])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_planted_scenes_are_found(tmp_path, planted, lengths, noise):
    labels = planted(tmp_path, "a", lengths, noise=noise, dim=64)
    (outcome,) = scenessl.segment(tmp_path / "features", tmp_path / "out")
    assert scenessl.read_result(outcome.output).scenes.boundaries().tolist() == (labels == 1).tolist()


@pytest.mark.parametrize("count", [1, 2, 3, 40])
@pytest.mark.parametrize("value", [0, 1])
def test_identical_shots_are_one_scene(count, value):
    edges = np.cumsum([0, *np.random.default_rng(0).integers(5, 900, count)])
    timeline = Timeline.from_frames(np.column_stack([edges[:-1], edges[1:]]), 25)
    scores = boundary_scores(Features(timeline, np.full((count, 4), value, np.float32), Space(4)))
    assert scores.shape == (count - 1,)
    assert (scores < 0.2).all()


def test_an_array_and_a_tensor_get_the_scores_that_segment_writes(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(30, 6)).cumsum(axis=0)
    np.save(tmp_path / "a.npy", vectors)
    (outcome,) = scenessl.segment(tmp_path / "a.npy", tmp_path / "out")
    for form in (vectors, vectors.tolist(), torch.tensor(vectors, requires_grad=True)):
        np.testing.assert_array_equal(boundary_scores(form), scenessl.read_result(outcome.output).boundary_scores)
    with pytest.raises(scenessl.InputError, match=r"\[shot, dim\]"):
        boundary_scores(vectors[0])


@given(
    st.lists(st.integers(1, 9), min_size=1, max_size=8),
    st.integers(0, 12),
    st.none() | st.integers(1, 8),
    st.integers(0, 9),
)
def test_a_count_and_a_minimum_length_are_met_whenever_they_can_be(lengths, shortest, count, seed):
    edges = np.cumsum([0, *lengths])
    scores = np.random.default_rng(seed).random(len(lengths) - 1)
    scenes = divide(Timeline.from_frames(np.column_stack([edges[:-1], edges[1:]]), 1), scores, 0.5, count, shortest)
    assert len(scenes) == 1 or min(edges[scenes.end] - edges[scenes.start]) >= shortest
    fits = [
        n + 1
        for n in range(len(lengths))
        for cuts in combinations(edges[1:-1], n)
        if min(np.diff([0, *cuts, edges[-1]])) >= shortest
    ]
    if count:
        assert len(scenes) == min(count, max(fits, default=1))
    if not shortest:
        lowest = np.sort([-1, *scores])[::-1][min(count, len(lengths)) - 1] if count else 0.5
        assert scenes.boundaries().tolist() == (scores > lowest).tolist()
